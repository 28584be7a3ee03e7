import { UsageError } from '@viewgate/core';
import { parseLines } from 'dot-properties';

/** A worker's or a connector's config: Java properties, or JSON as Connect's REST API takes or gives it. */
export function parseConnectFile(text: string, file: string): [string, string][] {
  if (!/^[ \t]*\{/m.test(text)) {
    const pairs = parseLines(text).filter((line) => Array.isArray(line));
    return pairs.map(([key = '', value = '']) => [key, value]);
  }
  const { config, ...outer } = parseJson(text, file);
  const flat = typeof config === 'object' ? { name: outer.name, ...config } : outer;
  return Object.entries(flat).flatMap(([key, value]): [string, string][] =>
    value == null ? [] : [[key, String(value)]],
  );
}

function parseJson(text: string, file: string): Record<string, unknown> {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The message may quote a password.
    const position = /at position (\d+)/.exec(String(error))?.[1];
    const line = position ? `:${text.slice(0, Number(position)).split('\n').length}` : '';
    throw new UsageError(`${file}${line}: this is not valid JSON.`);
  }
}
