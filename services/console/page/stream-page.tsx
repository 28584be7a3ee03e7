import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { AuditReport, CauseList, Finding, Overview } from '../src/admin/api.ts';
import { Banner, STATES } from './banner.tsx';
import { Findings } from './findings.tsx';
import { compact } from './format.ts';
import { Letters } from './letters/letters.tsx';
import { Chip, Empty, type Tone, Trouble } from './parts/text.tsx';
import { Graph } from './pipeline/graph.tsx';
import { Plots } from './pipeline/plots.tsx';
import { countLetters, problemsOf } from './problems.ts';
import { hrefOf, type Route } from './route.ts';
import { usePoll } from './use-poll.ts';

export function StreamPage({ route }: { route: Route }): JSX.Element {
  const { stream = '' } = route;
  const tab = route.tab === 'letters' || route.tab === 'findings' ? route.tab : undefined;
  const { data: overview, error } = usePoll<Overview>(`/${stream}`, 2_000);
  const causes = usePoll<CauseList>(`/${stream}/causes`, 2_000);
  const check = usePoll<{ findings: Finding[] }>(`/${stream}/check`, 60_000);
  const audit = usePoll<{ audit: AuditReport | null }>(`/${stream}/audit`, 30_000);

  const state = error ? 'unknown' : overview?.state;
  useEffect(() => {
    document.title = [state && state !== 'running' && STATES[state].title, stream, 'viewgate']
      .filter(Boolean)
      .join(' · ');
  }, [stream, state]);
  if (!overview) return error ? <Trouble error={error} /> : <Empty title="Asking Kafka and ClickHouse…" />;

  const problems = problemsOf(overview, causes.data, check.data?.findings, audit.data?.audit);
  const found = problems.filter(({ kind }) => kind === 'check' || kind === 'audit');
  const tabs: [string | undefined, string, number, Tone][] = [
    [undefined, 'Pipeline', 0, 'calm'],
    ['letters', 'Letters', countLetters(causes.data), 'warn'],
    ['findings', 'Findings', found.length, found.some(({ tone }) => tone === 'bad') ? 'bad' : 'warn'],
  ];
  return (
    <>
      <Banner overview={overview} error={error} problems={problems} causes={causes.data} />
      <nav class="tabs" aria-label="Sections">
        {tabs.map(([name, title, count, tone]) => (
          <a key={title} href={hrefOf({ stream, tab: name })} aria-current={name === tab && 'page'}>
            {title} {count > 0 && <Chip tone={tone}>{compact(count)}</Chip>}
          </a>
        ))}
      </nav>
      {tab === undefined && (
        <div class={error ? 'stack stale' : 'stack'}>
          <Plots overview={overview} />
          <Graph overview={overview} problems={problems} audit={audit.data?.audit} />
        </div>
      )}
      {tab === 'letters' && <Letters route={route} polled={causes} />}
      {tab === 'findings' && <Findings stream={stream} check={check} audit={audit} />}
    </>
  );
}
