import {
  blaming,
  type ClickHouse,
  findLagging,
  type Graph,
  pathsBelow,
  ServerError,
  type Settings,
  type Table,
  type View,
} from '@viewgate/clickhouse';
import { Fault, suggest } from '@viewgate/core';
import { insertSettings, Pipeline } from '@viewgate/delivery';
import { Flow } from './flow.ts';
import { type AuditedStream, type Hop, nowInSeconds, type Outcome, unjudged, type Window } from './hop.ts';
import { auditRecords } from './kafka-hop.ts';
import { LetterBook } from './letter-book.ts';
import { Scratch } from './scratch.ts';
import { lettersAt, mergeHops, type Post, postsOf } from './shards.ts';
import { type StreamGraphs, Survey, sourceOf } from './survey.ts';
import { mergingOf } from './tables.ts';
import { type Inquiry, TargetAudit } from './view-hop.ts';

export interface AuditOptions {
  /** In milliseconds since the epoch. By default `audit.window` before the end. */
  readonly since?: number;
  readonly until?: number;
  /** Picks hops by their `view`. */
  readonly only?: (view: string) => boolean;
  /** Hops that have not begun by this time are not judged. */
  readonly deadline?: number;
  readonly signal?: AbortSignal;
}

/** TOO_MANY_ROWS, TIMEOUT_EXCEEDED, TOO_SLOW and MEMORY_LIMIT_EXCEEDED. */
const LIMIT_CODES = [158, 159, 160, 241];
/** Starts the names of the views that a backfill or swap works with. */
const WORK_PREFIX = '_viewgate_';
const SHORTEST_WINDOW_SECONDS = 600;

type Outcomes = ReadonlyMap<string, Outcome>;

/** Every hop of one stream, each after those that feed it. `streams` are all of the config's, since they may share tables. */
export async function audit(
  context: AuditedStream,
  streams: readonly AuditedStream[],
  options: AuditOptions = {},
): Promise<Hop[]> {
  const posts = await postsOf(context.cluster, options.signal);
  const byShard = [];
  for (const post of posts)
    byShard.push({ post, hops: await auditShard(context, streams, options, post, posts).catch(blaming(post.shard)) });
  return mergeHops(byShard);
}

/** Views are audited where they run. The hop from Kafka is the first shard's job, and looks for rows on all. */
async function auditShard(
  context: AuditedStream,
  streams: readonly AuditedStream[],
  options: AuditOptions,
  post: Post,
  posts: readonly Post[],
): Promise<Hop[]> {
  const { stream, config } = context;
  const { only = () => true, signal } = options;
  const until = options.until === undefined ? undefined : Math.ceil(options.until / 1000);
  const window = {
    since: Math.floor((options.since ?? (options.until ?? Date.now()) - config.audit.window) / 1000),
    until,
  };

  const plain = post.clickhouse.with({}, signal);
  const survey = await Survey.take(context, streams, plain);
  const { graphs } = survey.streams[0] as StreamGraphs;
  const related = survey.streams.map((each) => each.context);
  const databases = [...new Set(graphs.flatMap(({ tables }) => tables.map(({ database }) => database)))];
  const damaged = new Set<string>();
  const inquiry: Inquiry = {
    stream,
    survey,
    damaged,
    flow: new Flow(
      related.map((each) => new LetterBook(each)),
      plain,
      databases,
      signal,
    ),
    // Pipelines of its own, so that the audit shares no decoder with a gateway and reports none of its events.
    pipelines: related.map((each) => new Pipeline(config, { ...each.stream, dedupe: undefined }, plain, () => {})),
    ownOf: (letters) => lettersAt(post, posts, letters),
  };
  const settings = settingsOf(context, graphs);
  const clickhouse = plain.with(settings);
  const others = posts.filter((other) => other !== post).map((other) => other.clickhouse.with(settings, signal));
  const tables = graphs.flatMap((graph) => graph.tables);

  const hops: Hop[] = [];
  const add = (outcome: Outcome, kind: Hop['kind'], view: string, source: string, target: string): void => {
    if (outcome.findings.some((finding) => finding.kind === 'missing' || finding.kind === 'different'))
      damaged.add(target);
    if (only(view))
      hops.push({ view, ok: outcome.findings.length === 0, stream: stream.name, kind, source, target, ...outcome });
  };
  const judge = (
    names: readonly string[],
    servers: readonly ClickHouse[],
    work: (scratch: Scratch, window: Window) => Promise<Outcomes>,
  ): Promise<Outcomes> =>
    Date.now() > (options.deadline ?? Number.POSITIVE_INFINITY)
      ? Promise.resolve(allUnjudged(names, 'The audit ran out of time.'))
      : unlessLagging(servers, tables, () => withinLimits(clickhouse, names, window, work));

  const roots = graphs.map(({ root }) => root.name);
  if (roots.some(only) && post === posts[0]) {
    const outcomes = await judge(roots, [plain, ...others], (scratch, part) =>
      auditRecords(context, inquiry, scratch, others, part, signal),
    );
    const topics = stream.topic?.join(', ') ?? String(stream.topic_pattern);
    for (const [table, outcome] of outcomes) add(outcome, 'kafka', table, topics, table);
  }

  const views = inFeedingOrder(graphs);
  const byTarget = new Map<string, Outcomes>();
  for (const { view, source } of views.filter((each) => only(each.view.name))) {
    const { target } = view;
    const outcomes =
      byTarget.get(target.name) ??
      (await judge(survey.viewsInto(target), [plain], (scratch, part) => auditTarget(inquiry, scratch, target, part)));
    byTarget.set(target.name, outcomes);
    add(outcomes.get(view.name) as Outcome, 'view', view.name, source.name, target.name);
  }

  const names = views.map(({ view }) => view.name);
  for (const [name, { min_pass }] of Object.entries(stream.views)) {
    if (min_pass === undefined || names.includes(name)) continue;
    const message = `The config sets min_pass for ${name}, which is not a view below this stream's tables${suggest(name, names)}`;
    const fix = `Create the view, or correct streams.${stream.name}.views.`;
    add({ findings: [{ kind: 'view-unknown', message, fix }], judged: true, reasons: [] }, 'view', name, '', '');
  }
  return hops;
}

