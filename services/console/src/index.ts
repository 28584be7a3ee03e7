export * from './health.ts';
export { addMetricsRoute } from './metrics/route.ts';
export { serveConsole } from './serve.ts';
