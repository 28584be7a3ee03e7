import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type RecordView, textOf } from '@viewgate/core';
import type { Type } from 'protobufjs';
import type { Dialect } from '../binary/binary-format.ts';
import { BinaryItem, explainMalformed, type Payload, SinglePayload } from '../binary/payload.ts';
import { Malformed } from '../binary/wire.ts';
import type { ItemSink } from '../format.ts';
import type { Writer } from '../values/writer.ts';
import { ProtobufCompiler } from './compiler.ts';
import type { Message } from './message.ts';
import { Scanner } from './scanner.ts';
import { type DeclaredMessage, parseProtobufSchema } from './schema.ts';

interface IndexedMessage {
  readonly item: BinaryItem<Scanner> | undefined;
  readonly nested: readonly IndexedMessage[];
}

export function protobufDialect(nesting: number): Dialect {
  const wire = new Scanner(nesting);
  return {
    name: 'Protobuf',
    mayStartWithZero: false,
    compileRegistered: ({ text, references }, name) => {
      const declared = parseProtobufSchema(text, (path) => references.get(path));
      return new IndexedPayload(compileAll(declared, new ProtobufCompiler(), wire, name), wire, name);
    },
    compileFile: (text, { file, message }, name) => {
      const type = chooseMessage(
        parseProtobufSchema(text, (path) => readImport(dirname(file), path)),
        message,
      );
      return new SinglePayload(itemOf(new ProtobufCompiler().messageOf(type), wire, name));
    },
  };
}

function itemOf(message: Message, scanner: Scanner, name: string): BinaryItem<Scanner> {
  function read(wire: Scanner, out: Writer): void {
    const { at, end } = wire;
    if (message.readInOrder(wire, out, at, end)) return;
    // Foreign bytes often pass for unknown fields, and would become a row of zeros.
    if (!message.readInAnyOrder(wire, out, at, end)) throw new Malformed('it has only unknown fields');
  }
  return new BinaryItem(scanner, read, name);
}

function compileAll(
  messages: readonly DeclaredMessage[],
  compiler: ProtobufCompiler,
  wire: Scanner,
  name: string,
): IndexedMessage[] {
  return messages.map(({ type, nested }) => ({
    item: type && itemOf(compiler.messageOf(type), wire, `message ${type.name} of ${name}`),
    nested: compileAll(nested, compiler, wire, name),
  }));
}

/** For messages whose header names their type. */
class IndexedPayload implements Payload {
  private readonly first: BinaryItem<Scanner> | undefined;

  constructor(
    private readonly messages: readonly IndexedMessage[],
    private readonly wire: Scanner,
    private readonly name: string,
  ) {
    this.first = messages[0]?.item;
  }

  read(record: RecordView, from: number, items: ItemSink): void {
    const item = this.itemAt(record, from);
    if (typeof item === 'string') items.rejectMessage(item);
    else item.addTo(items, record.bytes, record.valueStart, this.wire.at, record.valueEnd);
  }

  readPlain(record: RecordView, from: number, root: Writer): boolean {
    const item = this.itemAt(record, from);
    return typeof item !== 'string' && item.readFrom(record.bytes, this.wire.at, record.valueEnd, root) === undefined;
  }

  /** Leaves the wire after the indexes, or says what is wrong with them. */
  private itemAt({ bytes, valueEnd }: RecordView, from: number): BinaryItem<Scanner> | string {
    const { first, wire } = this;
    if (first !== undefined && from < valueEnd && bytes[from] === 0) {
      wire.at = from + 1;
      return first;
    }
    wire.open(bytes, from, valueEnd);
    try {
      return readIndexes(wire, this.messages);
    } catch (error) {
      return explainMalformed(error, this.name);
    }
  }
}

/** After the id come a count and that many indexes, which lead to the message's type. A count of 0 means the first. */
function readIndexes(wire: Scanner, messages: readonly IndexedMessage[]): BinaryItem<Scanner> {
  const count = Number(wire.zigzag64());
  let message = count < 0 ? undefined : messages[count === 0 ? 0 : Number(wire.zigzag64())];
  for (let level = 1; level < count && message; level++) message = message.nested[Number(wire.zigzag64())];
  if (message?.item === undefined) throw new Malformed('the indexes in its header lead to no message of that schema');
  return message.item;
}

function chooseMessage(declared: readonly DeclaredMessage[], name: string | undefined): Type {
  const candidates = name === undefined ? declared.map(({ type }) => type!) : typesIn(declared);
  const exact = candidates.filter(({ fullName }) => fullName === `.${name}` || fullName === name);
  const matching = candidates.filter(({ fullName }) => name === undefined || fullName.endsWith(`.${name}`));
  const [type, other] = exact.length > 0 ? exact : matching;
  if (type !== undefined && other === undefined) return type;
  if (candidates.length === 0) throw new Error('it declares no message');
  throw new Error(`schema.message must be one of ${candidates.map(({ fullName }) => fullName.slice(1)).join(', ')}`);
}

function typesIn(messages: readonly DeclaredMessage[]): Type[] {
  return messages.flatMap(({ type, nested }) => (type ? [type, ...typesIn(nested)] : []));
}

/** An import's path starts at the root of its project, which is the main file's folder or one above it. */
function readImport(folder: string, path: string): string | undefined {
  const file = join(folder, path);
  if (existsSync(file)) return textOf(readFileSync(file), file);
  return dirname(folder) === folder ? undefined : readImport(dirname(folder), path);
}
