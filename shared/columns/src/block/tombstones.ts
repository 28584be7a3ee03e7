import type { RecordView } from '@viewgate/core';
import type { Item } from '../format.ts';

/** Stands for the event of a tombstone whose key goes to a column as it is. */
export const EMPTY_EVENT: Item = {
  start: 0,
  end: 0,
  read: (root) => {
    root.beginObject().endObject();
    return undefined;
  },
};

/** Lets a format read the key, which is all that a tombstone says about its row. */
export function keyAsValue(record: RecordView): RecordView {
  const { topic, partition, offset, timestamp, bytes, keyStart, keyEnd } = record;
  const headers: RecordView['headers'] = () => record.headers();
  return {
    topic,
    partition,
    offset,
    timestamp,
    bytes,
    keyStart,
    keyEnd,
    valueStart: keyStart,
    valueEnd: keyEnd,
    headers,
  };
}
