import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readInput } from '../src/input.ts';

test('UTF-16 comes as UTF-8, and a binary message as it is', async (t) => {
  const directory = await mkdtemp(join(tmpdir(), 'viewgate-'));
  t.onTestFinished(() => rm(directory, { recursive: true }));
  const read = async (bytes) => {
    await writeFile(join(directory, 'file'), bytes);
    return readInput(join(directory, 'file'));
  };
  expect(String(await read(Buffer.from('\uFEFF{"city":"Zürich"}', 'utf16le')))).toBe('{"city":"Zürich"}');
  expect(await read(Buffer.of(0xff, 0xfe, 3, 2))).toEqual(Buffer.of(0xff, 0xfe, 3, 2));
});
