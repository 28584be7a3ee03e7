import protobuf, { type NamespaceBase, type Root } from 'protobufjs';
import descriptors, { type IDescriptorProto, type IFileDescriptorProto } from 'protobufjs/ext/descriptor.js';
import type { DeclaredMessage, ParsedFile } from './schema.ts';

/** Confluent's Python serializer registers a compiled file in base64, and some registries keep it that way. */
export function isDescriptor(text: string): boolean {
  return /^[\w+/]+=*$/.test(text);
}

export function addDescriptor(root: Root, base64: string): ParsedFile {
  const { FileDescriptorProto } = descriptors;
  const file = FileDescriptorProto.decode(Buffer.from(base64, 'base64')) as IFileDescriptorProto;
  const named = FileDescriptorProto.toObject(file as protobuf.Message, { enums: String });
  const edition = file.syntax === 'editions' ? named.edition.replace('EDITION_', '') : file.syntax || 'proto2';
  const features = Object.entries(named.options?.features ?? {}).map(([name, value]) => [snakeCase(name), value]);
  const context = { edition, keepCase: true, ...(features.length > 0 && { features: Object.fromEntries(features) }) };

  const namespace = file.package ? root.define(file.package) : root;
  for (const message of file.messageType ?? []) namespace.add(protobuf.Type.fromDescriptor(message, context));
  for (const values of file.enumType ?? []) namespace.add(protobuf.Enum.fromDescriptor(values, context));
  for (const extension of file.extension ?? []) namespace.add(protobuf.Field.fromDescriptor(extension, context));
  return { imports: file.dependency ?? [], messages: declare(namespace, file.messageType) };
}

/** Map entries count in a header's indexes, though protobufjs folds them into their fields. */
function declare(namespace: NamespaceBase, messages: readonly IDescriptorProto[] = []): DeclaredMessage[] {
  return messages.map(({ name, nestedType }) => {
    const type = namespace.get(name!);
    if (!(type instanceof protobuf.Type)) return { type: undefined, nested: [] };
    for (const { bytes, options } of type.fieldsArray) {
      // A descriptor keeps the escapes of a default only for bytes.
      if (bytes && options?.default) options.default = protobuf.tokenize.unescape(options.default);
    }
    return { type, nested: declare(type, nestedType) };
  });
}

function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}
