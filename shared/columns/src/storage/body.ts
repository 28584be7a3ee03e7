import { ByteBuffer } from './bytes.ts';

const SMALLEST_SHARE = 16_384;

/** The body of an INSERT: bytes written for it, and between them large buffers that are sent from where they lie. */
export class Body {
  private readonly shares: { at: number; bytes: Buffer }[] = [];

  constructor(readonly out: ByteBuffer = new ByteBuffer(1024)) {
    out.length = 0;
  }

  share(source: ByteBuffer): void {
    if (source.length < SMALLEST_SHARE) this.out.copyFrom(source, 0, source.length);
    else this.shares.push({ at: this.out.length, bytes: source.bytes.subarray(0, source.length) });
  }

  chunks(): Buffer[] {
    const chunks: Buffer[] = [];
    let from = 0;
    for (const { at, bytes } of this.shares) {
      chunks.push(this.out.bytes.subarray(from, at), bytes);
      from = at;
    }
    chunks.push(this.out.bytes.subarray(from, this.out.length));
    return chunks.filter((chunk) => chunk.length > 0);
  }
}
