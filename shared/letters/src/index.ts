export * from './causes.ts';
export * from './filter.ts';
export * from './format.ts';
export * from './letter-index.ts';
export * from './letter-tail.ts';
export * from './notes.ts';
export * from './place.ts';
export * from './store.ts';
export { DeadLetterTopic, textOf } from './topic.ts';
