import type { EncodedRows } from '@viewgate/core';
import { ByteBuffer } from './storage/bytes.ts';

type PlainColumn = readonly [name: string, type: string, values: NodeJS.TypedArray];

/** A Native block of fixed-width columns whose memory already has ClickHouse's layout, so that nothing is copied. */
export function nativeColumns(rows: number, columns: readonly PlainColumn[]): EncodedRows {
  const body = columns.flatMap(([name, type, values], index) => {
    const head = new ByteBuffer();
    if (index === 0) for (const count of [columns.length, rows]) head.varint(count);
    head.string(name);
    head.string(type);
    return [head.bytes.subarray(0, head.length), Buffer.from(values.buffer, values.byteOffset, values.byteLength)];
  });
  return { format: 'Native', columns: columns.map(([name]) => name), body };
}
