import { unescape as percentDecode } from 'node:querystring';
import { quoteName, type TableName } from '@viewgate/clickhouse';
import { type Section, UsageError, Variable } from '@viewgate/core';

/** What became of a setting. Only `unconverted` keeps the config from being written. */
export type Fate = 'converted' | 'unneeded' | 'differs' | 'unconverted';

/** It never holds a setting's value, which may be a secret. */
export interface Note {
  readonly fate: Fate;
  readonly subject: string;
  readonly text: string;
}

/** A config in the making. */
export class Draft {
  readonly kafka: Section = {};
  readonly clickhouse: Section = {};
  readonly schema_registry: Section = {};
  readonly streams = new Map<string, Section>();
  /** SQL that must run before the streams can. */
  readonly statements: string[] = [];
  readonly notes: Note[] = [];
  /** The variables that the config refers to, with the values that are known. */
  readonly variables = new Map<string, string | undefined>();
  /** Topics that `prepare` will create, and that have nothing to try. */
  readonly missingTopics = new Set<string>();
  /** How to stop the consumer that is replaced. */
  stop?: string;

  note(fate: Fate, subject: string, text: string): void {
    this.notes.push({ fate, subject, text });
  }

  secret(name: string, value?: string): Variable {
    this.variables.set(name, value);
    return new Variable(name);
  }

  addStream(wish: string, stream: Section): void {
    const base = wish.replace(/[^\w.-]+/g, '_');
    let name = base;
    for (let count = 2; this.streams.has(name); count++) name = `${base}_${count}`;
    this.streams.set(name, stream);
  }

  /** Credentials in the URL move to keys of their own. */
  setUrl(section: 'clickhouse' | 'schema_registry', given: string): void {
    const url = URL.canParse(given) ? new URL(given) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || `${url.pathname}${url.hash}`.includes('@')) {
      throw new UsageError(
        `The URL for ${section} must start with http:// or https://, and have / ? # in a password escaped.`,
      );
    }
    const take = (part: 'username' | 'password', parameter: string): string | undefined => {
      const value = url.searchParams.get(parameter) ?? (percentDecode(url[part]) || undefined);
      url.searchParams.delete(parameter);
      url[part] = '';
      return value;
    };
    this.setLogin(section, take('username', 'user'), take('password', 'password'));
    this[section].url = url.href.replace(/\/$/, '');
  }

  setLogin(section: 'clickhouse' | 'schema_registry', username?: string, password?: string): void {
    const variable = section === 'clickhouse' ? 'CLICKHOUSE_PASSWORD' : 'REGISTRY_PASSWORD';
    if (username) this[section].username = username;
    if (password) this[section].password = this.secret(variable, password);
  }
}

/** As the config spells a table. */
export function configName({ database, table }: TableName): string {
  return [database, table].map((part) => (/^[\w-]+$/.test(part) ? part : quoteName(part))).join('.');
}
