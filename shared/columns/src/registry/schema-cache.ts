import { LRUCache } from 'lru-cache';
import type { RegisteredSchema, Registry } from './client.ts';

const MAX_SCHEMAS = 1000;
const MAX_REFUSALS = 10_000;
const REFUSAL_MS = 60_000;

/** Ids are given out in order, so those just above the highest known one may come to exist at any moment. */
const NEXT_IDS = 100;
const NEXT_ID_REFUSAL_MS = 1000;

/** Ids up to this far above the highest known one are always looked up. Confluent Cloud starts at 100,001. */
const LIKELY_IDS = 200_000;
/** Once this many of the others have proved unknown within `REFUSAL_MS`, the rest are refused without asking. */
const MAX_UNLIKELY_MISSES = 100;

interface Refusal {
  readonly sentence: string;
  readonly until: number;
}

/** Compiled schemas by id, and for a while the reason why an id has none. */
export class SchemaCache<Compiled extends object> {
  private readonly schemas: LRUCache<number, Compiled> = new LRUCache({ max: MAX_SCHEMAS });
  private readonly refusals: LRUCache<number, Refusal> = new LRUCache({ max: MAX_REFUSALS });
  private readonly loading: Map<number, Promise<void>> = new Map();
  private lastId = 0;
  private last: Compiled | undefined = undefined;
  private highestId = 0;
  private unlikelyMisses = 0;
  private missesCountUntil = 0;

  constructor(
    private readonly registry: Registry,
    /** Gives a sentence for a schema that is of no use. */
    private readonly compile: (schema: RegisteredSchema, id: number) => Compiled | string,
    private readonly now: () => number = () => performance.now(),
  ) {}

  /** The schema, or a sentence on why there is none, or undefined if it must be loaded first. */
  get(id: number): Compiled | string | undefined {
    if (id !== this.lastId) {
      this.lastId = id;
      this.last = undefined;
    }
    this.last ??= this.schemas.get(id);
    return this.last ?? this.refusalOf(id);
  }

  load(id: number): Promise<void> {
    const loading = this.loading.get(id) ?? this.fetch(id).finally(() => this.loading.delete(id));
    this.loading.set(id, loading);
    return loading;
  }

  private refusalOf(id: number): string | undefined {
    if (id < 0) return `The message's header holds ${id}, which is no schema id.`;
    const refusal = this.refusals.get(id);
    const now = this.now();
    if (refusal !== undefined && now < refusal.until) return refusal.sentence;
    const flooded = this.unlikelyMisses >= MAX_UNLIKELY_MISSES && now < this.missesCountUntil;
    if (!flooded || this.isLikely(id)) return undefined;
    return `Schema id ${id} was not looked up: it is far above those in use, and ${MAX_UNLIKELY_MISSES} such ids have just proved unknown.`;
  }

  private async fetch(id: number): Promise<void> {
    const found = await this.registry.lookUp(id);
    if ('missing' in found) {
      this.noteMissing(id, found.missing);
      return;
    }
    this.highestId = Math.max(this.highestId, id);
    const compiled = this.compile(found, id);
    if (typeof compiled === 'string') this.refusals.set(id, { sentence: compiled, until: this.now() + REFUSAL_MS });
    else this.schemas.set(id, compiled);
  }

  private noteMissing(id: number, sentence: string): void {
    const now = this.now();
    const isNext = id > this.highestId && id <= this.highestId + NEXT_IDS;
    this.refusals.set(id, { sentence, until: now + (isNext ? NEXT_ID_REFUSAL_MS : REFUSAL_MS) });
    if (this.isLikely(id)) return;
    if (now >= this.missesCountUntil) {
      this.unlikelyMisses = 0;
      this.missesCountUntil = now + REFUSAL_MS;
    }
    this.unlikelyMisses++;
  }

  private isLikely(id: number): boolean {
    return id <= this.highestId + LIKELY_IDS;
  }
}
