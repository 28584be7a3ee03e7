import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ErrorBody, Outcome } from '../../src/admin/api.ts';
import type { ReplayRequest } from '../../src/admin/requests.ts';
import { errorBodyOf, runJob } from '../client.ts';
import { counted, visible, whole } from '../format.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Code, Prose, Trouble } from '../parts/text.tsx';
import { refreshAll } from '../use-poll.ts';

export interface Job {
  readonly kind: 'dry-run' | 'replay' | 'discard';
  readonly selection: Pick<ReplayRequest, 'cause' | 'ids' | 'until' | 'mends'>;
  readonly count: number;
}

interface Run extends Pick<ReplayRequest, 'verdict'> {
  readonly kind: Job['kind'];
}

const VERBS = { 'dry-run': 'Dry run of', replay: 'Replay', discard: 'Discard' };

/** Asks first, unless the job writes nothing. Closing it stops the job after the batch in hand. */
export function JobDialog({ stream, job, onClose }: { stream: string; job: Job; onClose(): void }): JSX.Element {
  const { selection, count } = job;
  const [run, setRun] = useState<Run | undefined>(job.kind === 'dry-run' ? job : undefined);
  const [done, setDone] = useState(0);
  const [end, setEnd] = useState<{ outcome?: Outcome; error?: ErrorBody }>();
  const start = (next: Run): void => {
    setDone(0);
    setEnd(undefined);
    setRun(next);
  };

  useEffect(() => {
    if (!run) return undefined;
    const stopper = new AbortController();
    const leaving = new AbortController();
    const { kind, verdict } = run;
    addEventListener('beforeunload', (event) => event.preventDefault(), leaving);
    const body = kind === 'discard' ? selection : { ...selection, verdict, dryRun: kind === 'dry-run' };
    void runJob<Outcome>(`/${stream}/${kind === 'discard' ? kind : 'replay'}`, body, stopper.signal, setDone)
      .then(
        (outcome) => setEnd({ outcome }),
        (error: unknown) => setEnd({ error: errorBodyOf(error) }),
      )
      .finally(() => {
        leaving.abort();
        if (kind !== 'dry-run') refreshAll();
      });
    return () => stopper.abort();
  }, [run, stream, selection]);

  const kind = run?.kind ?? job.kind;
  const isStuck = end?.error?.fix?.includes('`--skip`');
  const button = (label: string, next: Run, style: string): JSX.Element => (
    <button key={label} type="button" class={style} onClick={() => start(next)}>
      {label}
    </button>
  );
  const actions = [
    !run && (kind === 'discard' ? button('Discard', { kind }, 'danger') : button('Replay', { kind }, 'primary')),
    end?.outcome && kind === 'dry-run' && button('Replay', { kind: 'replay' }, end.outcome.ok ? 'primary' : ''),
    isStuck && button('Resend', { kind, verdict: 'resend' }, 'danger'),
    isStuck && button('Skip', { kind, verdict: 'skip' }, 'danger'),
  ];
  return (
    <Dialog
      title={`${VERBS[kind]} ${counted(count, selection.mends ? 'edited letter' : 'letter')}`}
      closeLabel={!run ? 'Cancel' : end ? 'Close' : 'Stop'}
      actions={actions}
      onClose={onClose}
    >
      {!run && <Question stream={stream} job={job} />}
      {run && !end && (
        <>
          {done > 0 ? <progress key="known" max={count} value={done} /> : <progress />}
          <p class="meta">
            {done > 0 ? `${whole(done)} of ${whole(count)}.` : 'Starting.'} Stopping is safe: the rest stay open.
          </p>
        </>
      )}
      <div role="status" class="stack">
        {end?.outcome && (
          <div class={`notice ${end.outcome.ok ? 'good' : 'warn'}`}>
            {end.outcome.sentences.map((text) => (
              <Prose key={text} text={text} />
            ))}
          </div>
        )}
        {end?.outcome?.errors?.map((message) => (
          <p key={message} class="message error">
            {visible(message)}
          </p>
        ))}
      </div>
      {end?.error && <Trouble error={end.error} />}
    </Dialog>
  );
}

function Question({ stream, job: { kind, selection } }: { stream: string; job: Job }): JSX.Element {
  const { cause, ids, mends } = selection;
  const command = ['viewgate dlq', kind, '--stream', stream, ...(cause ? ['--cause', cause] : []), ...(ids ?? [])];
  return (
    <>
      {kind === 'discard' ? (
        <p class="notice bad">Their rows will never reach the table or view that missed them. This cannot be undone.</p>
      ) : (
        <p>
          Each row goes into the table, or the one view, that missed it, and counts once. What fails again stays open.
        </p>
      )}
      {!mends && <Code text={command.join(' ')} />}
    </>
  );
}

/** `of` names the letters, where that is not plain from the place of the buttons. */
export function JobButtons({ of = '', onChoose }: { of?: string; onChoose(kind: Job['kind']): void }): JSX.Element {
  return (
    <>
      <button type="button" onClick={() => onChoose('dry-run')}>
        Dry run{of}
      </button>
      <button type="button" class={of && 'primary'} onClick={() => onChoose('replay')}>
        Replay{of}…
      </button>
      <button type="button" class="ink bad" onClick={() => onChoose('discard')}>
        Discard{of}…
      </button>
    </>
  );
}
