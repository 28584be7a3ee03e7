import type { DecodingConfig } from '@viewgate/core';
import { ByteBuffer } from '../storage/bytes.ts';
import { NumberList } from '../storage/lists.ts';
import { Capture } from './captures.ts';
import { pushKeyHash } from './key-hash.ts';
import type { PathTree } from './paths.ts';
import { headerValue, type Origin } from './sources.ts';

/** HTTP ingest puts a request's Idempotency-Key here. */
export const IDEMPOTENCY_HEADER = 'viewgate-idempotency-key';

const IDEMPOTENCY_NAME = Buffer.from(IDEMPOTENCY_HEADER);
/** A key's first byte, so that keys of different sorts never meet. */
const Sort = { fields: 1, header: 2, request: 3 } as const;

/** The hash of each row's key. A key with a part that is missing, null or empty is no key: better a duplicate than a loss. */
export class DedupeKeys {
  readonly hashes: NumberList = new NumberList();
  private readonly captures: readonly Capture[];
  private readonly header: Buffer | undefined;
  private readonly key: ByteBuffer = new ByteBuffer();

  constructor({ key = [], header }: NonNullable<DecodingConfig['dedupe']>, attach: PathTree['addReader']) {
    this.header = header === undefined ? undefined : Buffer.from(header);
    this.captures = key.map((path) => {
      const capture = new Capture();
      attach(path, capture);
      return capture;
    });
  }

  beginRow(): void {
    for (const capture of this.captures) capture.clear();
  }

  commitRow(origin: Origin): void {
    // A tombstone names the key of the row that it deletes, and is no repeat of it.
    const hasKey =
      (!origin.isTombstone && this.spellFields()) ||
      (this.header !== undefined && this.spellHeader(origin, this.header, Sort.header)) ||
      this.spellHeader(origin, IDEMPOTENCY_NAME, Sort.request);
    if (hasKey) pushKeyHash(this.key, this.hashes);
    else for (let word = 0; word < 4; word++) this.hashes.push(0);
  }

  private spellFields(): boolean {
    const { key } = this;
    key.length = 0;
    key.byte(Sort.fields);
    for (const capture of this.captures) if (!capture.spell(key)) return false;
    return this.captures.length > 0;
  }

  private spellHeader({ record, nextItem }: Origin, name: Buffer, sort: number): boolean {
    const value = headerValue(record, name);
    if (value === undefined || value.length === 0) return false;
    const { key } = this;
    key.length = 0;
    key.byte(sort);
    key.uint32(nextItem);
    key.copy(value, 0, value.length);
    return true;
  }
}
