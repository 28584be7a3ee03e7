import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { messageOf, textOf, UsageError } from '@viewgate/core';

/** `-` is standard input. UTF-16, which is what `>` writes in Windows PowerShell, comes as UTF-8. */
export async function readInput(file: string): Promise<Buffer> {
  const bytes = await (file === '-' ? buffer(process.stdin) : readFile(file)).catch((error: unknown) => {
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}`);
  });
  // A byte-order mark, then an ASCII character; the mark alone could begin a binary message.
  return /^(fffe..00|feff00)/.test(bytes.toString('hex', 0, 4)) ? Buffer.from(textOf(bytes, file)) : bytes;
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
