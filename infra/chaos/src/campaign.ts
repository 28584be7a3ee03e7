import { setMaxListeners } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { account, type Expectation } from './checker.ts';
import { Dice } from './dice.ts';
import { gatherEvidence } from './evidence.ts';
import { FAULTS, type FaultKind, GATEWAYS } from './faults.ts';
import { Operator } from './operator.ts';
import { mendOf, VIEWS } from './pipeline.ts';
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

const DECK = FAULTS.flatMap((kind) => Array<FaultKind>(kind.weight).fill(kind));

/** A storm of faults under load, a calm in which viewgate must recover by itself, and two counts. */
export class Campaign {
  /** What the tables and letters should hold now. */
  private expectation: Expectation = { records: [], version: 0, isMended: false };
  private readonly faults: Record<string, number> = {};
  private during: Verdict['during'] = {};

  constructor(private readonly rig: Rig) {}

  async run(seed: number, stormMs: number): Promise<Verdict> {
    const overdue = new AbortController();
    const hang = rest(stormMs + 3 * PATIENCE_MS, overdue.signal).then(() => [
      `It hangs, with these still running: ${[...this.rig.processes.commands].map(({ name }) => name)}`,
    ]);
    const found = await Promise.race([
      this.play(new Dice(String(seed)), stormMs).catch((error) => [String(error)]),
      hang,
    ]);
    overdue.abort();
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

  private async play(dice: Dice, stormMs: number): Promise<string[]> {
    const { processes, kafka, db, note } = this.rig;
    for (let count = 0; count < GATEWAYS; count++) processes.addGateway();
    await insist(() => this.requireReady());
    const traffic = new Traffic(kafka.brokers, dice.fork());
    const operator = new Operator(processes, () => traffic.level);
    const calm = AbortSignal.timeout(stormMs);
    setMaxListeners(0, calm);
    note('the storm begins');
    const operating = operator.work(calm);
    await this.storm(dice, traffic, operator, calm).finally(async () => {
      this.expectation = { ...this.expectation, records: await traffic.stop() };
    });

    note('every fault is healed');
    await operating;
    await operator.finishSwap();
    await insist(() => this.requireCaughtUp());
    note('caught up');
    // An interrupted replay has rows both in a table and in a letter, until the next one finishes it.
    await insist(() => operator.replay());
    this.expectation = { ...this.expectation, version: operator.swaps };
    const problems = await this.check();
    if (problems.length > 0) return problems;

    note('counted; mending every view');
    for (const view of VIEWS.filter(({ poison }) => poison)) await db.sql(mendOf(view, traffic.level, operator.swaps));
    await insist(() => operator.replay());
    await insist(() => this.requireReady());
    for (const gateway of processes.workingGateways) gateway.signal('SIGTERM');
    await Promise.all([...processes.gateways].map(({ exit }) => exit));
    note('the gateways have stopped');
    this.expectation = { ...this.expectation, isMended: true };
    return this.check();
  }

  private async storm(dice: Dice, traffic: Traffic, operator: Operator, calm: AbortSignal): Promise<void> {
    const { rig, faults } = this;
    const active = new Map<string, Promise<void>>();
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
      await rest(dice.between(200, 1_600), calm);
    }
    const logged = (event: string): number => rig.processes.events.get(event) ?? 0;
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
