export * from './audit/index.ts';
export * from './check/index.ts';
export * from './rebuild/index.ts';
