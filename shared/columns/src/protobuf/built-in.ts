import protobuf, { type INamespace, type Root } from 'protobufjs';
import api from 'protobufjs/google/protobuf/api.json' with { type: 'json' };
import descriptor from 'protobufjs/google/protobuf/descriptor.json' with { type: 'json' };
import sourceContext from 'protobufjs/google/protobuf/source_context.json' with { type: 'json' };
import type from 'protobufjs/google/protobuf/type.json' with { type: 'json' };

const GOOGLE_FILES = new Map<string, unknown>([
  ['google/protobuf/api.proto', api],
  ['google/protobuf/descriptor.proto', descriptor],
  ['google/protobuf/source_context.proto', sourceContext],
  ['google/protobuf/type.proto', type],
]);

/** Registries know these by heart, so schemas import them with no reference. */
const SOURCES = new Map([
  proto3('confluent/type/decimal', 'Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }'),
  proto3('google/type/date', 'Date { int32 year = 1; int32 month = 2; int32 day = 3; }'),
  proto3('google/type/decimal', 'Decimal { string value = 1; }'),
  proto3('google/type/latlng', 'LatLng { double latitude = 1; double longitude = 2; }'),
  proto3('google/type/money', 'Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }'),
  proto3(
    'google/type/timeofday',
    'TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }',
  ),
]);

function proto3(path: string, message: string): [string, string] {
  return [`${path}.proto`, `syntax = "proto3"; package ${path.split('/', 2).join('.')}; message ${message}`];
}

/** Adds one of the files that come with protoc; false for any other name. */
export function addGoogleFile(root: Root, name: string): boolean {
  const file = (protobuf.common.get(name) ?? GOOGLE_FILES.get(name)) as INamespace | undefined;
  if (!file) return false;
  const types = (file.nested!.google as INamespace).nested!.protobuf as INamespace;
  const namespace = root.define('google.protobuf');
  // Some of these files carry copies of the types that they import.
  const fresh = Object.entries(types.nested!).filter(([typeName]) => !namespace.get(typeName));
  namespace.addJSON(Object.fromEntries(fresh));
  return true;
}

export function builtInSource(name: string): string | undefined {
  return SOURCES.get(name);
}
