// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own syntax for environment variables
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { DESCRIPTIONS } from '../src/commands/schema/descriptions.ts';
import { describingName, jsonSchema, keysOf } from '../src/commands/schema/json-schema.ts';

const keys = [...keysOf(jsonSchema())];
const isValid = new Ajv({ allowUnionTypes: true }).compile(jsonSchema());
const withStream = (stream) => ({
  kafka: { brokers: 'a:1' },
  clickhouse: { url: '${URL}' },
  streams: { s: { topic: 't', table: 't', ...stream } },
});

test('every key has a line in descriptions.ts, and every line a key', () => {
  expect(keys.filter(([, key]) => !key.description).map(([path]) => path.join('.'))).toEqual([]);
  const used = new Set(keys.map(([path]) => describingName(path)));
  expect(Object.keys(DESCRIPTIONS).filter((name) => !used.has(name))).toEqual([]);
});

test('it offers choices and defaults', () => {
  const keyAt = (name) => keys.find(([path]) => path.join('.') === name)[1];
  expect(JSON.stringify(keyAt('streams.on_view_error'))).toContain('"reject_row"');
  expect([keyAt('http.port').default, keyAt('kafka.session_timeout').default]).toEqual([8080, '30s']);
});

test.each([
  [{ ingest: false, columns: { a: 'b.c', d: { kafka: 'offset' } }, format: '${FORMAT}', block: null }, true],
  [{ topic: ['a', 'b'], block: { max_rows: '250,000' } }, true],
  [{ blok: {} }, false],
  [{ table: undefined }, false],
  [{ format: 'xml' }, false],
  [{ columns: { a: { feld: 'b' } } }, false],
])('%j is valid: %s', (stream, expected) => {
  expect(isValid(withStream(stream))).toBe(expected);
});
