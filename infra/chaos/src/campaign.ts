import { setMaxListeners } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { account, type Expectation } from './checker.ts';
import { Dice } from './dice.ts';
import { gatherEvidence } from './evidence.ts';
import { FAULTS, type FaultKind, GATEWAYS } from './faults.ts';
import { Operator } from './operator.ts';
import { creationOf, DROPPED, mendOf, VIEWS } from './pipeline.ts';
import type { Rig } from './rig.ts';
import { Traffic } from './traffic.ts';
import { insist, PATIENCE_MS, rest } from './waiting.ts';

export interface Verdict {
  /** How many struck, by kind. */
  readonly faults: Readonly<Record<string, number>>;
  readonly records: number;
  /** What viewgate got done while the faults went on. */
  readonly during: Readonly<Record<string, number>>;
  /** Empty if the promise held. */
  readonly problems: readonly string[];
}

/** The storm ends at the first of these that is reached. */
export interface Length {
  readonly ms?: number;
  readonly faults?: number;
}

export const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);

/** A storm that is this slow has met a hang. */
const MOST_MS_A_FAULT = 5_000;
const DRAWS_A_GUST = 5;
const LONGEST_LULL_MS = 5_000;
const DECK = FAULTS.flatMap((kind) => Array<FaultKind>(kind.weight).fill(kind));

/** A storm of faults under load, a calm in which viewgate must recover by itself, and two counts. */
export class Campaign {
  /** What the tables and letters should hold now. */
  private expectation: Expectation = { records: [], version: 0, isMended: false };
  private readonly faults: Record<string, number> = {};
  private readonly calm = new AbortController();
  private during: Verdict['during'] = {};

  constructor(private readonly rig: Rig) {}

  async run(seed: number, length: Length): Promise<Verdict> {
    const stormMs = length.ms ?? (length.faults ?? 0) * MOST_MS_A_FAULT;
    const overdue = new AbortController();
    const hang = rest(stormMs + 3 * PATIENCE_MS, overdue.signal).then(() => [
      `It hangs, with these still running: ${[...this.rig.processes.commands].map(({ name }) => name)}`,
    ]);
    const found = await Promise.race([
      this.play(new Dice(String(seed)), length).catch((error) => [String(error)]),
      hang,
    ]);
    overdue.abort();
    this.calm.abort();
    const { faults, during, expectation, rig } = this;
    return { faults, during, records: expectation.records.length, problems: [...found, ...rig.processes.problems] };
  }

  async check(): Promise<string[]> {
    const evidence = await gatherEvidence(this.rig);
    const problems = account(this.expectation, evidence);
    if (problems.length === 0) return [];
    const { records } = this.expectation;
    const dump = {
      records,
      ...evidence,
      ids: Object.fromEntries(evidence.ids),
      sums: Object.fromEntries(evidence.sums),
    };
    await writeFile(join(this.rig.processes.directory, 'evidence.json'), JSON.stringify(dump));
    return problems;
  }