async function auditTarget(inquiry: Inquiry, scratch: Scratch, target: Table, window: Window): Promise<Outcomes> {
  const names = inquiry.survey.viewsInto(target);
  const feeders = await Promise.all(names.map((name) => inquiry.survey.feeder(name)));
  const empty = [target, ...feeders.map(({ source }) => source)].find((table) => mergingOf(table) === 'discards');
  if (empty) return allUnjudged(names, `${empty.name} is a Null table, which stores no rows.`);
  const cut = feeders.find(({ perBlock }) => perBlock);
  if (cut)
    return allUnjudged(names, `${cut.view.name} has ${cut.perBlock}, so its result depends on where each block ended.`);
  const outcomes = await new TargetAudit(inquiry, scratch, target, feeders, window).run();
  if ([...outcomes.values()].every(({ findings }) => findings.length === 0)) return outcomes;
  const { letters } = await inquiry.flow.mark();
  const rebuilt = names.find((name) => letters.some((each) => each.rebuilt?.includes(name)));
  return rebuilt ? allUnjudged(names, `A backfill or swap of ${rebuilt} is under way.`) : outcomes;
}

function allUnjudged(names: readonly string[], reason: string): Outcomes {
  return new Map(names.map((name) => [name, unjudged(reason)]));
}

/** Rows that a replica has yet to fetch look just like rows that are lost. */
async function unlessLagging(
  servers: readonly ClickHouse[],
  tables: readonly Table[],
  work: () => Promise<Outcomes>,
): Promise<Outcomes> {
  const lagging = async (): Promise<string | undefined> =>
    (await Promise.all(servers.map((server) => findLagging(server, tables)))).find(Boolean);
  const before = await lagging();
  const outcomes = await work();
  const table = before ?? (await lagging());
  if (!table) return outcomes;
  const isDoubtful = ({ findings }: Outcome): boolean =>
    findings.length > 0 && findings.every(({ kind }) => ['missing', 'surplus', 'different'].includes(kind));
  const excused = unjudged(`The two sides differ, but the replica that was read is behind on ${table}.`);
  return new Map(Array.from(outcomes, ([name, outcome]) => [name, isDoubtful(outcome) ? excused : outcome]));
}

/** Work that passes a limit is tried again on the newest eighth of its window. */
async function withinLimits(
  clickhouse: ClickHouse,
  names: readonly string[],
  window: Window,
  work: (scratch: Scratch, window: Window) => Promise<Outcomes>,
): Promise<Outcomes> {
  const end = window.until ?? nowInSeconds();
  for (let span = end - window.since; ; span = Math.max(SHORTEST_WINDOW_SECONDS, Math.floor(span / 8))) {
    try {
      const outcomes = await Scratch.use(clickhouse, (scratch) => work(scratch, { ...window, since: end - span }));
      if (end - span === window.since) return outcomes;
      const reason = 'Only the newest part of the window fits the limits under `audit` in the config.';
      return new Map(
        Array.from(outcomes, ([name, outcome]) => [name, { ...outcome, reasons: [...outcome.reasons, reason] }]),
      );
    } catch (error) {
      const isOfThisHop = error instanceof ServerError || (error instanceof Fault && error.kind === 'setup');
      if (!isOfThisHop) throw error;
      const isLimit = error instanceof ServerError && LIMIT_CODES.includes(error.serverCode);
      if (isLimit && span > SHORTEST_WINDOW_SECONDS) continue;
      return allUnjudged(
        names,
        `${isLimit ? 'It does not fit the limits under `audit` in the config' : 'It could not be read'}: ${error.message}`,
      );
    }
  }
}

/** A view comes after every view that writes to its source. */
function inFeedingOrder(graphs: readonly Graph[]): { view: View; source: Table }[] {
  const deepest = new Map<string, { view: View; source: Table; depth: number }>();
  for (const graph of graphs) {
    for (const path of pathsBelow(graph).filter((views) => !views.some(({ table }) => table.startsWith(WORK_PREFIX)))) {
      const view = path.at(-1) as View;
      const depth = Math.max(path.length, deepest.get(view.name)?.depth ?? 0);
      deepest.set(view.name, { view, source: sourceOf(graph, view), depth });
    }
  }
  return [...deepest.values()].sort((a, b) => a.depth - b.depth);
}

/** The stream's own settings, under which its views ran, and then the limits. */
function settingsOf({ stream, config }: AuditedStream, [graph]: readonly Graph[]): Settings {
  return {
    ...insertSettings(stream, graph as Graph),
    log_comment: 'viewgate audit',
    max_threads: config.audit.threads,
    max_rows_to_read: config.audit.max_rows,
    max_execution_time: config.audit.max_time / 1000,
    max_memory_usage: config.audit.max_memory,
    empty_result_for_aggregation_by_empty_set: 1,
    allow_suspicious_low_cardinality_types: 1,
    use_query_cache: 0,
    final: 0,
  };
}
