import { unescape as percentDecode } from 'node:querystring';
import {
  basicAuthorization,
  Fault,
  messageOf,
  requestJson,
  type SchemaRegistryConfig,
  type TlsOptions,
  tlsTroubleOf,
} from '@viewgate/core';
import { z } from 'zod';

const TIMEOUT_MS = 10_000;
const HUNG_UP = ' If it is up, it may want https:// in schema_registry.url, or another schema_registry.tls.cert.';
/** The registry's own codes for a subject, a version and a schema that it lacks. Any other 404 is not its answer. */
const NOT_FOUND = z.object({ error_code: z.literal([40401, 40402, 40403]) });

const SCHEMA = z.object({
  schema: z.string(),
  schemaType: z.string().nullish(),
  references: z.array(z.object({ name: z.string(), subject: z.string(), version: z.number() })).nullish(),
});
type SchemaReply = z.output<typeof SCHEMA>;

export interface RegisteredSchema {
  /** AVRO, PROTOBUF or JSON. */
  readonly type: string;
  readonly text: string;
  /** All that it refers to, however indirectly, by name. Each comes after those that it needs. */
  readonly references: ReadonlyMap<string, string>;
}

export type SchemaLookup = RegisteredSchema | { readonly missing: string };

export interface Registry {
  /** Throws a `Fault` unless the registry itself has answered. */
  lookUp(id: number): Promise<SchemaLookup>;
}

/** A client of Confluent's REST API. */
export class RegistryClient implements Registry {
  /** With no credentials, so that it may be shown. */
  private readonly base: string;
  private readonly headers: Record<string, string> = {};
  private readonly tls: TlsOptions | undefined;

  constructor(
    config: SchemaRegistryConfig,
    private readonly timeoutMs: number = TIMEOUT_MS,
  ) {
    const url = new URL(config.url);
    this.base = url.origin + url.pathname.replace(/\/+$/, '');
    this.tls = config.tls;
    const username = config.username ?? percentDecode(url.username);
    const password = config.password ?? percentDecode(url.password);
    if (config.token) this.headers.authorization = `Bearer ${config.token}`;
    else if (username || password) this.headers.authorization = basicAuthorization(username, password);
  }

  async lookUp(id: number): Promise<SchemaLookup> {
    const reply = await this.get(`/schemas/ids/${id}`);
    if (reply === undefined) return { missing: `The schema registry has no schema with id ${id}.` };
    const references = new Map<string, string>();
    const lacking = await this.gather(reply, references, new Set());
    if (lacking !== undefined) return { missing: `Schema ${id} refers to ${lacking}, which the registry lacks.` };
    return { type: reply.schemaType ?? 'AVRO', text: reply.schema, references };
  }

  /** Returns the first reference that is not to be had. */
  private async gather(from: SchemaReply, texts: Map<string, string>, seen: Set<string>): Promise<string | undefined> {
    for (const { name, subject, version } of from.references ?? []) {
      if (seen.has(name)) continue;
      seen.add(name);
      // Messages outlive the soft deletion of their schemas.
      const reply = await this.get(`/subjects/${encodeURIComponent(subject)}/versions/${version}?deleted=true`);
      if (reply === undefined) return `version ${version} of subject ${JSON.stringify(subject)}`;
      const lacking = await this.gather(reply, texts, seen);
      if (lacking !== undefined) return lacking;
      texts.set(name, reply.schema);
    }
    return undefined;
  }

  private async get(path: string): Promise<SchemaReply | undefined> {
    const { status, body } = await this.request(path);
    const reply = SCHEMA.safeParse(body);
    if (status === 200 && reply.success) return reply.data;
    if (status === 404 && NOT_FOUND.safeParse(body).success) return undefined;
    if (status >= 500 || status === 408 || status === 429) throw this.unavailable(`it answered ${status}`);
    if (status === 401 || status === 403) {
      const message = `The schema registry at ${this.base} refused access with status ${status}.`;
      throw new Fault(
        'setup',
        'registry-denied',
        message,
        'Check schema_registry.username and password, or its token.',
      );
    }
    const message = `${this.base}${path} answered ${status}, but not as a schema registry does.`;
    throw new Fault('setup', 'registry-url', message, 'Set schema_registry.url to the base of the Confluent API.');
  }

  private async request(path: string): Promise<{ status: number; body: unknown }> {
    try {
      return await requestJson(this.base + path, { headers: this.headers, tls: this.tls, timeoutMs: this.timeoutMs });
    } catch (error) {
      const trouble = tlsTroubleOf(error, 'schema_registry.tls');
      if (trouble)
        throw new Fault('setup', 'registry-tls', `The schema registry at ${this.base}: ${trouble.cause}.`, trouble.fix);
      const { code } = error as NodeJS.ErrnoException;
      // Many servers end a connection that lacks TLS or a client certificate without a word.
      const hint = /RESET|EPIPE/.test(String(code)) ? HUNG_UP : '';
      throw this.unavailable(messageOf(error) || String(code), hint);
    }
  }

  private unavailable(reason: string, hint = ''): Fault {
    const message = `The schema registry at ${this.base} is unavailable: ${reason}.`;
    return new Fault(
      'passing',
      'registry-unavailable',
      message,
      `Bring the registry back; the stream then resumes.${hint}`,
    );
  }
}
