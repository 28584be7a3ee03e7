import fc from 'fast-check';
import { expect, test } from 'vitest';
import { marksOf } from '../page/letters/marks.ts';

const marked = (text, error, more = {}) =>
  marksOf(text, { error: { message: '', ...error }, ...more }).spans.map((span) => text.slice(...span));

test.for([
  ['a column', '{"x":{"a":1},"A":300}', { column: 'a' }, {}, ['"A":300']],
  ['a mapped field', '{"id":1,"user":{"id":"x"}}', { column: 'uid' }, { field: 'user.id' }, ['"id":"x"']],
  ['a field in an envelope', '{"after":{"a":[1]}}', { column: 'a' }, {}, ['"a":[1]']],
  ['one item of an array', '[{"a":1},{"a":300}]', { column: 'a' }, { items: [1] }, ['"a":300']],
  ['one line of several', '{"a":1}\r\n\r\n{"a":300}\nbad', { column: 'a' }, { items: [1] }, ['"a":300']],
  ['a missing field', '{"b":1}', { column: 'a' }, {}, []],
  ['a syntax error after wide characters', '{"é😀" 1}', { message: 'no colon (at byte 11).' }, {}, ['1']],
  ['a message cut short', '{"a":', { message: 'it ends (at byte 6).' }, {}, [':']],
  [
    'what a view read and quoted',
    '{"a":"x","b":"2 kg","c":"2 kg"}',
    { code: 6, message: "Cannot parse '2 kg': f(__table1.a, __table1.b)" },
    {},
    ['"b":"2 kg"'],
  ],
  ['what a constraint read', '{"a":1,"b":0}', { code: 469, message: 'Column values: b = 0' }, {}, ['"b":0']],
  ['nothing in a message too deep to parse', '['.repeat(100_000), { column: 'a' }, {}, []],
])('marks %s', ([, text, error, more, expected]) => {
  expect(marked(text, error, more)).toEqual(expected);
});

test('marks ascend, keep apart and stay inside any text', () => {
  const nested = fc.letrec((tie) => ({ value: fc.oneof(fc.jsonValue(), fc.record({ a: tie('value') })) })).value;
  const texts = fc.oneof(
    fc.string({ unit: 'binary' }),
    nested.map((value) => JSON.stringify({ x: value })),
  );
  const errors = fc.oneof(
    fc.constant({ message: '', column: 'a' }),
    fc.nat(40).map((byte) => ({ message: `(at byte ${byte + 1})` })),
  );
  const property = fc.property(texts, errors, (text, error) => {
    const ends = [0, ...marksOf(text, { error }).spans.flat(), text.length];
    expect(ends).toEqual(ends.toSorted((a, b) => a - b));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
