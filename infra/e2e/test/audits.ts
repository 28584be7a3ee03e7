import { eventually } from '@viewgate/stack/testing';
import { audit } from '@viewgate/views';
import { expect } from 'vitest';
import { Scenario } from '../src/scenario.ts';

export const now = () => Math.floor(Date.now() / 1000);

export async function deliver(s: Scenario, messages) {
  await s.send(messages);
  expect(await s.catchUp(), JSON.stringify(s.eventsOf('held'))).toBe(true);
}

export async function delivered(t, options, messages) {
  const s = await Scenario.create(t, options);
  await deliver(s, messages);
  return s;
}

/** The server dates a view in whole seconds. */
export function nextSecond() {
  const start = now();
  return eventually(() => expect(now()).toBeGreaterThan(start));
}

/** In a new set of connections, as the command has. The hops by their short names. */
export async function hopsOf(s: Scenario, options = {}) {
  const hops = await s.withStream((context, { streams }) => audit(context, streams, options));
  return Object.fromEntries(hops.map((hop) => [hop.view.replace(`${s.db.name}.`, ''), hop]));
}

/** The kinds of a hop's findings, or `ok`, or `unjudged`. */
export function verdictsOf(hops) {
  const verdict = ({ findings, judged }) => findings.map(({ kind }) => kind).join() || (judged ? 'ok' : 'unjudged');
  return Object.fromEntries(Object.entries(hops).map(([name, hop]) => [name, verdict(hop)]));
}

/** Every hop that is not named must be judged ok. */
export async function expectAudit(s: Scenario, others = {}, options = {}) {
  const hops = await hopsOf(s, options);
  const allOk = Object.fromEntries(Object.keys(hops).map((name) => [name, 'ok']));
  const said = Object.values(hops).flatMap(({ reasons, findings }) => [...reasons, ...findings.map((f) => f.message)]);
  expect(verdictsOf(hops), said.join('\n')).toEqual({ ...allOk, ...others });
  return hops;
}

/** A target, and a view into it that is named after it. */
export const hop = (name, columns, engine, select) => `
  CREATE TABLE ${name} (${columns}) ENGINE = ${engine};
  CREATE MATERIALIZED VIEW ${name}_mv TO ${name} AS ${select};\n`;
