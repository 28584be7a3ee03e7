import { execa } from 'execa';
import { startStack } from './stack.ts';

export default async function setup(): Promise<(() => Promise<void>) | undefined> {
  // End-to-end tests run dist/viewgate.js, and a gateway that kills itself.
  for (const args of [[], ['crash-at', './infra/e2e/src/crash-at.ts', 'infra/e2e/dist']]) {
    await execa(process.execPath, ['--import', 'tsx', 'infra/build.ts', ...args], { stdio: 'inherit' });
  }
  if (process.env.VIEWGATE_STACK) return undefined;
  const stack = await startStack();
  // Test workers inherit the environment.
  process.env.VIEWGATE_STACK = JSON.stringify(stack);
  return stack.stop;
}
