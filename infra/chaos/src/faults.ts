import { once } from 'node:events';
import type { Dice } from './dice.ts';
import {
  creationOf,
  DROPPED,
  inKafka,
  JOINED,
  mendOf,
  SESSION_MS,
  SOURCES,
  SWAPPED,
  TOPICS,
  type Topic,
  topicsOf,
  VIEWS,
  type View,
} from './pipeline.ts';
import type { Viewgate } from './processes.ts';
import type { Wire } from './proxy.ts';
import type { Rig } from './rig.ts';
import { insist, rest } from './waiting.ts';

export interface Occasion extends Rig {
  readonly dice: Dice;
  /** The storm is over: stop waiting, and heal. */
  readonly calm: AbortSignal;
  /** Of the strongest poison sent so far. */
  readonly level: number;
  /** A fault counts only once it has called this. */
  strike(what?: string): void;
}

export interface FaultKind {
  readonly name: string;
  readonly weight: number;
  /** Faults with the same lock, by default their name, do not overlap. */
  readonly lock?: string;
  /** Resolves once the fault is healed. */
  inject(occasion: Occasion): Promise<void>;
}

export const GATEWAYS = 2;
const [PRODUCE, OFFSET_COMMIT] = [0, 8];
/** A swap replaces its target, and would be right to refuse one that has changed under it. */
const STEADY_VIEWS = VIEWS.filter((view) => view !== SWAPPED);

const isInsert = (request: Buffer): boolean => request.includes('insert_deduplication_token');
const isRequest =
  (apiKey: number) =>
  (request: Buffer): boolean =>
    request.length > 8 && request.readInt32BE(0) === request.length - 4 && request.readInt16BE(4) === apiKey;

/** Signals the gateway that next takes a step with a block, so that the fault finds one open. Any, if none does soon. */
async function hitGateway({ processes, dice, strike }: Occasion, blow: NodeJS.Signals): Promise<Viewgate | undefined> {
  const [busy] = await once(processes.steps, 'gateway', { signal: AbortSignal.timeout(1_000) }).catch(() => []);
  const victim = processes.workingGateways.find((gateway) => gateway === busy) ?? dice.pick(processes.workingGateways);
  victim?.signal(blow);
  if (victim) strike(victim.name);
  return victim;
}

async function killBroker({ kafka, dice, calm, strike }: Occasion, broker: number): Promise<void> {
  if (broker < 0) return;
  await kafka.kill(broker);
  strike(`broker ${broker}`);
  await rest(dice.between(0, 3_000), calm);
  await kafka.restart(broker);
  await rest(2_000, calm);
}

/** Does something to about half of the connections to one kind of server. */
function onWires(name: string, act: (wire: Wire, occasion: Occasion) => Promise<void> | void): FaultKind[] {
  return (['kafka', 'clickhouse'] as const).map((server) => ({
    name: `${name}-${server}-connections`,
    weight: 2,
    async inject(occasion) {
      const wires = [...occasion.proxies[server].wires].filter(() => occasion.dice.oneIn(2));
      if (wires.length > 0) occasion.strike(`${wires.length}`);
      await Promise.all(wires.map((wire) => act(wire, occasion)));
    },
  }));
}

/** The two ways for a write's outcome to be unknown: it is done and its reply lost, or it arrives after its sender gave up. */
function onRequest(
  name: string,
  weight: number,
  server: keyof Rig['proxies'],
  matches: (request: Buffer) => boolean,
): FaultKind[] {
  const loseReply = async ({ proxies, calm, strike }: Occasion): Promise<void> => {
    if (await proxies[server].intercept(matches, calm, (wire) => wire.loseReply())) strike();
  };
  const delay = async ({ proxies, dice, calm, strike }: Occasion): Promise<void> => {
    const wire = await proxies[server].intercept(matches, calm, (caught) => caught.stall());
    if (!wire) return;
    strike();
    // Time for the rest of the request to come in.
    await rest(50);
    wire.dropClient();
    await rest(dice.between(0, 2_000), calm);
    wire.resume();
  };
  return [
    { name: `lose-${name}-reply`, weight, inject: loseReply },
    { name: `delay-${name}`, weight: weight / 2, inject: delay },
  ];
}

/** Both statements are safe to repeat, since the server may be killed under them. */
async function forAWhile(
  { db, dice, calm, strike }: Occasion,
  table: string,
  harm: string,
  heal: string,
): Promise<void> {
  await insist(() => db.sql(harm));
  strike(table);
  await rest(dice.between(200, 1_500), calm);
  await insist(() => db.sql(heal));
}

function takeAway(occasion: Occasion, table: string): Promise<void> {
  const rename = (from: string, to: string): string => `RENAME TABLE IF EXISTS ${from} TO ${to}`;
  return forAWhile(occasion, table, rename(table, `${table}_away`), rename(`${table}_away`, table));
}

function dropAndMake(name: string, table: string): FaultKind {
  const inject = (occasion: Occasion): Promise<void> =>
    forAWhile(occasion, table, `DROP TABLE IF EXISTS ${table}`, creationOf(DROPPED));
  return { name, weight: 2, lock: 'tables', inject };
}

