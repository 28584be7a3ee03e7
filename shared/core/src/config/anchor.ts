import { resolve } from 'node:path';
import { isPem } from './tls.ts';

const SECTIONS = ['kafka', 'clickhouse', 'schema_registry', 'sasl', 'tls'];
const FILE_KEYS = ['ca', 'cert', 'key', 'token_file'];

/** Makes the names of certificate and token files relative to the config's directory, before the schema reads them. */
export function anchorFiles(written: unknown, directory: string): unknown {
  if (typeof written !== 'object' || written === null || Array.isArray(written)) return written;
  return Object.fromEntries(
    Object.entries(written).map(([key, value]) => {
      if (SECTIONS.includes(key)) return [key, anchorFiles(value, directory)];
      const isName = FILE_KEYS.includes(key) && typeof value === 'string' && value !== '' && !isPem(value);
      return [key, isName ? resolve(directory, value) : value];
    }),
  );
}
