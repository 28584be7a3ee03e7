import type { Fields } from '../values/fields.ts';
import { Zone } from '../values/zones.ts';
import { Ipv4Column, Ipv6Column, UuidColumn } from './addresses.ts';
import { ArrayColumn, MapColumn } from './array.ts';
import { BoolColumn, EnumColumn } from './choices.ts';
import { type Column, Problem } from './column.ts';
import { DictionaryColumn } from './dictionary.ts';
import { DEFAULT_JSON_LIMITS } from './dynamic.ts';
import { DecimalColumn, FloatColumn, IntegerColumn } from './numbers.ts';
import { Converter } from './recorded.ts';
import { DynamicColumn, JsonColumn, type SemistructuredOptions } from './semistructured.ts';
import { StringColumn } from './strings.ts';
import { ClockColumn, DateColumn, DateTimeColumn, type TimeOptions } from './times.ts';
import { TupleColumn } from './tuple.ts';
import { parseTypeName, type TypeName, UnfillableType } from './type-name.ts';
import { VariantColumn } from './variant.ts';

export interface ColumnContext {
  readonly problem: Problem;
  readonly serverTimezone: string;
  readonly wideDates?: boolean;
  /** The scale of a bare number in a time column, if the config gives it. */
  readonly unit: number | undefined;
  readonly nesting: number;
  /** Is shown the members of each named tuple, to count the unknown ones. */
  watch(fields: Fields): void;
}

const ALIASES: ReadonlyMap<string, string> = new Map([
  ['Point', 'Tuple(Float64, Float64)'],
  ['Ring', 'Array(Point)'],
  ['LineString', 'Array(Point)'],
  ['MultiPoint', 'Array(Point)'],
  ['MultiLineString', 'Array(LineString)'],
  ['Polygon', 'Array(Ring)'],
  ['MultiPolygon', 'Array(Polygon)'],
  ['Geometry', 'Variant(LineString, MultiLineString, MultiPolygon, Point, Polygon, Ring)'],
]);
const FLOAT_WIDTHS: ReadonlyMap<string, number> = new Map([
  ['BFloat16', 2],
  ['Float32', 4],
  ['Float64', 8],
]);
const zones = new Map<string, Zone>();

/** Throws an `UnfillableType`. */
export function createColumn(type: string, context: ColumnContext): Column {
  return build(parseTypeName(type), context);
}

export function zoneNamed(name: string): Zone {
  try {
    return zones.get(name) ?? zones.set(name, new Zone(name)).get(name)!;
  } catch {
    throw new UnfillableType(`Node.js does not know the time zone ${name}`);
  }
}

function build(type: TypeName, context: ColumnContext): Column {
  const { name } = type;
  const { problem } = context;
  const inner = (index: number): Column => build(argument(type, index), context);
  const integer = /^(U?)Int(8|16|32|64|128|256)$/.exec(name);
  if (integer) return new IntegerColumn(name, problem, Number(integer[2]), integer[1] === '');
  if (FLOAT_WIDTHS.has(name)) return new FloatColumn(name, problem, FLOAT_WIDTHS.get(name)!);
  if (ALIASES.has(name)) return createColumn(ALIASES.get(name)!, context);
  switch (name) {
    case 'String':
      return new StringColumn(problem);
    case 'FixedString':
      return new StringColumn(problem, numberArgument(type, 0, 1, 0xff_ffff));
    case 'Bool':
      return new BoolColumn(problem);
    case 'Decimal':
      return new DecimalColumn(problem, numberArgument(type, 0, 1, 76), numberArgument(type, 1, 0, 76));
    case 'Date':
    case 'Date32':
      return new DateColumn(timeOptions(context), name === 'Date32');
    case 'DateTime':
    case 'DateTime64':
    case 'Time':
    case 'Time64':
      return buildTime(type, context);
    case 'Enum8':
    case 'Enum16':
      argument(type, 0);
      return new EnumColumn(
        problem,
        name === 'Enum8' ? 1 : 2,
        new Map(type.args.map((arg) => [arg.name, Number(arg.value)])),
      );
    case 'UUID':
      return new UuidColumn(problem);
    case 'IPv4':
      return new Ipv4Column(problem);
    case 'IPv6':
      return new Ipv6Column(problem);
    case 'Nullable':
      return inner(0).makeNullable();
    case 'LowCardinality':
      return withDictionary(inner(0), problem);
    case 'SimpleAggregateFunction':
      return inner(1);
    case 'Array':
      return new ArrayColumn(problem, inner(0));
    case 'Map':
      return new MapColumn(problem, inner(0), inner(1));
    case 'Tuple':
      return buildTuple(type, context);
    case 'Nested':
      return new ArrayColumn(problem, buildTuple(type, context));
    case 'Variant':
      return new VariantColumn(
        problem,
        type.args.map((arg) => converter(arg, context)),
      );
    case 'Dynamic':
      return new DynamicColumn(semistructuredOptions(context));
    case 'JSON':
      return buildJson(type, context);
    default:
      throw new UnfillableType(`no message holds a value of type ${name}`);
  }
}

