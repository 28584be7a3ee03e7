export { Ingest } from './ingest.ts';
export { serverOptions } from './routes.ts';
