import { execa } from 'execa';
import { startStack } from './stack.ts';

export default async function setup(): Promise<(() => Promise<void>) | undefined> {
  // End-to-end tests run dist/viewgate.js.
  await execa('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
  if (process.env.VIEWGATE_STACK) return undefined;
  const stack = await startStack();
  // Test workers inherit the environment.
  process.env.VIEWGATE_STACK = JSON.stringify(stack);
  return stack.stop;
}
