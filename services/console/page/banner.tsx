import type { JSX } from 'preact';
import type { CauseList, ErrorBody, Overview } from '../src/admin/api.ts';
import { Controls } from './controls.tsx';
import { ago, counted, duration, visible } from './format.ts';
import { Fix, type Tone } from './parts/text.tsx';
import { countLetters, type Problem } from './problems.ts';
import { hrefOf } from './route.ts';

export const STATES: Readonly<Record<Overview['state'], { readonly title: string; readonly tone: Tone }>> = {
  running: { title: 'Running', tone: 'good' },
  retrying: { title: 'Retrying', tone: 'warn' },
  paused: { title: 'Paused', tone: 'warn' },
  stopped: { title: 'Stopped', tone: 'bad' },
  held: { title: 'Held', tone: 'bad' },
  unknown: { title: 'No answer', tone: 'bad' },
};

/** Three times the longest that a block waits by default. */
const BEHIND_MS = 30_000;
const NEW_LETTER_MS = 300_000;

interface Props {
  readonly overview: Overview;
  readonly error?: ErrorBody;
  readonly problems: readonly Problem[];
  readonly causes?: CauseList;
}

/** The stream's state in one sentence, and what to do about it. */
export function Banner({ overview, error, problems, causes }: Props): JSX.Element {
  const { stream, holds, time } = overview;
  const letters = countLetters(causes);
  const { title, tone } = error ? STATES.unknown : headlineOf(overview, causes);
  const grave = problems.filter(({ kind, tone }) => kind !== 'hold' && tone === 'bad').length;
  return (
    <section class={`banner ${tone}`}>
      <div class="headline">
        <span class="dot" />
        <div class="words">
          <h1 aria-live="polite">{title}</h1>
          <p>
            {error ? `${error.message} What you see is from ${new Date(time).toLocaleTimeString()}.` : gistOf(overview)}{' '}
            {letters > 0 && (
              <a class="warn ink" href={hrefOf({ stream, tab: 'letters' })}>
                {counted(letters, 'open letter')}
              </a>
            )}{' '}
            {grave > 0 && (
              <a class="bad ink" href={hrefOf({ stream, tab: 'findings' })}>
                {counted(grave, 'grave finding')}
              </a>
            )}
          </p>
        </div>
        {!error && <Controls overview={overview} />}
      </div>
      {holds.map(({ code, message, fix, since }) => (
        <div key={code} class="hold">
          <p class="meta">
            <code>{code}</code> {time - since > 0 && `began ${ago(since)}`}
          </p>
          <p class="message">{visible(message)}</p>
          {fix && <Fix text={fix} />}
        </div>
      ))}
    </section>
  );
}

function headlineOf({ state, flow, time }: Overview, letters: CauseList | undefined): { title: string; tone: Tone } {
  if (state !== 'running') return STATES[state];
  if ((flow.waitMs ?? 0) > BEHIND_MS) return { title: 'Running behind', tone: 'warn' };
  const hasNewLetters = letters?.causes.some(({ last }) => time - Date.parse(last) < NEW_LETTER_MS);
  return hasNewLetters ? { title: 'Running, with new letters', tone: 'warn' } : STATES.running;
}

function gistOf({ state, members, lag, flow, holds, partitions }: Overview): string {
  const waiting = `${counted(lag, 'record')} ${lag === 1 ? 'is' : 'are'} waiting in Kafka`;
  const backlog = lag > 0 ? `${waiting}.` : '';
  if (state === 'paused') return `No member reads until somebody resumes. ${backlog}`;
  if (state === 'stopped') return `No process is consuming this stream. ${backlog}`;
  if (state === 'retrying') return `It goes on by itself once the fault has passed. ${backlog}`;
  if (holds.some(({ kind }) => kind === 'judgement')) return `It needs your decision. ${backlog}`;
  if (state === 'held') return `It goes on by itself once this is mended. ${backlog}`;
  const group = `${counted(members, 'member')} on ${counted(partitions.length, 'partition')}`;
  if (partitions.every(({ end }) => end === 0)) return `${group}. No record has arrived yet.`;
  if (lag === 0) return `${group}, caught up.`;
  const { waitMs = 0, isWaitLonger } = flow;
  if (waitMs <= BEHIND_MS) return isWaitLonger ? `${group}. ${backlog}` : `${group}, ${duration(waitMs)} behind.`;
  return `${group}. ${waiting}, the oldest for ${isWaitLonger ? 'over ' : ''}${duration(waitMs)}.`;
}
