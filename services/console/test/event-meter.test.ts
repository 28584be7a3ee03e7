import { Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { EventMeter } from '../src/metrics/event-meter.ts';
import { createInstruments } from '../src/metrics/instruments.ts';

function metered() {
  const registry = new Registry();
  const meter = new EventMeter(createInstruments(registry));
  return async (stream, ...events) => {
    for (const event of events) meter.record(stream, event);
    const lines = (await registry.metrics()).replace(/viewgate_|"/g, '').split('\n');
    return lines.filter((line) => /^\w/.test(line) && !/^audit_(timestamp|duration)/.test(line));
  };
}

const audited = (...hops) => ({ event: 'audited', ms: 5, hops });

test("an audit replaces its own stream's results, and a member that cedes the job keeps none", async () => {
  const after = metered();
  await after('b', audited({ view: 'other', ok: true, judged: false }));
  await after('a', audited({ view: 'gone', ok: true, judged: true }));
  expect(await after('a', audited({ view: 'v', ok: false, judged: true, share: 0.85 }))).toEqual([
    'audit_ok{stream=b,view=other} 1',
    'audit_ok{stream=a,view=v} 0',
    'audit_judged{stream=b,view=other} 0',
    'audit_judged{stream=a,view=v} 1',
    'audit_pass_ratio{stream=a,view=v} 0.85',
  ]);
  expect((await after('a', { event: 'audit-ceded' })).filter((line) => line.includes('stream=a'))).toEqual([]);
});

test('a mended finding of the check leaves no series', async () => {
  const after = metered();
  const finding = { rule: 'join', severity: 'warning', object: 'v' };
  expect(await after('a', { event: 'checked', findings: [finding, finding] })).toEqual([
    'check_findings{stream=a,rule=join,severity=warning,object=v} 2',
  ]);
  expect(await after('a', { event: 'checked', findings: [] })).toEqual([]);
});

test('duplicates, block sizing and ingest are counted', async () => {
  const lines = await metered()(
    'a',
    { event: 'winners-recorded', block: 'x', duplicates: 3 },
    { event: 'wait-chosen', ms: 2500, reason: '' },
    { event: 'events-ingested', status: 200, requests: 2, accepted: 9, rejected: 1 },
  );
  expect(lines).toEqual([
    'duplicates_total{stream=a} 3',
    'block_wait_seconds{stream=a} 2.5',
    'ingest_requests_total{stream=a,status=200} 2',
    'ingest_events_total{stream=a,outcome=accepted} 9',
    'ingest_events_total{stream=a,outcome=rejected} 1',
  ]);
});