function argument(type: TypeName, index: number): TypeName {
  const found = type.args[index];
  if (found === undefined) throw new UnfillableType(`${type.name} lacks an argument`);
  return found;
}

function numberArgument(type: TypeName, index: number, least: number, greatest: number): number {
  const value = Number(argument(type, index).name);
  if (Number.isInteger(value) && value >= least && value <= greatest) return value;
  throw new UnfillableType(`${type.name} needs a number from ${least} to ${greatest}`);
}

/** Other types are sent plain, and the server makes the dictionary. */
function withDictionary(plain: Column, problem: Problem): Column {
  if (plain.wireType === 'String') return new DictionaryColumn(problem);
  return plain.wireType === 'Nullable(String)' ? new DictionaryColumn(problem).makeNullable() : plain;
}

function timeOptions(
  { problem, unit, serverTimezone, wideDates = false }: ColumnContext,
  zone = serverTimezone,
): TimeOptions {
  return { problem, unit, wideDates, zone: zoneNamed(zone) };
}

function buildTime(type: TypeName, context: ColumnContext): Column {
  const scale = type.name.endsWith('64') ? numberArgument(type, 0, 0, 9) : undefined;
  const zone = type.args[scale === undefined ? 0 : 1]?.name;
  const options = timeOptions(context, zone);
  // The zone is no part of the value, and the server takes the same type in another zone as it is.
  const wireType = scale === undefined ? type.name : `${type.name}(${scale})`;
  return type.name.startsWith('Date')
    ? new DateTimeColumn(wireType, options, scale)
    : new ClockColumn(wireType, options, scale);
}

function buildTuple({ args }: TypeName, context: ColumnContext): Column {
  const named = args.length > 0 && args.every((arg) => arg.labels.length === 1);
  const parts = args.map((arg) => build(arg, context));
  const tuple = new TupleColumn(context.problem, parts, named ? args.map((arg) => arg.labels[0]!.text) : undefined);
  if (tuple.fields) context.watch(tuple.fields);
  return tuple;
}

function converter(type: TypeName, context: ColumnContext): Converter {
  const problem = new Problem();
  return new Converter(build(type, { ...context, problem, watch: () => {} }), problem);
}

function semistructuredOptions(context: ColumnContext): SemistructuredOptions {
  return { ...context, converterFor: (type) => converter(parseTypeName(type), context) };
}

function buildJson({ args }: TypeName, context: ColumnContext): Column {
  const setting = (name: string): number | undefined => {
    const value = args.find((arg) => arg.name === name)?.value;
    return value === undefined ? undefined : Number(value);
  };
  const declared = new Map<string, Converter | 'skip'>();
  const patterns = args.filter(({ labels }) => labels[1]?.text === 'REGEXP').map(({ name }) => skipPattern(name));
  for (const arg of args.filter(({ labels }) => labels.length === 1)) {
    const { text, quoted } = arg.labels[0]!;
    if (text === 'SKIP' && !quoted) declared.set(arg.name, 'skip');
    else declared.set(text, converter(arg, context));
  }
  const limits = {
    paths: setting('max_dynamic_paths') ?? DEFAULT_JSON_LIMITS.paths,
    types: setting('max_dynamic_types') ?? DEFAULT_JSON_LIMITS.types,
  };
  return new JsonColumn(
    semistructuredOptions(context),
    limits,
    (path) => declared.get(path) ?? (patterns.some((pattern) => pattern.test(path)) ? 'skip' : undefined),
  );
}

/** The server applies these only to JSON that it parses as text. */
function skipPattern(source: string): RegExp {
  try {
    return source.startsWith('(?i)') ? new RegExp(source.slice(4), 'i') : new RegExp(source);
  } catch {
    throw new UnfillableType(`JavaScript cannot read the pattern ${source}`);
  }
}
