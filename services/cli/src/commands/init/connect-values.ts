// How Connect turns a record into a row: its converter, then its transforms.
import { type Section, UsageError } from '@viewgate/core';
import type { Draft } from './draft.ts';
import type { OldSettings } from './old-settings.ts';

const FORMATS: readonly [RegExp, string | undefined][] = [
  [/(Json|JsonSchema|String)(Converter)?$/, undefined],
  [/^io\.confluent\..*AvroConverter$/, 'avro'],
  [/^io\.confluent\..*ProtobufConverter$/, 'protobuf'],
];

export function convertConverter(draft: Draft, old: OldSettings): Section {
  const converter = old.take('value.converter', 'format');
  if (converter === undefined) {
    throw new UsageError(
      "The connector leaves value.converter to its worker: name the worker's properties file first.",
    );
  }
  const match = FORMATS.find(([names]) => names.test(converter));
  const isDelimited = /^[ct]sv$/i.test(old.take('insertFormat', 'format') ?? '');
  if (!match || isDelimited)
    throw new UsageError(`viewgate cannot read what ${converter} is given: see docs/formats.md.`);
  old.take('customInsertFormat', 'format');

  const schemas = 'value.converter.schemas.enable';
  if (/(^|\.)Json(Converter)?$/.test(converter) && !/^false$/i.test(old.peek(schemas) ?? '')) {
    old.note(
      schemas,
      'unconverted',
      'unless it is false, each row lies under "payload": map the columns to payload.<name>',
    );
  } else old.take(schemas, 'format');

  const [url] = old.takeList('value.converter.schema.registry.url', 'schema_registry.url');
  if (url && !draft.schema_registry.url) draft.setUrl('schema_registry', url);
  const ofRegistry = (key: string): string | undefined =>
    old.take([`value.converter.schema.registry.${key}`, `value.converter.${key}`], 'schema_registry');
  ofRegistry('basic.auth.credentials.source');
  const login = ofRegistry('basic.auth.user.info');
  if (login) {
    const [username, password] = login.startsWith('${') ? [] : login.split(/:(.*)/s);
    draft.schema_registry.username = username ?? draft.secret('REGISTRY_USERNAME');
    draft.schema_registry.password = draft.secret('REGISTRY_PASSWORD', password);
  }
  return { format: match[1] };
}

/** Gives the stream's `columns`. The keys of a transform that is not known here are left for the report. */
export function convertTransforms(old: OldSettings): Section | undefined {
  const columns = new Map<string, Section>();
  for (const name of old.takeList('transforms', 'columns')) {
    const key = (option: string): string => `transforms.${name}.${option}`;
    const type = /(KeyToValue|InsertField\$Value|ReplaceField\$Value)$/.exec(old.peek(key('type')) ?? '')?.[0];
    if (type === undefined || old.peek(key('predicate'))) continue;
    old.take(key('type'), 'columns');
    if (type === 'KeyToValue') columns.set(old.take(key('field'), 'columns') ?? '_key', { kafka: 'key' });
    for (const part of ['topic', 'partition', 'offset', 'timestamp']) {
      // A last ! or ? says whether the field is optional.
      const column = old.take(key(`${part}.field`), 'columns')?.replace(/[!?]$/, '');
      if (column) columns.set(column, { kafka: part });
    }
    for (const rename of old.takeList(key('renames'), 'columns')) {
      const [from = '', to = ''] = rename.split(/\s*:\s*/);
      columns.set(to, columns.get(from) ?? { field: from.includes('.') ? [from] : from });
      columns.delete(from);
    }
  }
  return columns.size > 0 ? Object.fromEntries(columns) : undefined;
}
