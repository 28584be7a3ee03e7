import type { ClickHouse, Graph } from '@viewgate/clickhouse';
import { begunKey } from './fingerprint.ts';
import type { Journal } from './journal.ts';

/**
 * Keeps an insert that is still on its way, from an attempt that was given up, from landing after a later attempt has
 * written letters. Each insert needs a server session that is named after its attempt, and the next attempt closes it.
 */
export class Fence {
  /** Begins the fact that counts the attempts at this table. */
  private readonly prefix: string;

  constructor(
    private readonly block: string,
    private readonly graph: Graph,
    private readonly journal: Journal,
  ) {
    this.prefix = `${begunKey(graph.root.name)}#`;
  }

  /** The way in for one insert. Ownership is confirmed last, so a former owner cannot open again what was closed. */
  async open(clickhouse: ClickHouse): Promise<ClickHouse> {
    const session = this.sessionOn(clickhouse);
    await session?.command('SELECT 1');
    await this.journal.confirm();
    return session?.with({ session_check: 1 }) ?? clickhouse.session();
  }

  /** Afterwards no earlier insert is running, or can begin. While one runs, the server refuses with a passing fault. */
  async shutOutEarlierAttempts(clickhouse: ClickHouse, ...learned: string[]): Promise<void> {
    await this.sessionOn(clickhouse)?.with({ close_session: 1 }).command('SELECT 1');
    const { progress } = this.journal;
    const others = progress.facts.filter((fact) => !fact.startsWith(this.prefix));
    await this.journal.save({
      ...progress,
      facts: [...new Set([...others, ...learned]), this.prefix + (this.attempt + 1)],
    });
  }

  private get attempt(): number {
    const fact = this.journal.progress.facts.find((known) => known.startsWith(this.prefix));
    return Number(fact?.slice(this.prefix.length) ?? 0);
  }

  private sessionOn(clickhouse: ClickHouse): ClickHouse | undefined {
    // ClickHouse Cloud deals requests to replicas that share no sessions.
    if (this.graph.root.engine.startsWith('Shared')) return undefined;
    return clickhouse.with({ session_id: `viewgate-${this.block}-${this.prefix}${this.attempt}` });
  }
}
