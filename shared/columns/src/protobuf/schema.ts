import { messageOf } from '@viewgate/core';
import protobuf, { type Field, type NamespaceBase, type Root, type Type } from 'protobufjs';
import { addGoogleFile, builtInSource } from './built-in.ts';
import { addDescriptor, isDescriptor } from './descriptor.ts';

/** A message with those declared inside it, in the order that a registry header counts them. */
export interface DeclaredMessage {
  /** Undefined for a map's entry. */
  readonly type: Type | undefined;
  readonly nested: readonly DeclaredMessage[];
}

export interface ParsedFile {
  readonly imports: readonly string[];
  /** Holds for the first file added to a root. */
  readonly messages: readonly DeclaredMessage[];
}

/** protobufjs rounds a default to a double, so a long one is passed through it as a string in an option of ours. */
const LONG_DEFAULT = /\bdefault\s*=\s*(-?(?:[1-9]\d{15,}|0x[\da-f]{14,}))(?=\s*[,\]])/gi;
const EXACT_DEFAULT = '(viewgate_exact_default)';

/** Gives the messages of the main file. An import that is not to be had matters only if a field needs its types. */
export function parseProtobufSchema(
  text: string,
  importText: (name: string) => string | undefined,
): readonly DeclaredMessage[] {
  const root = new protobuf.Root();
  const main = addFile(root, text);
  const imports = new Set(main.imports);
  const lacking: string[] = [];
  for (const name of imports) {
    if (addGoogleFile(root, name)) continue;
    const source = importText(name) ?? builtInSource(name);
    if (source === undefined) lacking.push(name);
    else for (const next of addFile(root, source).imports) imports.add(next);
  }
  try {
    root.resolveAll();
  } catch (error) {
    throw new Error(
      messageOf(error) + (lacking.length > 0 ? `; these imports were not found: ${lacking.join(', ')}` : ''),
    );
  }
  return main.messages;
}

/** As the schema spells it. */
export function declaredDefault({ options }: Field): string | undefined {
  const declared: unknown = options?.[EXACT_DEFAULT] ?? options?.default;
  return declared === undefined ? undefined : String(declared);
}

function addFile(root: Root, text: string): ParsedFile {
  if (isDescriptor(text)) return addDescriptor(root, text);
  const file = protobuf.parse(text.replace(LONG_DEFAULT, `${EXACT_DEFAULT} = "$1"`), root, { keepCase: true });
  return {
    imports: [...(file.imports ?? []), ...(file.weakImports ?? [])],
    messages: messagesIn(file.package ? root.define(file.package) : root),
  };
}

function messagesIn(namespace: NamespaceBase): DeclaredMessage[] {
  const types = namespace.nestedArray.filter((nested) => nested instanceof protobuf.Type);
  return types.map((type) => ({ type, nested: messagesIn(type) }));
}
