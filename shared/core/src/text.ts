import { UsageError } from './config/problems.ts';

/** The text of a file that a person saved: UTF-8 or, as Windows PowerShell writes it, UTF-16 after a byte-order mark. */
export function textOf(bytes: Uint8Array, file: string): string {
  const encoding = bytes[0] === 0xff ? 'utf-16le' : bytes[0] === 0xfe ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    // Which code page it is cannot be told, and a wrong guess would change a password or a literal.
    const line = new TextDecoder(encoding).decode(bytes).split('\uFFFD', 1).join().split('\n').length;
    throw new UsageError(`${file}:${line}: this line is not UTF-8. Save the file as UTF-8.`);
  }
}
