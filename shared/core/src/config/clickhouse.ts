import { unescape as percentDecode } from 'node:querystring';
import { z } from 'zod';
import { duration, flag, httpUrl, listOf, secret, text, wholeNumber } from './scalars.ts';
import { tlsSchema } from './tls.ts';

/** Servers that hold the same rows. */
export interface ShardConfig {
  /** Letters name the shard that holds their row by it. */
  readonly name: string;
  readonly weight: number;
  readonly urls: readonly string[];
}

/** One URL, a list, or several with commas between them, as an environment variable holds them. */
const replicas = listOf(text)
  .transform((entries) => entries.flatMap((entry): (string | number)[] => entry.split(/\s*,\s*(?=https?:\/\/)/)))
  .pipe(z.array(httpUrl));

const shard = z.preprocess(
  (given) => (typeof given === 'string' || Array.isArray(given) ? { url: given } : given),
  z.strictObject({ url: replicas, name: text.optional(), weight: wholeNumber(0, 10_000).default(1) }),
);

const URL_PARAMETERS = ['database', 'user', 'password'];

/** A URL may carry the database and the credentials, as ClickHouse's own clients take them. Their keys win. */
export const clickHouseSchema = z
  .strictObject({
    /** A server, or the replicas of one shard. */
    url: replicas.optional(),
    shards: z.array(shard).min(1).optional(),
    /** For names that are given without one. */
    database: text.optional(),
    username: text.optional(),
    password: secret.optional(),
    tls: tlsSchema.optional(),
    /** Of requests. By default for every server but those on loopback. */
    compression: flag.optional(),
    request_timeout: duration(100).prefault('5m'),
  })
  .transform(({ url: only, shards: listed, ...given }, context) => {
    const path = [listed ? 'shards' : 'url'];
    const refuse = (message: string, at: string[] = path): void =>
      context.addIssue({ code: 'custom', path: at, message });
    if (!only === !listed) {
      refuse('needs either "url" or "shards"', []);
      return z.NEVER;
    }
    const written = listed ?? [{ url: only ?? [], name: undefined, weight: 1 }];
    const urls = written.flatMap(({ url }) => url.map((each) => new URL(each)));
    const stray = urls.flatMap((url) => [...url.searchParams.keys()]).find((key) => !URL_PARAMETERS.includes(key));
    if (stray) refuse(`cannot take "${stray}": put it under a stream's "settings"`);
    if (given.tls && urls.some(({ protocol }) => protocol !== 'https:'))
      refuse('has no effect on a URL that starts with http://', ['tls']);

    const inUrls = (parameter: string, partOf: (url: URL) => string): string | undefined => {
      const found = new Set(
        urls.flatMap((url) => url.searchParams.get(parameter) ?? (percentDecode(partOf(url)) || [])),
      );
      if (found.size > 1) refuse(`must all have the same ${parameter}`);
      return [...found][0];
    };
    const shards = written.map(({ url, name, weight }): ShardConfig => {
      const own = url.map((each) => new URL(each));
      return { name: name ?? own[0]?.host ?? '', weight, urls: own.map(({ origin }) => origin) };
    });
    const problem = problemOf(shards);
    if (problem) refuse(problem);
    return {
      ...given,
      /** The first server. */
      url: urls[0]?.origin ?? '',
      shards,
      database: given.database ?? inUrls('database', ({ pathname }) => pathname.replaceAll('/', '')) ?? 'default',
      username: given.username ?? inUrls('user', ({ username }) => username),
      password: given.password ?? inUrls('password', ({ password }) => password),
    };
  });

function problemOf(shards: readonly ShardConfig[]): string | undefined {
  const repeated = (values: string[]): string | undefined => values.find((value, at) => values.indexOf(value) < at);
  const twice = repeated(shards.flatMap(({ urls }) => urls)) ?? repeated(shards.map(({ name }) => name));
  if (twice) return `has ${twice} twice`;
  return shards.some(({ weight }) => weight > 0) ? undefined : 'needs a shard with a weight above 0';
}

export type ClickHouseConfig = z.output<typeof clickHouseSchema>;

/** How to reach one server. */
export type ServerConfig = Omit<ClickHouseConfig, 'shards'>;
