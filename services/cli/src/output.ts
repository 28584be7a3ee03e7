import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { printable } from '@viewgate/core';

export { counted } from '@viewgate/core';

export function print(...lines: string[]): void {
  process.stdout.write(`${printable(lines.join('\n'))}\n`);
}

/** One value a line. It waits for a slow reader, so that a long listing does not pile up in memory. */
export async function printJson(...values: unknown[]): Promise<void> {
  await writeJsonLines(process.stdout, values);
}

export async function writeJsonLines(stream: NodeJS.WritableStream, values: readonly unknown[]): Promise<void> {
  const text = values.map((value) => `${JSON.stringify(value)}\n`).join('');
  // A file may reach a terminal later. The escapes are JSON's own, so the values stay the same.
  if (!stream.write(printable(text))) await once(stream, 'drain');
}

/** On one line, and cut to a length. */
export function excerpt(text: string, length: number): string {
  const line = text.slice(0, length * 2).replace(/\s+/g, ' ');
  return line.length > length || text.length > length * 2 ? `${line.slice(0, length)}…` : line;
}

/** False when there is no terminal to ask at. */
export async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => '');
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
