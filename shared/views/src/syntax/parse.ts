import { type ClickHouse, type Graph, namesIn, type Settings, type View } from '@viewgate/clickhouse';
import { type Dump, type DumpNode, itemsOf, readDump, section, unreadable } from './dump.ts';
import type { Call, Expression, Join, Query, Relation, Select } from './tree.ts';

const EXPLAIN_SETTINGS: Settings = {
  enable_analyzer: 1,
  // The server runs scalar subqueries as it resolves. Their values do not matter here, but their text does.
  enable_scalar_subquery_optimization: 0,
  max_rows_to_read: 10_000,
  read_overflow_mode: 'break',
};

export function parseView(clickhouse: ClickHouse, view: View, graph: Graph): Promise<Query> {
  const columns = graph.tables.flatMap((table) => table.columns.map(({ name }) => name));
  return parseSelect(clickhouse, view.select, columns);
}

/** `select` is SQL as the server formats it, and `columns` are the names that a `*` in it may stand for. */
export async function parseSelect(
  clickhouse: ClickHouse,
  select: string,
  columns: readonly string[] = [],
): Promise<Query> {
  // The first pass resolves names, and the later ones would optimise.
  const lines = await clickhouse
    .with(EXPLAIN_SETTINGS)
    .rows<{ explain: string }>(`EXPLAIN QUERY TREE passes = 1 ${select}`);
  const dump = readDump(lines.map(({ explain }) => explain).join('\n'), [...namesIn(select), ...columns]);
  return new TreeReader(dump).query(dump.root);
}

const COLUMN = /, column_name: (.*?), result_type: (.*?)(?:, source_id: (\d+))?$/s;
const CONSTANT = /, constant_value: ((?:'(?:[^'\\]|\\.)*'|[^'])*?), constant_value_type: (.*)$/s;
const FUNCTION = /, function_name: (.*?), function_type: (\w+)(?:, nulls_action ?: (\w+))?(?:, result_type: (.*))?$/s;
const TABLE = /, table_name: (.*?)(?:, (?:final|sample_size|sample_offset|temporary_table_name): .*)?$/s;
const BASIC_SECTIONS = /^(PROJECTION( COLUMNS)?|JOIN TREE|(PRE)?WHERE|GROUP BY|HAVING)$/;

class TreeReader {
  private readonly relations = new Map<string | undefined, Relation>();
  private readonly expressions = new Map<string | undefined, Expression>();

  constructor(private readonly dump: Dump) {}

  query(node: DumpNode): Query {
    const relation = this.relation(node);
    if (relation.kind !== 'select' && relation.kind !== 'union') throw unreadable(node);
    return relation;
  }

  private relation(node: DumpNode | undefined): Relation {
    if (!node) throw unreadable(node);
    const relation = this.relations.get(node.id) ?? this.readRelation(node);
    this.relations.set(node.id, relation);
    return relation;
  }

  private readRelation(node: DumpNode): Relation {
    switch (node.label) {
      case 'QUERY':
        return this.select(node);
      case 'UNION':
        return {
          kind: 'union',
          mode: attribute(node, 'union_mode'),
          queries: itemsOf(node, 'QUERIES').map((query) => this.query(query)),
        };
      case 'TABLE':
        return { kind: 'table', name: this.fields(node, TABLE)[0] ?? '' };
      case 'TABLE_FUNCTION':
        return { kind: 'table-function', name: attribute(node, 'table_function_name') };
      case 'ARRAY_JOIN':
        return { kind: 'array-join', left: this.relation(itemsOf(node, 'TABLE EXPRESSION')[0]) };
      case 'JOIN':
        return this.join(node);
      case 'CROSS JOIN':
        return node.children
          .map(({ children }) => this.relation(children[0]))
          .reduce((left, right) => ({ kind: 'join', side: 'CROSS', strictness: 'ALL', left, right, conditions: [] }));
      default:
        throw unreadable(node);
    }
  }

  private select(node: DumpNode): Select {
    const list = (label: string): Expression[] => itemsOf(node, label).map((item) => this.expression(item));
    const headings = section(node, 'PROJECTION COLUMNS')?.children ?? [];
    const outputs = list('PROJECTION').map((expression, at) => {
      // A heading is the name, a space and the type.
      const heading = this.dump.reveal(headings[at]?.text ?? '');
      const end = heading.endsWith(` ${expression.type}`) ? -expression.type.length - 1 : heading.indexOf(' ');
      return { name: heading.slice(0, end), expression };
    });
    return {
      kind: 'select',
      outputs,
      from: this.relation(itemsOf(node, 'JOIN TREE')[0]),
      filters: [...list('PREWHERE'), ...list('WHERE')].flatMap(conjunctsOf),
      groupBy: list('GROUP BY'),
      having: list('HAVING')[0],
      orderBy: itemsOf(node, 'ORDER BY').map((sort) => this.expression(itemsOf(sort, 'EXPRESSION')[0])),
      qualify: list('QUALIFY')[0],
      isDistinct: attribute(node, 'is_distinct') === '1',
      hasLimit: Boolean(section(node, 'LIMIT') ?? section(node, 'OFFSET')),
      hasLimitBy: Boolean(section(node, 'LIMIT BY')),
      hasFill: itemsOf(node, 'ORDER BY').some((sort) => attribute(sort, 'with_fill') === '1'),
      isBasic:
        node.children.every(({ label }) => BASIC_SECTIONS.test(label)) &&
        !['is_distinct', 'group_by_type', 'is_group_by_with_totals'].some((flag) => attribute(node, flag)),
    };
  }

