import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { CauseList, CauseSummary } from '../../src/admin/api.ts';
import { ago, counted, percent, sentence, visible, whole } from '../format.ts';
import { Chip, Empty, Trouble } from '../parts/text.tsx';
import { hrefOf, type Route } from '../route.ts';
import type { Polled } from '../use-poll.ts';
import { CauseView } from './cause-view.tsx';
import { type Job, JobDialog } from './job-dialog.tsx';

export function Letters({ route, polled: { data, error } }: { route: Route; polled: Polled<CauseList> }): JSX.Element {
  const { stream = '' } = route;
  const [job, setJob] = useState<Job>();
  const { causes = [], reading, unlisted = 0, isLocked } = data ?? {};
  const isKnown = data && reading === undefined;
  // The order changes with the counts, and must not take the reader to another cause.
  const shown = useRef<string | undefined>(undefined);
  const causeWith = (wanted?: string): CauseSummary | undefined => causes.find(({ id }) => id === wanted);
  const chosen = causeWith(route.cause) ?? causeWith(shown.current) ?? causes[0];
  shown.current = chosen?.id;
  return (
    <div class="stack">
      {error && <Trouble error={error} />}
      {!isKnown && !error && <p class="notice calm">Reading the dead-letter topic: {percent(reading ?? 0)} so far.</p>}
      {isLocked && !job && <p class="notice calm">A replay or a discard is under way. Another one waits for it.</p>}
      {unlisted > 0 && (
        <p class="notice warn">About {counted(unlisted, 'more letter')} will be listed once these are closed.</p>
      )}
      {isKnown && !chosen && (
        <div class="panel">
          <Empty title="No open letters">
            A message that cannot be decoded, or a row that a table or a view refuses, will show here with the reason.
          </Empty>
        </div>
      )}
      {chosen && (
        <div class="mail">
          <nav class="panel causes" aria-label="Causes">
            {causes.map((cause) => (
              <CauseLink key={cause.id} stream={stream} cause={cause} isCurrent={cause === chosen} />
            ))}
          </nav>
          <CauseView
            key={chosen.id}
            stream={stream}
            cause={chosen}
            letter={chosen.id === route.cause ? route.letter : undefined}
            isCounted={Boolean(isKnown)}
            onJob={setJob}
          />
        </div>
      )}
      {job && <JobDialog stream={stream} job={job} onClose={() => setJob(undefined)} />}
    </div>
  );
}

function CauseLink({
  stream,
  cause,
  isCurrent,
}: {
  stream: string;
  cause: CauseSummary;
  isCurrent: boolean;
}): JSX.Element {
  const { id, count, stage, place, error, last } = cause;
  return (
    <a href={hrefOf({ stream, tab: 'letters', cause: id })} aria-current={isCurrent}>
      <span class="row">
        <b>{whole(count)}</b>
        <Chip tone="calm">{stage}</Chip>
        <span class="meta">{ago(last)}</span>
      </span>
      <strong>{sentence(place)}</strong>
      <span class="meta clamp">{visible(error.message.slice(0, 300))}</span>
    </a>
  );
}
