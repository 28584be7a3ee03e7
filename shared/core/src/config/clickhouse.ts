import { unescape as percentDecode } from 'node:querystring';
import { z } from 'zod';
import { duration, httpUrl, secret, text } from './scalars.ts';

/** A URL may carry the database and the credentials, as ClickHouse's own clients take them. Their keys win. */
export const clickHouseSchema = z
  .strictObject({
    url: httpUrl,
    /** For names that are given without one. */
    database: text.optional(),
    username: text.optional(),
    password: secret.optional(),
    request_timeout: duration(100).prefault('5m'),
  })
  .transform((given, context) => {
    const { origin, pathname, username, password, searchParams } = new URL(given.url);
    const stray = [...searchParams.keys()].find((key) => !['database', 'user', 'password'].includes(key));
    if (stray)
      context.addIssue({
        code: 'custom',
        path: ['url'],
        message: `cannot take "${stray}": put it under a stream's "settings"`,
      });
    const inUrl = (part: string, parameter: string): string | undefined =>
      searchParams.get(parameter) ?? (percentDecode(part) || undefined);
    return {
      ...given,
      url: origin,
      database: given.database ?? inUrl(pathname.replaceAll('/', ''), 'database') ?? 'default',
      username: given.username ?? inUrl(username, 'user'),
      password: given.password ?? inUrl(password, 'password'),
    };
  });

export type ClickHouseConfig = z.output<typeof clickHouseSchema>;
