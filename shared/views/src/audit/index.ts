export { type AuditOptions, audit } from './audit.ts';
export type { Hop } from './hop.ts';
export * from './latest.ts';
export { auditPeriodically } from './schedule.ts';
export { percent } from './shares.ts';