  private async play(dice: Dice, { ms, faults }: Length): Promise<string[]> {
    const { processes, kafka, db, note } = this.rig;
    for (let count = 0; count < GATEWAYS; count++) processes.addGateway();
    await insist(() => this.requireReady());
    const traffic = new Traffic(kafka.brokers, db.name, dice.fork());
    const operator = new Operator(processes, () => traffic.level);
    const calm = this.calm.signal;
    if (ms) void rest(ms, calm).then(() => this.calm.abort());
    setMaxListeners(0, calm);
    note('the storm begins');
    const operating = operator.work(calm);
    await this.storm(dice, traffic, operator, faults).finally(async () => {
      this.expectation = { ...this.expectation, records: await traffic.stop() };
    });

    note('every fault is healed');
    await operating;
    await operator.finishSwap();
    await insist(() => this.requireCaughtUp());
    note('caught up');
    // An interrupted replay has rows both in a table and in a letter, until the next one finishes it.
    await insist(() => operator.replay());
    const gapIn = this.faults['drop-view'] || this.faults['drop-target'] ? DROPPED.target : undefined;
    this.expectation = { ...this.expectation, version: operator.swaps, gapIn };
    const problems = await this.check();
    if (problems.length > 0) return problems;

    if (gapIn) {
      // A drop that met no block has left no gap.
      if ((await db.count(gapIn)) === (await db.count(DROPPED.source)))
        await db.sql(`DROP TABLE ${gapIn};\n${creationOf(DROPPED)}`);
      note('counted; filling the gap');
      if (!(await insist(() => operator.findsGap(DROPPED)))) return [`${gapIn}: audit does not name its gap`];
      await insist(() => operator.backfill(DROPPED));
      this.during = { ...this.during, 'gaps filled': 1 };
    }

    note('counted; mending every view');
    for (const view of VIEWS.filter(({ poison }) => poison)) await db.sql(mendOf(view, traffic.level, operator.swaps));
    await insist(() => operator.replay());
    await insist(() => this.requireReady());
    for (const gateway of processes.workingGateways) gateway.signal('SIGTERM');
    await Promise.all([...processes.gateways].map(({ exit }) => exit));
    note('the gateways have stopped');
    this.expectation = { ...this.expectation, isMended: true, gapIn: undefined };
    return this.check();
  }

  private async storm(
    dice: Dice,
    traffic: Traffic,
    operator: Operator,
    enough = Number.POSITIVE_INFINITY,
  ): Promise<void> {
    const calm = this.calm.signal;
    const { rig, faults } = this;
    const active = new Map<string, Promise<void>>();
    const logged = (event: string): number => rig.processes.events.get(event) ?? 0;
    let [draws, closedBefore] = [0, 0];
    while (!calm.aborted) {
      const own = dice.fork();
      const kind = own.pick(DECK) as FaultKind;
      const { name, lock = name } = kind;
      if (active.has(lock)) {
        await rest(20);
        continue;
      }
      const strike = (what = ''): void => {
        faults[name] = (faults[name] ?? 0) + 1;
        rig.note(`${name} ${what}`);
      };
      const healed = kind
        .inject({ ...rig, dice: own, calm, level: traffic.level, strike })
        .catch(
          (error) => void rig.processes.problems.add(`The fault ${name} could not be injected or healed: ${error}`),
        );
      active.set(
        lock,
        healed.then(() => void active.delete(lock)),
      );
      await rest(dice.between(200, 1_100), calm);
      if (sum(Object.values(faults)) >= enough) this.calm.abort();
      if (++draws % DRAWS_A_GUST !== 0) continue;
      // On a slow machine the faults would otherwise all meet the first block, at its first step.
      const end = Date.now() + LONGEST_LULL_MS;
      while (logged('block-closed') === closedBefore && Date.now() < end && !calm.aborted) await rest(50);
      closedBefore = logged('block-closed');
    }
    const { replays, swaps } = operator;
    this.during = { blocks: logged('block-closed'), recoveries: logged('block-recovering'), replays, swaps };
    await Promise.all(active.values());
  }

  private async requireReady(): Promise<void> {
    for (const { name, address } of this.rig.processes.workingGateways) {
      const answer = await (await fetch(`${address}/readyz`)).text();
      if (!answer.includes('"ready":true') || answer.includes('"hold"'))
        throw new Error(`${name} is not ready: ${answer}`);
    }
  }

  private async requireCaughtUp(): Promise<void> {
    await this.requireReady();
    const { stdout, stderr } = await this.rig.processes.command('status', '--json');
    const streams: { state: string; lag: number; openBlocks: unknown[] }[] = JSON.parse(stdout).streams;
    if (streams.every(({ state, lag, openBlocks }) => state === 'running' && lag + openBlocks.length === 0)) return;
    throw new Error(`A stream is held or behind: ${stdout}${stderr}`);
  }
}
