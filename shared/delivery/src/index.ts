export * from './checkpoint.ts';
export { createPipeline } from './cluster/cluster-pipeline.ts';
export { findClusterFaults } from './cluster/faults.ts';
export { noteLedgerPruned, readLedgerHorizon } from './dedupe/horizon.ts';
export { findLedger, Ledger } from './dedupe/ledger.ts';
export { Origins } from './dedupe/origins.ts';
export { deliver, firstProgress } from './deliver.ts';
export { doubtfulResend, routingOf } from './fingerprint.ts';
export * from './foresee.ts';
export { insertSettings } from './insert-settings.ts';
export { type Failures, findBadRows } from './isolate/find-bad-rows.ts';
export { type Trait, TraitIndex } from './isolate/traits.ts';
export type { Journal, Progress, RecordMiss } from './journal.ts';
export { writeLetters } from './letter-writer.ts';
export { covers } from './omissions.ts';
export { type Parcel, parcelOf } from './parcel.ts';
export * from './pipeline.ts';
export { batchesOf, decodeBatch, entryOf } from './replay/batch.ts';
export * from './replay/describe.ts';
export * from './replay/discard.ts';
export * from './replay/dry-run.ts';
export * from './replay/lock.ts';
export type { Mends } from './replay/prepare-letters.ts';
export {
  emptySummary,
  type ReplayContext,
  type ReplayOptions,
  type ReplaySummary,
  readOpenReplay,
  replay,
} from './replay/replay.ts';
export { REBUILT_VIEWS_NOTE } from './replay/settled-letters.ts';
export { allRows, without } from './row-lists.ts';
