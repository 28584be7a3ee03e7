import { randomUUID } from 'node:crypto';
import { messageOf, pause } from '@viewgate/core';
import { DeadLetterTopic, Notes, textOf } from '@viewgate/letters';
import { audit } from './audit.ts';
import type { AuditedStream } from './hop.ts';
import { keepAudit } from './latest.ts';

/** A claim outlasts the auditor's next turn, so the same member keeps the job until it stops. */
const CLAIM_PERIODS = 2.5;

/** Audits each stream once in every period, the first time after one period, until `stopping` aborts. It never throws. */
export async function auditPeriodically(streams: readonly AuditedStream[], stopping: AbortSignal): Promise<void> {
  const every = streams[0]?.config.audit.every ?? 0;
  const member = randomUUID();
  for (let due = Date.now() + every; every > 0; due = Math.max(due + every, Date.now() + every / 2)) {
    await pause(due - Date.now(), stopping);
    for (const context of streams) {
      if (stopping.aborted) return;
      await takeTurn(context, streams, member, stopping).catch((error: unknown) => {
        if (!stopping.aborted) context.report({ event: 'audit-failed', message: messageOf(error) });
      });
    }
  }
}

async function takeTurn(
  context: AuditedStream,
  streams: readonly AuditedStream[],
  member: string,
  signal: AbortSignal,
): Promise<void> {
  const { report, config } = context;
  if (!(await claim(context, member))) return report({ event: 'audit-ceded' });
  const started = Date.now();
  const hops = await audit(context, streams, {
    signal,
    deadline: started + Math.max(config.audit.every, 60_000) / streams.length,
  });
  if (signal.aborted) return;
  await keepAudit(context, hops);
  for (const { view, findings } of hops) {
    for (const { message, period } of findings) {
      report({
        event: 'audit-finding',
        view,
        message: period ? `${message} From ${period.from} to ${period.to}.` : message,
      });
    }
  }
  report({
    event: 'audited',
    ms: Date.now() - started,
    hops: hops.map(({ view, ok, judged, share }) => ({ view, ok, judged, share })),
  });
}

/** The last recent claim in the dead-letter topic wins. Two members that claim at once both audit, that one time. */
async function claim({ kafka, stream, config }: AuditedStream, member: string): Promise<boolean> {
  const topic = new DeadLetterTopic(kafka, stream.dead_letter_topic);
  const name = `auditor:${stream.group}`;
  try {
    let isFree = true;
    const [start, end] = await Promise.all([
      topic.offsetAt(Math.round(Date.now() - CLAIM_PERIODS * config.audit.every)),
      topic.offsetAt('latest'),
    ]);
    await topic.visit(start, end, (key, record) => {
      if (key.endsWith(`:${name}`)) isFree = textOf(record).includes(member);
    });
    if (isFree) await new Notes(topic).put(name, { member });
    return isFree;
  } finally {
    await topic.close();
  }
}
