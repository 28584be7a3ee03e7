import { startStack } from './stack.ts';

/** Test workers inherit the environment, and read the addresses from it. */
export default async function setup(): Promise<(() => Promise<void>) | undefined> {
  if (process.env.VIEWGATE_STACK) return undefined;
  const stack = await startStack();
  process.env.VIEWGATE_STACK = JSON.stringify(stack);
  return stack.stop;
}
