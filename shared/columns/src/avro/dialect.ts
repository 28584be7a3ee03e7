import type { types } from 'avsc';
import type { Dialect } from '../binary/binary-format.ts';
import { BinaryItem, explainMalformed, type Payload, SinglePayload } from '../binary/payload.ts';
import { Malformed } from '../binary/wire.ts';
import { DISCARD, type Writer } from '../values/writer.ts';
import { AvroCompiler, type ReadAvro } from './readers.ts';
import { type AvroSchema, parseAvroSchema } from './schema.ts';
import { AvroWire } from './wire.ts';

export function avroDialect(nesting: number): Dialect {
  return {
    name: 'Avro',
    mayStartWithZero: true,
    compileRegistered: ({ text, references }, name) =>
      compile(parseAvroSchema(text, references.values()), name, nesting),
    compileFile: (text, { message }, name) => compile(narrow(parseAvroSchema(text, []), message), name, nesting),
  };
}

/** A file may list several types, of which the config names one. */
function narrow(schema: AvroSchema, message: string | undefined): AvroSchema {
  if (message === undefined) return schema;
  const named = [...schema.definitions.keys()];
  const root = named.find(({ name }) => name === message) ?? named.find(({ name }) => name?.endsWith(`.${message}`));
  if (root === undefined) throw new Error(`it has no type named ${message}`);
  return { ...schema, root };
}

function compile({ root, definitions }: AvroSchema, name: string, nesting: number): Payload {
  const isList = root.typeName === 'array';
  const readEvent = new AvroCompiler(definitions).readerOf(isList ? (root as types.ArrayType).itemsType : root);
  const readWhole = (wire: AvroWire, out: Writer): void => {
    readEvent(wire, out);
    // Avro has no tags, so bytes left over are often the only sign of a wrong schema.
    wire.expectEnd();
  };
  const item = new BinaryItem(new AvroWire(nesting), readWhole, name);
  if (isList) return listReader(item, readEvent, new AvroWire(nesting), name);
  return new SinglePayload(item);
}

/** As in JSON, a message that is an array gives a row for each element. */
function listReader(item: BinaryItem<AvroWire>, readEvent: ReadAvro, wire: AvroWire, name: string): Payload {
  const read: Payload['read'] = ({ bytes, valueEnd }, from, items) => {
    wire.open(bytes, from, valueEnd);
    try {
      wire.enter();
      for (let left = wire.blockCount(); left > 0; left = left - 1 || wire.blockCount()) {
        const start = wire.at;
        readEvent(wire, DISCARD);
        if (wire.at === start) throw new Malformed('it is an array of events that hold nothing');
        if (!item.addTo(items, bytes, start, start, wire.at) || items.closed) return;
      }
      wire.expectEnd();
    } catch (error) {
      items.rejectMessage(explainMalformed(error, name));
    }
  };
  return { read, readPlain: () => false };
}
