import protobuf, { type Field, type MapField, type OneOf, type Type } from 'protobufjs';
import { MemberNames } from '../binary/member-names.ts';
import { Malformed } from '../binary/wire.ts';
import type { Writer } from '../values/writer.ts';
import { mapField, messageField, messageListField, scalarField, scalarListField } from './fields.ts';
import { inOrderReader } from './in-order.ts';
import { type CompiledField, Message, type WriteFound } from './message.ts';
import { enumScalar, SCALARS, type Scalar } from './scalars.ts';
import { MessageLayout, SLOT_WORDS } from './scanner.ts';
import { declaredDefault } from './schema.ts';
import { wellKnownReaders } from './well-known.ts';
import { GROUP, SIZED } from './wire.ts';

type ValueType = Scalar | Message;

/** Makes the readers of one schema's messages. */
export class ProtobufCompiler {
  private readonly messages: Map<Type, Message> = new Map();

  messageOf(type: Type): Message {
    const known = this.messages.get(type);
    if (known !== undefined) return known;
    const message = new Message();
    this.messages.set(type, message);
    const oneofs = new Map(type.oneofsArray.map((oneof): [OneOf, number] => [oneof, message.layout.reserve(1)]));
    const fields = type.fieldsArray.map((field) => {
      const oneofSlot = field.partOf ? oneofs.get(field.partOf)! : -1;
      return this.compileField(field, message.layout, oneofSlot);
    });
    const wellKnown = wellKnownReaders(type, fields);
    message.write = wellKnown?.write ?? objectWriter(fields);
    message.readInOrder = (wellKnown ? wellKnown.readInOrder : inOrderReader(fields)) ?? message.readInOrder;
    return message;
  }

  private compileField(field: Field, layout: MessageLayout, oneofSlot: number): CompiledField {
    const name = field.declaringField?.name ?? field.name;
    const entry = mapEntryOf(field);
    const value = this.valueTypeOf(entry?.value ?? field);
    const scalar = entry === undefined && 'wireType' in value ? value : undefined;
    const single = entry === undefined && !field.repeated ? value : undefined;
    const declared = declaredDefault(field);
    const writeDefault = declared === undefined ? undefined : scalar?.constant(declared);
    const hasDefault = scalar !== undefined && !field.partOf && (declared !== undefined || !field.hasPresence);
    const compiled: CompiledField = {
      name,
      number: field.id,
      wireType: scalar?.wireType ?? (field.delimited && entry === undefined ? GROUP : SIZED),
      packable: field.repeated && scalar !== undefined,
      gathers: field.repeated || scalar === undefined,
      slot: layout.reserve(SLOT_WORDS),
      oneofSlot,
      whenAbsent: field.required ? 'malformed' : !single || hasDefault ? 'default' : 'missing',
      write: entry
        ? mapWriter(entry.keyType, value, name)
        : single
          ? singleWriter(value, writeDefault)
          : listWriter(value),
      single,
      writeDefault,
    };
    layout.add(compiled);
    return compiled;
  }

  private valueTypeOf({ type, resolvedType }: Field): ValueType {
    if (resolvedType instanceof protobuf.Type) return this.messageOf(resolvedType);
    return resolvedType ? enumScalar(resolvedType) : SCALARS[type]!;
  }
}

/** A registry may spell a map as protoc expands it: a repeated message with the option `map_entry`. */
function mapEntryOf(field: Field): { keyType: string; value: Field } | undefined {
  if (field.map) return { keyType: (field as unknown as MapField).keyType, value: field };
  const entry = field.resolvedType;
  if (!field.repeated || !(entry instanceof protobuf.Type) || !entry.options?.map_entry) return undefined;
  const { 1: key, 2: value } = entry.fieldsById;
  if (!key || !value || !(key.type in protobuf.types.mapKey)) throw new Error(`${entry.name} is no map entry`);
  return { keyType: key.type, value };
}

function singleWriter(value: ValueType, writeDefault?: (out: Writer) => void): WriteFound {
  return 'wireType' in value ? scalarField(value, writeDefault) : messageField(value);
}

function listWriter(value: ValueType): WriteFound {
  return 'wireType' in value ? scalarListField(value) : messageListField(value);
}

function mapWriter(keyType: string, value: ValueType, name: string): WriteFound {
  const entry = new MessageLayout();
  [SCALARS[keyType]!, value].forEach((part, index) => {
    entry.add({
      name,
      number: index + 1,
      wireType: 'wireType' in part ? part.wireType : SIZED,
      packable: false,
      gathers: !('wireType' in part),
      slot: entry.reserve(SLOT_WORDS),
      oneofSlot: -1,
    });
  });
  return mapField(entry, SCALARS[keyType]!.key, singleWriter(value));
}

function objectWriter(fields: readonly CompiledField[]): WriteFound {
  const names = new MemberNames(fields.map(({ name }) => name));
  return (wire, out, frame) => {
    wire.enter();
    const members = out.beginObject();
    const places = names.placesIn(members);
    for (let index = 0; index < fields.length; index++) {
      const field = fields[index]!;
      const slot = frame + field.slot;
      if (wire.words[slot] !== 0 || field.whenAbsent === 'default') field.write(wire, places[index]!.begin(), slot);
      else if (field.whenAbsent === 'malformed') throw new Malformed(`the required field ${field.name} is absent`);
    }
    members.endObject();
    wire.leave();
  };
}
