import { httpSchema } from '@viewgate/core';
import { expect, test } from 'vitest';
import { Guard, requireTokensOffLoopback } from '../src/guard.ts';

const refusal = (http, headers) => new Guard(httpSchema.parse(http)).refusalOf(headers)?.code;
const host = 'localhost:8080';

test.for([
  [{ host }, undefined],
  [{ host: '[::1]:8080', origin: 'http://[::1]:8080', 'sec-fetch-site': 'same-origin' }, undefined],
  [{ host, origin: 'https://other.example' }, 'forbidden'],
  [{ host, origin: 'http://localhost:3000' }, 'forbidden'],
  [{ host, origin: 'null' }, 'forbidden'],
  [{ host, 'sec-fetch-site': 'cross-site' }, 'forbidden'],
  [{ host, 'sec-fetch-site': 'same-site' }, 'forbidden'],
  [{ host: 'rebound.example:8080', origin: 'http://rebound.example:8080' }, 'forbidden'],
  [{ host: '127.0.0.1.other.example' }, 'forbidden'],
  [{}, 'forbidden'],
])('with no tokens, %j gets %s', ([headers, code]) => {
  expect(refusal({}, headers)).toBe(code);
});

test('with tokens, only a token counts', () => {
  const http = { tokens: ['old', 'new'] };
  for (const authorization of [undefined, 'Bearer ', 'Bearer ne', 'Basic new']) {
    expect(refusal(http, { host, authorization })).toBe('unauthorized');
  }
  expect(refusal(http, { host: 'ops.example', authorization: 'bearer new' })).toBeUndefined();
});

test('off loopback the console needs tokens, and a Host header proves nothing', () => {
  const start = (http) => () => requireTokensOffLoopback(httpSchema.parse({ host: '0.0.0.0', ...http }));
  expect(start({})).toThrow(expect.objectContaining({ name: 'UsageError', message: expect.stringMatching(/tokens/) }));
  expect(start({ tokens: 't' })).not.toThrow();
  expect(start({ console: false })).not.toThrow();
  expect(refusal({ host: '0.0.0.0', console: false }, { host })).toBe('forbidden');
});
