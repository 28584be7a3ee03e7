import { Admin } from './admin.ts';
import type { Fetcher, GroupMember, GroupOptions, KafkaClient, Producer } from './api.ts';
import { Cluster } from './cluster.ts';
import { LeaderFetcher } from './fetcher/fetcher.ts';
import { Member } from './group/member.ts';
import { type KafkaOptions, withDefaults } from './options.ts';
import { IdempotentProducer } from './producer/producer.ts';
import type { Links } from './transport/links.ts';

export function createKafkaClient(options: KafkaOptions): KafkaClient {
  return new Client(new Cluster(withDefaults(options)));
}

class Client extends Admin implements KafkaClient {
  /** How to close each thing handed out that is still open. */
  readonly #open = new Map<Links, () => Promise<void>>();

  fetcher(): Fetcher {
    return this.#handOut(
      (links) => new LeaderFetcher(this.cluster, links),
      (fetcher) => fetcher.close(),
    );
  }

  producer(): Producer {
    return this.#handOut(
      (links) => new IdempotentProducer(this.cluster, links, this),
      (producer) => producer.close(),
    );
  }

  groupMember(options: GroupOptions): GroupMember {
    return this.#handOut(
      (links) => new Member(this.cluster, links, options),
      (member) => member.leave(),
    );
  }

  async close(): Promise<void> {
    this.cluster.links.close();
    await Promise.all([...this.#open.values()].map((close) => close()));
  }

  #handOut<T>(make: (links: Links) => T, close: (made: T) => Promise<void>): T {
    const links = this.cluster.newLinks();
    const made = make(links);
    this.#open.set(links, () => close(made));
    links.closed.addEventListener('abort', () => this.#open.delete(links));
    if (this.cluster.links.closed.aborted) links.close();
    return made;
  }
}
