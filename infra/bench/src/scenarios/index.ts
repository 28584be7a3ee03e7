import type { Scenario } from '../scenario.ts';
import { letters } from './letters.ts';
import { poison } from './poison.ts';
import { speed } from './speed.ts';

export const SCENARIOS: Record<string, Scenario> = { speed, poison, letters };
