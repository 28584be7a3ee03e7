export * from './credentials.ts';
export { Ingest } from './ingest.ts';
export { serverOptions } from './routes.ts';
