import { z } from 'zod';
import { text, wholeNumber } from './scalars.ts';

export const httpSchema = z.strictObject({
  host: text.default('127.0.0.1'),
  port: wholeNumber(0, 65_535).default(8080),
});
