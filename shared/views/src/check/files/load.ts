import { randomUUID } from 'node:crypto';
import {
  type ClickHouse,
  namesIn,
  quoteString,
  quoteTable,
  ServerError,
  type Settings,
  type TableName,
  tokenize,
} from '@viewgate/clickhouse';
import type { Finding } from '@viewgate/core';
import { type Place, type SqlFile, type Statement, splitStatements } from '../../syntax/split.ts';
import { advice, listed } from '../finding.ts';
import { outsideCallIn, relocateReads } from './confine.ts';
import { type Ddl, type Relocate, readDdl } from './ddl.ts';
import type { Scratch } from './scratch.ts';

interface Step extends Ddl, Place {
  readonly settings: Settings;
}

/** A statement may hold a password, which the server hides only where it knows it for one. */
const QUIET: Settings = { log_queries: 0 };
const KEPT_SET =
  /\b((?:allow_(?:suspicious|experimental|deprecated)_|enable_\w+_(?:type|index)|flatten_nested)\w*) = (\w+)/g;

const nameOf = ({ database, table }: TableName): string => `${database}.${table}`;

/** Loads the DDL of files into scratch databases. */
export class Loader {
  readonly findings: Finding[] = [];
  /** Where each table or view was last defined, by its scratch name. */
  readonly places = new Map<string, Place>();
  /** The engines as written where another stands in, by the UUID of the table or of the view that owns it. */
  readonly engines = new Map<string, string>();
  private readonly outside = new Set<string>();
  private tableFunctions = new Set<string>();

  constructor(
    private readonly clickhouse: ClickHouse,
    private readonly scratch: Scratch,
    private readonly signal?: AbortSignal,
  ) {}

  async load(files: readonly SqlFile[], database: string): Promise<void> {
    const functions = await this.clickhouse.rows<{ id: string }>(
      'SELECT lower(name) AS id FROM system.table_functions',
    );
    this.tableFunctions = new Set(functions.map(({ id }) => id));
    const steps: Step[] = [];
    for (const file of files) steps.push(...(await this.readFile(file, database)));
    await this.scratch.createNamed();

    for (let left = await this.runInAnyOrder(steps); left.size > 0; ) {
      const [[step, error] = [], ...rest] = left;
      if (!step) break;
      left = (await this.giveUp(step, error)) ? await this.runInAnyOrder(rest.map(([other]) => other)) : new Map(rest);
    }
  }

  private async readFile(file: SqlFile, firstDatabase: string): Promise<Step[]> {
    const steps: Step[] = [];
    const skipped: Statement[] = [];
    const allowed: Record<string, string> = {};
    let current = firstDatabase;
    const relocate: Relocate = ({ database = current, table }) => ({ database: this.scratch.nameFor(database), table });

    for (const statement of splitStatements(file)) {
      this.signal?.throwIfAborted();
      const sql = await this.format(statement);
      if (sql === undefined || sql.startsWith('CREATE DATABASE ')) continue;
      if (sql.startsWith('USE ')) current = tokenize(sql).at(-1)?.text ?? current;
      else if (sql.startsWith('SET '))
        for (const [, name = '', value = ''] of sql.matchAll(KEPT_SET)) allowed[name] = value;
      else {
        const ddl = readDdl(sql, relocate);
        if (ddl.kind === 'outside') this.outside.add(ddl.name.table);
        const confined = ddl.kind === 'ddl' ? await this.confine(ddl, statement, relocate) : undefined;
        if (ddl.kind !== 'ddl') skipped.push(statement);
        const settings = { ...allowed, database: this.scratch.nameFor(current) };
        if (confined) steps.push({ ...confined, file: statement.file, line: statement.line, settings });
      }
    }
    if (skipped[0]) {
      const lines = listed(skipped.map(({ line }) => String(line)));
      const message = `Not run: line ${lines}. Only the DDL of tables, dictionaries and views that an insert sets off is loaded.`;
      this.add('skipped', 'info', file.path, skipped[0], message, 'Nothing, unless the views depend on it.');
    }
    return steps;
  }

