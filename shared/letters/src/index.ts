export * from './causes.ts';
export * from './filter.ts';
export * from './format.ts';
export * from './notes.ts';
export * from './store.ts';
export { DeadLetterTopic, textOf } from './topic.ts';
