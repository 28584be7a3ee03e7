import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { AuditReport, ErrorBody, Finding } from '../src/admin/api.ts';
import { errorBodyOf, runJob } from './client.ts';
import { ago, counted, percent, visible, whole } from './format.ts';
import { Chip, Empty, Fix, Prose, Trouble } from './parts/text.tsx';
import { type Polled, refreshAll } from './use-poll.ts';

interface Props {
  readonly stream: string;
  readonly check: Polled<{ findings: Finding[] }>;
  readonly audit: Polled<{ audit: AuditReport | null }>;
}

const TONES = { error: 'bad', warning: 'warn', info: 'calm' } as const;

export function Findings({ stream, check, audit }: Props): JSX.Element {
  const findings = check.data?.findings;
  return (
    <div class="halves">
      <section class="panel">
        <header>
          <div>
            <h2>Check</h2>
            <p class="meta">Mistakes in how the tables and views are defined</p>
          </div>
          <button type="button" onClick={refreshAll}>
            Check again
          </button>
        </header>
        {check.error && <Trouble error={check.error} />}
        {!findings && !check.error && <Empty title="Checking…" />}
        {findings?.length === 0 && (
          <Empty title="No findings">No rule has anything to say of these tables and views.</Empty>
        )}
        {findings?.map(({ severity, rule, object, message, fix, fixKind }) => (
          <article key={rule + object + fix} class="finding">
            <h3>
              <Chip tone={TONES[severity]}>{severity}</Chip> {object} <code>{rule}</code>
            </h3>
            <Prose text={message} />
            <Fix text={fix} isCode={fixKind !== 'advice'} />
          </article>
        ))}
      </section>
      <Audit stream={stream} audit={audit} />
    </div>
  );
}

function Audit({ stream, audit }: Omit<Props, 'check'>): JSX.Element {
  const [running, setRunning] = useState<AbortController>();
  const [own, setOwn] = useState<{ report?: AuditReport; error?: ErrorBody }>({});
  useEffect(() => {
    if (!running) return undefined;
    void runJob<AuditReport>(`/${stream}/audit`, {}, running.signal)
      .then(
        (report) => setOwn({ report }),
        (error: unknown) => setOwn(running.signal.aborted ? {} : { error: errorBodyOf(error) }),
      )
      .then(() => setRunning(undefined))
      .then(refreshAll);
    return () => running.abort();
  }, [running, stream]);

  const kept = audit.data?.audit ?? undefined;
  const report = (own.report?.time ?? 0) > (kept?.time ?? 0) ? own.report : kept;
  const error = own.error ?? audit.error;
  return (
    <section class="panel">
      <header>
        <div>
          <h2>Audit</h2>
          <p class="meta">Whether each table holds what it should{report && `, as of ${ago(report.time)}`}</p>
        </div>
        <button type="button" onClick={() => setRunning(running ? undefined : new AbortController())}>
          {running ? 'Stop' : 'Audit now'}
        </button>
      </header>
      {running && <progress aria-label="Auditing" />}
      {error && <Trouble error={error} />}
      {audit.data && !report && <Empty title="No audit yet">The latest audit by any member will show here.</Empty>}
      {report?.hops.map((hop) => (
        <AuditedHop key={hop.kind + hop.view} hop={hop} />
      ))}
    </section>
  );
}

function AuditedHop({ hop }: { hop: AuditReport['hops'][number] }): JSX.Element {
  const { ok, judged, kind, source, view, expected, actual = 0, unit, share, lettered, findings, reasons } = hop;
  const figures = [
    expected && `${whole(actual)} of ${whole(expected)} ${unit === 'rows' || unit === 'keys' ? unit : `in ${unit}`}`,
    share !== undefined && `passes ${percent(share)}`,
    lettered && `${counted(lettered, 'row')} in letters`,
  ];
  return (
    <article class="finding">
      <h3>
        <Chip tone={!ok ? 'bad' : judged ? 'good' : 'calm'}>{!ok ? 'finding' : judged ? 'ok' : 'not judged'}</Chip>{' '}
        {kind === 'kafka' ? `${source} → ${view}` : view} <span class="meta">{figures.filter(Boolean).join(', ')}</span>
      </h3>
      {findings.map(({ message, period, fix }) => [
        <Prose key={message} text={period ? `${message} From ${period.from} to ${period.to}.` : message} />,
        <Fix key={`fix ${message}`} text={fix} />,
      ])}
      {reasons.map((reason) => (
        <p key={reason} class="meta">
          {visible(reason)}
        </p>
      ))}
    </article>
  );
}
