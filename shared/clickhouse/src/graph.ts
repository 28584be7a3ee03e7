import type { ColumnSpec } from '@viewgate/core';
import type { TableName } from './sql.ts';

/** Starts the name of each table and view that a backfill or a swap makes for its own use. */
export const WORK_PREFIX = '_viewgate_';

interface Definition extends TableName {
  /** `db.name`. */
  readonly name: string;
  readonly uuid: string;
  readonly createQuery: string;
}

export interface Table extends Definition {
  /** What its rows and tokens belong to: the path in Keeper, which replicas share, or else the UUID. */
  readonly identity: string;
  readonly engine: string;
  /** The engine with its keys, TTL and settings. */
  readonly engineFull: string;
  readonly partitionKey: string;
  readonly sortingKey: string;
  readonly columns: readonly ColumnSpec[];
}

export interface View extends Definition {
  /** What an insert runs, which is only the first branch of a UNION. */
  readonly select: string;
  /** From the UNION on, if there is one. */
  readonly unrunBranches: string;
  readonly source: TableName;
  readonly target: Table;
  /** The views that its output sets off. */
  readonly children: readonly View[];
  /** When it was created or last altered, in seconds since the epoch. */
  readonly modifiedAt: number;
}

/** The views from a table down to one view. In a diamond, several paths end at the same view. */
export type ViewPath = readonly View[];

export interface Server {
  readonly version: string;
  readonly timezone: string;
  /** In seconds since the epoch. */
  readonly startedAt: number;
  readonly maxThreads: number;
  /** Whether Date32 and DateTime64 reach from the year 0 to 9999, and not just from 1900 to 2299. */
  readonly wideDates: boolean;
  /** Which of the settings that viewgate pins this version has. */
  readonly settings: readonly string[];
  /** The deduplication settings of tables that name none. */
  readonly tableDefaults: Readonly<Record<string, string>>;
}

/** Everything that one insert into `root` writes. */
export interface Graph {
  readonly server: Server;
  readonly root: Table;
  /** The views that read the root. */
  readonly children: readonly View[];
  /** Each once, the root first. */
  readonly tables: readonly Table[];
  readonly views: readonly View[];
  /** For a Distributed root, the config that writes its shards directly. */
  readonly directConfig?: string;
}

export function childrenOf(graph: Graph, path: ViewPath): readonly View[] {
  return (path.at(-1) ?? graph).children;
}

/** Every path that extends `path`, parents first. */
export function pathsBelow(graph: Graph, path: ViewPath = []): ViewPath[] {
  return childrenOf(graph, path).flatMap((view) => [[...path, view], ...pathsBelow(graph, [...path, view])]);
}

export function namesOf(path: ViewPath): string[] {
  return path.map((view) => view.name);
}

export function findPath(graph: Graph, names: readonly string[]): ViewPath | undefined {
  const path: View[] = [];
  for (const name of names) {
    const view = childrenOf(graph, path).find((child) => child.name === name);
    if (!view) return undefined;
    path.push(view);
  }
  return path;
}

export function startsWith(path: ViewPath, prefix: ViewPath): boolean {
  return prefix.every((view, depth) => path[depth] === view);
}

/** A table's columns, constraints and indexes, which decide what rows it refuses; its settings do not. */
export function rulesOf({ createQuery, engineFull }: Table): string {
  return createQuery.replace(engineFull, '');
}

/** Whether the same rows would throw in both. */
export function behavesAlike(a: Graph, b: Graph): boolean {
  const gist = ({ views, tables }: Graph): string =>
    JSON.stringify([views.map(({ name, select }) => [name, select]), tables.map(rulesOf)]);
  return a === b || gist(a) === gist(b);
}

/** Before 26.12 a part takes two places in the window, an ALTER changes a view's key, and views always run in parallel. */
export function isBefore26_12({ version }: Server): boolean {
  return version.localeCompare('26.12', 'en', { numeric: true }) < 0;
}
