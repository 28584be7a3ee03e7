export * from './rebuild/index.ts';