export const FAULTS: readonly FaultKind[] = [
  {
    name: 'kill-gateway',
    weight: 3,
    async inject(occasion) {
      if (await hitGateway(occasion, 'SIGKILL')) occasion.processes.addGateway();
    },
  },
  {
    name: 'freeze-gateway',
    weight: 3,
    async inject(occasion) {
      const gateway = await hitGateway(occasion, 'SIGSTOP');
      if (!gateway) return;
      await rest(occasion.dice.between(SESSION_MS / 2, 3 * SESSION_MS), occasion.calm);
      gateway.signal('SIGCONT');
    },
  },
  {
    name: 'add-gateway',
    weight: 2,
    async inject({ processes, strike }) {
      if (processes.gateways.size < GATEWAYS + 2) strike(processes.addGateway().name);
    },
  },
  {
    name: 'remove-gateway',
    weight: 3,
    async inject({ processes: { workingGateways }, dice, strike }) {
      const gateway = dice.pick(workingGateways.filter(({ address }) => address));
      if (!gateway || workingGateways.length <= GATEWAYS) return;
      gateway.signal('SIGTERM');
      strike(gateway.name);
    },
  },
  {
    name: 'kill-replay-or-swap',
    weight: 2,
    async inject({ processes, dice, calm, strike }) {
      let command: Viewgate | undefined;
      for (let steps = dice.between(1, 8); steps > 0; steps--)
        [command] = await once(processes.steps, 'command', { signal: calm }).catch(() => []);
      command?.signal('SIGKILL');
      if (command) strike(command.name);
    },
  },
  {
    name: 'kill-broker',
    weight: 1,
    lock: 'kafka',
    inject: (occasion) => killBroker(occasion, occasion.dice.between(0, 2)),
  },
  {
    name: 'kill-coordinator',
    weight: 1,
    lock: 'kafka',
    async inject(occasion) {
      const group = inKafka(occasion.db.name, occasion.dice.pick(TOPICS) as Topic);
      await killBroker(occasion, await insist(() => occasion.steering.coordinatorOf(group)));
    },
  },
  {
    name: 'move-leader',
    weight: 4,
    lock: 'kafka',
    async inject({ steering, db, dice, calm, strike }) {
      const putBack = await insist(() => steering.moveLeader(topicsOf(db.name), dice));
      strike();
      await rest(500, calm);
      await putBack();
    },
  },
  {
    name: 'add-partition',
    weight: 2,
    lock: 'kafka',
    async inject({ steering, db, dice, strike }) {
      const topic = inKafka(db.name, dice.pick(TOPICS) as Topic);
      await insist(() => steering.addPartition(topic));
      strike(topic);
    },
  },
  {
    name: 'kill-clickhouse-in-insert',
    weight: 3,
    async inject({ proxies, clickhouse, dice, calm, strike }) {
      if (!(await proxies.clickhouse.intercept(isInsert, calm))) return;
      await rest(dice.between(2, 60));
      await clickhouse.kill();
      strike();
      await clickhouse.restart();
    },
  },
  ...onRequest('insert', 6, 'clickhouse', isInsert),
  ...onRequest('commit', 2, 'kafka', isRequest(OFFSET_COMMIT)),
  ...onRequest('letter', 2, 'kafka', isRequest(PRODUCE)),
  ...onWires('cut', (wire) => wire.cut()),
  ...onWires('half-close', (wire, { dice }) => wire.halfClose(dice.oneIn(2) ? 'client' : 'server')),
  ...onWires('stall', async (wire, { dice, calm }) => {
    wire.stall();
    await rest(dice.between(200, dice.oneIn(4) ? 7_000 : 1_500), calm);
    wire.resume();
  }),
  {
    name: 'too-many-parts',
    weight: 3,
    lock: 'tables',
    inject(occasion) {
      const table = occasion.dice.pick([...SOURCES, ...STEADY_VIEWS.map(({ target }) => target)]) as string;
      return forAWhile(
        occasion,
        table,
        `SYSTEM STOP MERGES ${table};\nALTER TABLE ${table} MODIFY SETTING parts_to_throw_insert = 2`,
        `ALTER TABLE ${table} RESET SETTING parts_to_throw_insert;\nSYSTEM START MERGES ${table}`,
      );
    },
  },
  {
    name: 'take-away-target',
    weight: 3,
    lock: 'tables',
    inject: (occasion) => takeAway(occasion, (occasion.dice.pick(STEADY_VIEWS) as View).target),
  },
  { name: 'take-away-lookup', weight: 2, lock: 'tables', inject: (occasion) => takeAway(occasion, 'limits') },
  dropAndMake('drop-view', `${DROPPED.target}_mv`),
  dropAndMake('drop-target', DROPPED.target),
  {
    name: 'mend-view',
    weight: 6,
    lock: 'tables',
    async inject({ db, dice, level, strike }) {
      const view = dice.pick([JOINED, ...STEADY_VIEWS.filter(({ poison }) => poison)]) as View;
      await insist(() => db.sql(mendOf(view, level)));
      strike(`${view.target} up to ${level}`);
    },
  },
];
