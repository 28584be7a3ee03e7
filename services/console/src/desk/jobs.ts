import { type Finding, tablesOf } from '@viewgate/core';
import {
  type DiscardSummary,
  describeDiscard,
  describeReplay,
  discard,
  dryRun,
  emptySummary,
  isClean,
  type RecordMiss,
  type ReplaySummary,
  replay,
} from '@viewgate/delivery';
import { pauseStream, resumeStream, type StreamContext } from '@viewgate/gateway';
import { bytesOf } from '@viewgate/letters';
import { type AuditReport, audit, checkCluster, keepAudit, latestAuditNote } from '@viewgate/views';
import type { CauseList, LetterDetail, LetterPage, Outcome } from '../admin/api.ts';
import type { DiscardRequest, PageRequest, ReplayRequest, ResumeRequest } from '../admin/requests.ts';
import type { Attention } from './desk.ts';
import { Mailbox } from './mailbox.ts';

const ERRORS_SHOWN = 3;

/** What the admin API can do to one stream. Each calls what the command of that name calls. */
export class Jobs {
  private readonly mailbox: Mailbox;

  constructor(
    private readonly context: StreamContext,
    private readonly streams: readonly StreamContext[],
  ) {
    this.mailbox = new Mailbox(context);
  }

  causes(_: object): Promise<CauseList> {
    return this.mailbox.causes();
  }

  letters(request: PageRequest): Promise<LetterPage> {
    return this.mailbox.page(request);
  }

  letter({ id }: { id: string }): Promise<LetterDetail> {
    return this.mailbox.letter(id);
  }

  async replay(request: ReplayRequest, { signal, onProgress }: Attention): Promise<Outcome<ReplaySummary>> {
    const { cause, until, rate, verdict, dryRun: isDryRun = false } = request;
    const mends =
      request.mends &&
      new Map(request.mends.map(({ id, value, value_encoding }) => [id, bytesOf(value, value_encoding)]));
    const ids = mends ? [...mends.keys()].filter((id) => request.ids?.includes(id) ?? true) : request.ids;
    const errors = new Set<string>();
    const options = {
      filter: { cause, until, ids: ids && new Set(ids) },
      mends,
      lettersPerSecond: rate,
      resend: verdict === 'resend',
      skip: verdict === 'skip',
      signal,
      onProgress: ({ replayed, failed }: ReplaySummary) => onProgress(replayed + failed),
      onMisses: (misses: readonly RecordMiss[]) => {
        for (const { error } of misses) if (errors.size < ERRORS_SHOWN) errors.add(error.message);
      },
    };
    const run = isDryRun ? dryRun : replay;
    const summary = (await this.context.store.topic.exists()) ? await run(this.context, options) : emptySummary();
    const sentences = [...describeReplay(summary, isDryRun), ...ifStopped(signal)];
    return { summary, sentences, ok: isClean(summary) && !signal.aborted, errors: [...errors] };
  }

  async discard(request: DiscardRequest, { signal, onProgress }: Attention): Promise<Outcome<DiscardSummary>> {
    const { cause, until, ids } = request;
    const summary = (await this.context.store.topic.exists())
      ? await discard(
          this.context,
          { cause, until, ids: ids && new Set(ids) },
          { signal, onProgress: ({ discarded }) => onProgress(discarded) },
        )
      : { discarded: 0, unsettled: 0 };
    return {
      summary,
      sentences: [describeDiscard(summary), ...ifStopped(signal)],
      ok: summary.unsettled === 0 && !signal.aborted,
    };
  }

  async pause(_: object): Promise<{ done: string[] }> {
    await pauseStream(this.context);
    return { done: ['Paused every member.'] };
  }

  async resume({ verdict }: ResumeRequest): Promise<{ done: string[] }> {
    return { done: await resumeStream(this.context, verdict) };
  }

  async check(_: object): Promise<{ findings: readonly Finding[] }> {
    const { cluster, stream } = this.context;
    const entries = tablesOf(stream).map((table) => ({ table, stream }));
    return { findings: (await checkCluster(cluster, entries)).findings };
  }

  async audit(_: object, { signal }: Attention): Promise<AuditReport> {
    const hops = await audit(this.context, this.streams, { signal });
    const isKept = !signal.aborted && (await this.context.store.topic.exists());
    return isKept ? keepAudit(this.context, hops) : { time: Date.now(), hops };
  }

  async latestAudit(_: object): Promise<{ audit: AuditReport | null }> {
    return { audit: (await this.mailbox.note<AuditReport>(latestAuditNote(this.context.stream.group))) ?? null };
  }
}

function ifStopped({ aborted }: AbortSignal): string[] {
  return aborted ? ['Stopped early; the rest are still open.'] : [];
}
