import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { CauseSummary, LetterPage } from '../../src/admin/api.ts';
import { ago, counted, sentence, visible, whole } from '../format.ts';
import { Empty, Trouble } from '../parts/text.tsx';
import { hrefOf } from '../route.ts';
import { usePoll } from '../use-poll.ts';
import { type Job, JobButtons } from './job-dialog.tsx';
import { LetterView } from './letter-view.tsx';

const PAGE_SIZE = 8;

interface Props {
  readonly stream: string;
  readonly cause: CauseSummary;
  readonly letter?: string;
  /** False while the count may still be short of what an action would take. */
  readonly isCounted: boolean;
  onJob(job: Job): void;
}

/** The list stands still while letters arrive, so that the one being read does not move away. */
export function CauseView({ stream, cause, letter, isCounted, onJob }: Props): JSX.Element {
  const { id, count, first, last, place } = cause;
  const [cursors, setCursors] = useState<readonly number[]>([]);
  const before = cursors.length > 0 ? `&before=${cursors.at(-1)}` : '';
  const { data, error } = usePoll<LetterPage>(`/${stream}/letters?cause=${id}&limit=${PAGE_SIZE}${before}`);
  const { letters = [], next } = data ?? {};
  const current = letter ?? letters[0]?.id;
  useEffect(() => {
    if (data?.letters.length === 0 && cursors.length > 0) setCursors([]);
  }, [data, cursors]);

  const selection = { cause: id, until: Date.parse(last) + 1 };
  const skipped = cursors.length * PAGE_SIZE;
  return (
    <div class="stack">
      <section class="panel">
        <header>
          <div>
            <h2>{sentence(place)}</h2>
            <p class="meta">
              {counted(count, 'letter')}, {ago(first) === ago(last) ? ago(last) : `from ${ago(first)} to ${ago(last)}`}
            </p>
          </div>
          <div class="buttons">
            {isCounted && <JobButtons of=" all" onChoose={(kind) => onJob({ kind, selection, count })} />}
          </div>
        </header>
        {current && <LetterView key={current} stream={stream} id={current} onJob={onJob} />}
        {error && <Trouble error={error} />}
        {!current && !error && <Empty title="Reading the letters…" />}
      </section>
      {data && count > 1 && (
        <nav class="panel list" aria-label="Letters of this cause">
          {letters.map((each) => (
            <a
              key={each.id}
              href={hrefOf({ stream, tab: 'letters', cause: id, letter: each.id })}
              aria-current={each.id === current}
            >
              <span class="meta">{`${each.partition}@${each.offset}`}</span>
              <code>{visible(each.excerpt)}</code>
            </a>
          ))}
          <footer>
            <span class="meta">
              {whole(skipped + 1)} to {whole(skipped + letters.length)} of {whole(count)}, newest first
            </span>
            <button
              type="button"
              class="small"
              disabled={skipped === 0}
              onClick={() => setCursors(cursors.slice(0, -1))}
            >
              Newer
            </button>
            <button
              type="button"
              class="small"
              disabled={next === undefined}
              onClick={() => setCursors([...cursors, next ?? 0])}
            >
              Older
            </button>
          </footer>
        </nav>
      )}
    </div>
  );
}
