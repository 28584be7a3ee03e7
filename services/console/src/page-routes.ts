import { readFile } from 'node:fs/promises';
import type { FastifyInstance } from 'fastify';

/** The build puts the page beside the bundle. */
const DIRECTORY = new URL('./console/', import.meta.url);

const FILES = [
  ['/', 'index.html', 'text/html'],
  ['/app.js', 'app.js', 'text/javascript'],
  ['/app.css', 'app.css', 'text/css'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

/** The page talks to this server alone, cannot be framed, and cannot turn text into markup even through a bug. */
export const SAFE_HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

/** These files hold no data, so they need no token. */
export function addPageRoutes(server: FastifyInstance): void {
  for (const [path, file, type] of FILES) {
    server.get(path, async (_request, reply) =>
      reply
        .headers(SAFE_HEADERS)
        .type(`${type}; charset=utf-8`)
        .send(await readFile(new URL(file, DIRECTORY))),
    );
  }
}
