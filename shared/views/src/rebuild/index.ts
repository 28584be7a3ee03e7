export type { Comparison } from './compare.ts';
export type { Feed, RebuildContext } from './context.ts';
export { describePlan } from './describe.ts';
export { modifyQuery } from './modify-query.ts';
export type { Plan, Request } from './plan.ts';
export { abortRebuild, type Outcome, previewRebuild, rebuild } from './rebuild.ts';
export { outsideBrackets, parseCreation } from './statements.ts';