  private async format(statement: Statement): Promise<string | undefined> {
    const refuse = (message: string, line = statement.line): undefined => {
      this.add('invalid-ddl', 'error', statement.file, { ...statement, line }, message, 'Mend the statement.');
    };
    if (statement.isUnclosed) return refuse('A quote or a comment in this statement is never closed.');
    // Its rows are no SQL, and may be many.
    if (/^INSERT\s/i.test(statement.text)) return 'INSERT';
    try {
      const query = `SELECT formatQuerySingleLine(${quoteString(statement.text)}) AS sql`;
      return (await this.clickhouse.with(QUIET).rows<{ sql: string }>(query))[0]?.sql;
    } catch (error) {
      if (!isRefusal(error) || error.serverName === 'AUTHENTICATION_FAILED') throw error;
      // The server's own words quote the statement, and with it perhaps a password.
      const position = Number(/failed at position (\d+)/.exec(error.message)?.[1] ?? 0);
      const line =
        statement.line +
        Buffer.from(statement.text)
          .subarray(0, position)
          .filter((byte) => byte === 0x0a).length;
      const near = /failed at position \d+ \((\w{1,40}|[^\w'])\)/.exec(error.message)?.[1];
      return refuse(
        `ClickHouse cannot parse this statement${near ? `, near "${near}"` : ''} (${error.serverName}).`,
        line,
      );
    }
  }

  private async confine(ddl: Ddl, place: Place, relocate: Relocate): Promise<Ddl | undefined> {
    const object = ddl.names.map(nameOf)[0] ?? place.file;
    try {
      // The FORMAT that the client appends is taken for a part of the statement.
      const lines = await this.clickhouse
        .with({ ...QUIET, default_format: 'JSONEachRow' })
        .rows<{ explain: string }>(`EXPLAIN AST ${ddl.sql}`);
      const ast = lines.map(({ explain }) => explain).join('\n');
      const call = outsideCallIn(ast, this.tableFunctions);
      if (!call) return { ...ddl, sql: relocateReads(ddl.sql, ast, relocate) };
      for (const { table } of ddl.names) this.outside.add(table);
      const message = `It was not loaded, because ${call}() could reach outside the files.`;
      this.add('unchecked', 'warning', object, place, message, 'Check it on its server, with `viewgate check`.');
    } catch (error) {
      if (!isRefusal(error)) throw error;
      this.add('invalid-ddl', 'error', object, place, `ClickHouse refuses it: ${error.message}`, 'Mend the statement.');
    }
    return undefined;
  }

  /** What fails is tried again after the others, but one object's statements keep their order. Returns what is left. */
  private async runInAnyOrder(steps: readonly Step[]): Promise<Map<Step, ServerError | undefined>> {
    const left = new Map<Step, ServerError | undefined>();
    for (const step of steps) {
      const isBehind = [...left.keys()].some(
        (earlier) =>
          (earlier.verb === 'CREATE' || step.verb !== 'CREATE') &&
          earlier.names.some((name) => step.names.map(nameOf).includes(nameOf(name))),
      );
      const error = isBehind ? undefined : await this.run(step);
      if (isBehind || error) left.set(step, error);
    }
    return left.size > 0 && left.size < steps.length ? this.runInAnyOrder([...left.keys()]) : left;
  }

  /** Reports a statement that fails. Returns whether the others are worth another try. */
  private async giveUp(step: Step, error: ServerError | undefined): Promise<boolean> {
    const failure = error ?? (await this.run(step));
    if (!failure) return true;
    const object = step.names.map(nameOf)[0] ?? step.file;
    const isMissing = failure.serverName === 'UNKNOWN_TABLE';
    if (isMissing && [...namesIn(step.sql)].some((name) => this.outside.has(name))) {
      for (const { table } of step.names) this.outside.add(table);
      this.add('skipped', 'info', object, step, 'It depends on a table that was not loaded.', 'Nothing.');
      return false;
    }
    const fix = isMissing ? 'Also name the file that creates that table.' : 'Mend the statement.';
    this.add('invalid-ddl', 'error', object, step, `ClickHouse refuses it: ${failure.message}`, fix);
    const isMisfit = ['THERE_IS_NO_COLUMN', 'CANNOT_CONVERT_TYPE'].includes(failure.serverName);
    return isMisfit && (await this.force(step));
  }

  /** Makes a view that does not fit its target while the target is away, so that the rules can say how to mend it. */
  private async force(step: Step): Promise<boolean> {
    if (!step.target) return false;
    const [home, away] = [step.target, { ...step.target, table: randomUUID() }].map(quoteTable);
    const clickhouse = this.clickhouse.with({ check_table_dependencies: 0 });
    await clickhouse.command(`RENAME TABLE ${home} TO ${away}`);
    const error = await this.run(step, { allow_materialized_view_with_bad_select: 1 });
    await clickhouse.command(`RENAME TABLE ${away} TO ${home}`);
    return !error;
  }

  private async run(step: Step, settings: Settings = {}): Promise<ServerError | undefined> {
    this.signal?.throwIfAborted();
    try {
      await this.clickhouse.with({ ...step.settings, ...settings }).command(step.sql);
    } catch (error) {
      if (isRefusal(error)) return error;
      throw error;
    }
    const isDefinition = step.verb === 'CREATE' || step.sql.includes('(MODIFY QUERY ');
    for (const name of step.names.map(nameOf)) if (isDefinition || !this.places.has(name)) this.places.set(name, step);
    const engine = step.engine ?? (step.like && this.engines.get(await this.uuidOf(step.like)));
    if (engine && step.names[0]) this.engines.set(await this.uuidOf(step.names[0]), engine);
    return undefined;
  }

  private async uuidOf(name: TableName): Promise<string> {
    const [row] = await this.clickhouse.rows<{ id: string }>(
      `SELECT toString(uuid) AS id FROM system.tables WHERE database = ${quoteString(name.database)} AND name = ${quoteString(name.table)}`,
    );
    return row?.id ?? '';
  }

  private add(
    rule: string,
    severity: Finding['severity'],
    object: string,
    place: Place,
    message: string,
    fix: string,
  ): void {
    this.findings.push({ rule, severity, object, message, ...advice(fix), file: place.file, line: place.line });
  }
}

function isRefusal(error: unknown): error is ServerError {
  return error instanceof ServerError && error.kind !== 'passing';
}
