import { type Recording, Tag } from '../values/recording.ts';

/** A type for a value that has none declared. `code` is ClickHouse's binary spelling of it. */
export type Inferred =
  | Scalar
  | { readonly kind: 'array'; readonly element: Inferred }
  /** `nothing` is a null, or the element of an empty array; `mixed` is an element that carries its own type. */
  | { readonly kind: 'object' | 'nothing' | 'mixed' };

export interface Scalar {
  readonly kind: 'scalar';
  readonly name: string;
  readonly code: readonly number[];
}

function scalar(name: string, ...code: number[]): Scalar {
  return { kind: 'scalar', name, code };
}

export const STRING: Scalar = scalar('String', 0x15);
export const INT64: Scalar = scalar('Int64', 0x0a);
const UINT64 = scalar('UInt64', 0x04);
const INT256 = scalar('Int256', 0x0c);
const UINT256 = scalar('UInt256', 0x06);
const FLOAT64 = scalar('Float64', 0x0e);
const BOOL = scalar('Bool', 0x2d);
const DATE = scalar('Date32', 0x10);
const TIMES = Array.from({ length: 10 }, (_, scale) => scalar(`DateTime64(${scale})`, 0x13, scale));
const DECIMALS = Array.from({ length: 77 }, (_, scale) => scalar(`Decimal(76, ${scale})`, 0x1c, 76, scale));
const OBJECT: Inferred = { kind: 'object' };
const NOTHING: Inferred = { kind: 'nothing' };
const MIXED: Inferred = { kind: 'mixed' };

/** The type that keeps the value as it is. Unlike the server, it never takes a string for a date or a number for a string. */
export function infer(recording: Recording, node: number): Inferred {
  switch (recording.tagOf(node)) {
    case Tag.null:
      return NOTHING;
    case Tag.true:
    case Tag.false:
      return BOOL;
    case Tag.integer:
      return INT64;
    case Tag.float:
    case Tag.float32:
      return FLOAT64;
    case Tag.numberText:
      return numberType(recording.tape.bytes, recording.startOf(node), recording.endOf(node));
    case Tag.decimal:
      return DECIMALS[Math.max(recording.scaleOf(node), 0)] ?? STRING;
    case Tag.time: {
      const kind = recording.timeKindOf(node);
      return kind === 'date' ? DATE : kind === 'instant' ? TIMES[recording.scaleOf(node)]! : STRING;
    }
    case Tag.object:
      return OBJECT;
    case Tag.array:
      return { kind: 'array', element: elementType(recording, node) };
    default:
      return STRING;
  }
}

function numberType(bytes: Buffer, start: number, end: number): Scalar {
  for (let at = start + 1; at < end; at++) if (bytes[at]! < 0x30 || bytes[at]! > 0x39) return FLOAT64;
  if (end - start > 80) return INT256;
  const value = BigInt(bytes.toString('latin1', start, end));
  if (BigInt.asIntN(64, value) === value) return INT64;
  if (BigInt.asUintN(64, value) === value) return UINT64;
  return BigInt.asIntN(256, value) === value ? INT256 : UINT256;
}

function elementType(recording: Recording, array: number): Inferred {
  let type = NOTHING;
  let hasNull = false;
  let hasLongInteger = false;
  for (let node = recording.startOf(array); node < recording.endOf(array); node = recording.endOf(node)) {
    const next = infer(recording, node);
    hasNull ||= next === NOTHING;
    hasLongInteger ||= next === INT64 && recording.tagOf(node) === Tag.numberText;
    const bothNumbers = (type === INT64 && next === FLOAT64) || (type === FLOAT64 && next === INT64);
    type = bothNumbers ? FLOAT64 : unite(type, next);
    if (type === MIXED) return MIXED;
  }
  const losesNull = hasNull && (type.kind === 'array' || type.kind === 'object');
  return losesNull || (hasLongInteger && type === FLOAT64) ? MIXED : type;
}

function unite(left: Inferred, right: Inferred): Inferred {
  if (left === right || right === NOTHING) return left;
  if (left === NOTHING) return right;
  if (left.kind !== 'array' || right.kind !== 'array') return MIXED;
  // The inner arrays may hold nulls, which only a scalar or a mixed element can keep.
  const element = unite(left.element, right.element);
  const hidesNull =
    (left.element === NOTHING || right.element === NOTHING) && (element.kind === 'array' || element.kind === 'object');
  return { kind: 'array', element: hidesNull ? MIXED : element };
}
