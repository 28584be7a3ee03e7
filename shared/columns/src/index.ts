export type { BlockBuilder, Decoder } from './api.ts';
export { createDecoder, type DecoderOptions } from './decoder.ts';
export { type JsonSpan, splitJson } from './json/split.ts';
export { IDEMPOTENCY_HEADER } from './mapping/dedupe-key.ts';
export { nativeColumns } from './native-columns.ts';
