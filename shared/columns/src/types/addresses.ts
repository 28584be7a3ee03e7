import { HEX } from '../values/hex.ts';
import type { Family, Problem } from './column.ts';
import { FixedColumn, putInteger } from './fixed.ts';

const URN = 'urn:uuid:';
const DASHED = Uint8Array.of(0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34);
const MAPPED_PREFIX = Buffer.from('00000000000000000000ffff', 'hex');
const address = Buffer.alloc(16);

/** ClickHouse keeps a UUID as two little-endian halves, so byte `i` goes to `i ^ 7`. */
export class UuidColumn extends FixedColumn {
  readonly family: Family = 'other';

  constructor(problem: Problem) {
    super('UUID', problem, 16);
  }

  override text(bytes: Buffer, start: number, end: number): void {
    const size = end - start;
    let from = start;
    if (size === 38 && bytes[start] === 0x7b && bytes[end - 1] === 0x7d) from++;
    else if (size === 45 && bytes.toString('latin1', start, start + URN.length).toLowerCase() === URN)
      from += URN.length;
    const dashed =
      (size === 36 || from > start) &&
      bytes[from + 8] === 0x2d &&
      bytes[from + 13] === 0x2d &&
      bytes[from + 18] === 0x2d &&
      bytes[from + 23] === 0x2d;
    let seen = dashed || size === 32 ? 0 : -1;
    const at = this.data.extend(16);
    const target = this.data.bytes;
    for (let i = 0; i < 16 && seen >= 0; i++) {
      const digit = from + (dashed ? DASHED[i]! : i * 2);
      seen = (HEX[bytes[digit]!]! << 4) | HEX[bytes[digit + 1]!]!;
      target[at + (i ^ 7)] = seen;
    }
    if (seen < 0) this.problem.note('it is not a UUID');
  }

  override bytes(bytes: Buffer, start: number, end: number): void {
    if (end - start !== 16) {
      this.text(bytes, start, end);
      return;
    }
    const at = this.data.extend(16);
    for (let i = 0; i < 16; i++) this.data.bytes[at + (i ^ 7)] = bytes[start + i]!;
  }
}

export class Ipv4Column extends FixedColumn {
  readonly family: Family = 'other';

  constructor(problem: Problem) {
    super('IPv4', problem, 4);
  }

  override integer(value: number): void {
    if (value >= 0 && value <= 0xffff_ffff) putInteger(this.data, 4, value);
    else this.problem.note('it is not an IPv4 address');
  }

  override text(bytes: Buffer, start: number, end: number): void {
    const value = parseIpv4(bytes, start, end);
    const mapped = value < 0 && parseIpv6(bytes, start, end) && MAPPED_PREFIX.compare(address, 0, 12) === 0;
    this.integer(mapped ? address.readUInt32BE(12) : value);
  }

  override bytes(bytes: Buffer, start: number, end: number): void {
    if (end - start === 4) this.integer(bytes.readUInt32BE(start));
    else this.text(bytes, start, end);
  }
}

export class Ipv6Column extends FixedColumn {
  readonly family: Family = 'other';

  constructor(problem: Problem) {
    super('IPv6', problem, 16);
  }

  override text(bytes: Buffer, start: number, end: number): void {
    const ipv4 = parseIpv4(bytes, start, end);
    if (ipv4 >= 0) this.putMapped(ipv4);
    else if (parseIpv6(bytes, start, end)) this.data.copy(address, 0, 16);
    else this.problem.note('it is not an IP address');
  }

  override bytes(bytes: Buffer, start: number, end: number): void {
    if (end - start === 16) this.data.copy(bytes, start, end);
    else if (end - start === 4) this.putMapped(bytes.readUInt32BE(start));
    else this.text(bytes, start, end);
  }

  private putMapped(ipv4: number): void {
    this.data.repeat(0, 10);
    this.data.repeat(0xff, 6);
    this.data.view.setUint32(this.data.length - 4, ipv4);
  }
}

/** The address as a number, or -1. A leading zero is refused, since some programs read it as octal. */
function parseIpv4(bytes: Buffer, start: number, end: number): number {
  let value = 0;
  let at = start;
  for (let part = 0; part < 4; part++) {
    if (part > 0 && (at === end || bytes[at++] !== 0x2e)) return -1;
    const first = at;
    let octet = 0;
    for (; at < end && at - first < 3 && bytes[at]! >= 0x30 && bytes[at]! <= 0x39; at++) {
      octet = octet * 10 + bytes[at]! - 0x30;
    }
    if (at === first || octet > 255 || (bytes[first] === 0x30 && at - first > 1)) return -1;
    value = value * 256 + octet;
  }
  return at === end ? value : -1;
}

/** Fills `address`. */
function parseIpv6(bytes: Buffer, start: number, end: number): boolean {
  if (end - start < 2) return false;
  const opensWithGap = bytes[start] === 0x3a && bytes[start + 1] === 0x3a;
  let gap = opensWithGap ? 0 : -1;
  let at = opensWithGap ? start + 2 : start;
  let size = 0;
  while (at < end) {
    const first = at;
    let group = 0;
    for (; at < end && at - first < 4 && HEX[bytes[at]!]! >= 0; at++) group = (group << 4) | HEX[bytes[at]!]!;
    if (at === first || size === 16) return false;
    if (at < end && bytes[at] === 0x2e) {
      const ipv4 = parseIpv4(bytes, first, end);
      if (ipv4 < 0 || size > 12) return false;
      size = address.writeUInt32BE(ipv4, size);
      break;
    }
    size = address.writeUInt16BE(group, size);
    if (at === end) break;
    if (bytes[at++] !== 0x3a || at === end) return false;
    if (bytes[at] === 0x3a && gap < 0) {
      gap = size;
      at++;
    }
  }
  if (gap < 0 || size === 16) return gap < 0 && size === 16;
  address.copyWithin(gap + 16 - size, gap, size);
  address.fill(0, gap, gap + 16 - size);
  return true;
}
