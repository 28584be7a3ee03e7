import { DeadLetterTopic, Notes } from '@viewgate/letters';
import type { AuditedStream, Hop } from './hop.ts';

export interface AuditReport {
  /** When it ended, in milliseconds since the epoch. */
  readonly time: number;
  readonly hops: readonly Hop[];
}

export const latestAuditNote = (group: string): string => `audit:${group}`;

/** One member audits for the group, so its result goes into the dead-letter topic, where every console finds it. */
export async function keepAudit({ kafka, stream }: AuditedStream, hops: readonly Hop[]): Promise<AuditReport> {
  const report = { time: Date.now(), hops };
  const topic = new DeadLetterTopic(kafka, stream.dead_letter_topic);
  await new Notes(topic).put(latestAuditNote(stream.group), report).finally(() => topic.close());
  return report;
}
