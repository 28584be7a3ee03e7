export { branchesOf, definitionsOf, parseSelect, parseView } from './parse.ts';
export * from './print.ts';
export type * from './tree.ts';
export * from './walk.ts';
