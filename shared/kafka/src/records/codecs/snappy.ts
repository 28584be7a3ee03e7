import { uncompressSync } from 'snappy';
import { Reader } from '../../protocol/wire.ts';
import { joinPieces, tooLarge } from './limit.ts';

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;
/** A copy of 64 bytes takes three. */
const MAX_RATIO = 22;

/** The Java client cuts its input into blocks, in xerial's framing; librdkafka writes one bare block. */
export function decompressSnappy(input: Buffer, limit: number, spare?: Buffer): Buffer {
  const blocks = hasXerialHeader(input, 0) ? xerialBlocks(input) : [input];
  let total = 0;
  for (const block of blocks) {
    const size = new Reader(block.subarray(0, 5)).unsignedVarint();
    total += size;
    if (total > limit) throw tooLarge(limit);
    if (size > block.length * MAX_RATIO) throw new RangeError('a snappy block claims more than it can hold');
  }
  return joinPieces(
    blocks.map((block) => uncompressSync(block, { asBuffer: true }) as Buffer),
    spare,
  );
}

function hasXerialHeader(input: Buffer, at: number): boolean {
  return input[at] === XERIAL_MAGIC[0] && XERIAL_MAGIC.equals(input.subarray(at, at + XERIAL_MAGIC.length));
}

function xerialBlocks(input: Buffer): Buffer[] {
  const blocks: Buffer[] = [];
  for (let at = 0; at < input.length; ) {
    if (hasXerialHeader(input, at)) {
      at += XERIAL_HEADER_BYTES;
      continue;
    }
    const end = at + 4 + input.readUInt32BE(at);
    if (end > input.length) throw new RangeError('a snappy block is cut short');
    blocks.push(input.subarray(at + 4, end));
    at = end;
  }
  return blocks;
}
