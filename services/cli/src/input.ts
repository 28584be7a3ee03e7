import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { messageOf, textOf, UsageError } from '@viewgate/core';

/** `-` is standard input. */
export function readInput(file: string): Promise<Buffer> {
  return (file === '-' ? buffer(process.stdin) : readFile(file)).catch((error: unknown) => {
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}`);
  });
}

/** With Unix line ends. */
export async function readText(file: string): Promise<string> {
  return textOf(await readInput(file), file).replace(/\r\n?/g, '\n');
}

export function positiveNumber(option: string, text: string): number {
  const value = Number(text.replace(/\/s$/, ''));
  if (Number.isInteger(value) && value > 0) return value;
  throw new UsageError(`${option} takes a whole number above 0, not "${text}".`);
}