  private join(node: DumpNode): Join {
    const isUsing = section(node, 'JOIN EXPRESSION')?.children[0]?.label === 'LIST';
    const conditions = itemsOf(node, 'JOIN EXPRESSION').flatMap((item) => {
      if (!isUsing) return conjunctsOf(this.expression(item));
      const sides = itemsOf(item, 'EXPRESSION').map((side) => this.expression(side));
      return ordinaryCall('equals', sides, 'UInt8');
    });
    return {
      kind: 'join',
      side: attribute(node, 'kind'),
      strictness: attribute(node, 'strictness'),
      left: this.relation(itemsOf(node, 'LEFT TABLE EXPRESSION')[0]),
      right: this.relation(itemsOf(node, 'RIGHT TABLE EXPRESSION')[0]),
      conditions,
    };
  }

  private expression(node: DumpNode | undefined): Expression {
    if (!node) throw unreadable(node);
    const expression = this.expressions.get(node.id) ?? this.readExpression(node);
    this.expressions.set(node.id, expression);
    return expression;
  }

  private readExpression(node: DumpNode): Expression {
    const list = (label: string): Expression[] => itemsOf(node, label).map((item) => this.expression(item));
    switch (node.label) {
      case 'COLUMN':
        return this.column(node);
      case 'CONSTANT': {
        const [value = '', type = ''] = this.fields(node, CONSTANT);
        // The server folds now() into a number, and keeps what it folded.
        const [folded] = list('EXPRESSION');
        return folded ? { ...folded, type } : { kind: 'constant', sql: literalOf(value), type };
      }
      case 'FUNCTION': {
        const [name = '', role, nulls, type = ''] = this.fields(node, FUNCTION);
        const call = { ...ordinaryCall(name, list('ARGUMENTS'), type), role: role as Call['role'] };
        return { ...call, parameters: list('PARAMETERS'), suffix: nulls?.replace('_', ' ') };
      }
      case 'LAMBDA': {
        const parameters = itemsOf(node, 'ARGUMENTS').map(
          (item) => this.fields(item, /, (?:column_)?name: (.*?), (?:result_)?type: /s)[0] ?? '',
        );
        return { kind: 'lambda', parameters, body: this.expression(itemsOf(node, 'EXPRESSION')[0]), type: '' };
      }
      default:
        return { kind: 'subquery', relation: this.relation(node), type: '' };
    }
  }

  private column(node: DumpNode): Expression {
    const [name = '', type = '', sourceId = ''] = this.fields(node, COLUMN);
    const source = this.dump.byId.get(sourceId);
    const column = { kind: 'column', name, type, definitions: [] } as const;
    if (source?.label === 'ARRAY_JOIN') {
      const joined = itemsOf(source, 'JOIN EXPRESSIONS').find((item) => this.fields(item, COLUMN)[0] === name);
      const arrays = joined ? itemsOf(joined, 'EXPRESSION').map((array) => this.expression(array)) : [];
      return { ...column, definitions: [ordinaryCall('arrayJoin', arrays, type)] };
    }
    if (source?.label === 'QUERY' || source?.label === 'UNION') {
      const query = this.query(source);
      return { ...column, definitions: definitionsOf(query, name) };
    }
    const table = source?.label === 'TABLE' ? this.relation(source) : undefined;
    return table?.kind === 'table' ? { ...column, table } : column;
  }

  private fields(node: DumpNode, pattern: RegExp): (string | undefined)[] {
    const match = pattern.exec(node.text);
    if (!match) throw unreadable(node);
    return match.slice(1).map((field) => field && this.dump.reveal(field));
  }
}

function attribute(node: DumpNode, name: string): string {
  return new RegExp(`, ${name}: (\\w+)`).exec(node.text)?.[1] ?? '';
}

/** The branches of a union are matched by position, and the first gives the names. */
export function definitionsOf(query: Query, name: string): Expression[] {
  const branches = branchesOf(query);
  const at = branches[0]?.outputs.findIndex((output) => output.name === name) ?? -1;
  return branches.flatMap((branch) => branch.outputs[at]?.expression ?? []);
}

export function branchesOf(query: Query): Select[] {
  return query.kind === 'select' ? [query] : query.queries.flatMap(branchesOf);
}

export function ordinaryCall(name: string, operands: readonly Expression[], type: string): Call {
  return { kind: 'call', name, role: 'ordinary', parameters: [], arguments: operands, type };
}

function conjunctsOf(condition: Expression): Expression[] {
  return condition.kind === 'call' && condition.name === 'and' ? condition.arguments.flatMap(conjunctsOf) : [condition];
}

/** The server prints `[1, 2.]` as `Array_[UInt64_1, Float64_2]`. */
function literalOf(value: string): string {
  return value.replace(/'(?:[^'\\]|\\.)*'|([A-Z][A-Za-z\d]*)_([\w.+-]*)/gs, (text, tag?: string, rest = '') => {
    if (tag === undefined) return text;
    if (tag === 'Bool') return String(rest === '1');
    return tag === 'Float64' && /^-?\d+$/.test(rest) ? `${rest}.` : rest;
  });
}
