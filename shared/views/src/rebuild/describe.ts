import { type ClickHouse, isSyntax, tokenize } from '@viewgate/clickhouse';
import { readParts } from './batches.ts';
import { isSame, isSwap, nameOf, type Plan, type Target, viewsFrom } from './plan.ts';

/** What a rebuild will do, in sentences, and what could make its result differ from what is there. */
export async function describePlan(
  clickhouse: ClickHouse,
  plan: Plan,
): Promise<{ steps: string[]; warnings: string[] }> {
  const { view, source, streams, since, targets } = plan;
  const views = viewsFrom({ ...view, select: plan.select });
  const rows = (await readParts(clickhouse, source)).reduce((sum, part) => sum + part.rows, 0).toLocaleString('en-US');
  const pause =
    streams.length > 0
      ? `Pause ${streams.join(', ')} for a moment`
      : 'Wait for a moment with no insert, since no stream feeds it';
  const range = typeof since === 'number' ? new Date(since).toISOString() : undefined;
  const renamed = targets.find(({ old, destination, owner }) => !isSame(destination, owner ?? old));
  const describeTarget = ({ destination, definition }: Target): string =>
    `Build a fresh ${nameOf(destination)} on the side${definition ? `: ${definition}` : '.'}`;

  const steps = [
    ...targets.map(describeTarget),
    `${pause}, take a snapshot of ${source.name} (${rows} rows), and keep a copy of the rows that come later.`,
    since !== 'now' &&
      `Run ${views.map(({ name }) => name).join(', ')} over the snapshot${range ? `, from ${plan.timeColumn} = ${range} on` : ''}. Rows that throw become letters.`,
    since !== undefined && `Carry over the old rows${range ? ` from before ${range}` : ''}.`,
    'Compare the new rows with the old, and stop if they look empty.',
    `${pause}, catch up, and switch${plan.select === view.select ? '.' : ` to: ${plan.select}`}`,
    `Supersede the letters that the rebuild has dealt with, and keep the old rows${isSwap(plan) ? '' : ' if they differ'}.`,
  ];
  const warnings = [
    renamed &&
      `${renamed.old.name} gets no more rows: queries must read ${nameOf(renamed.destination)}. Views below it are changed to do so.`,
    ...views.map(
      ({ name, select }) =>
        dependsOnToday(select) &&
        `${name} reads the clock, chance or other tables, and history will get today's values.`,
    ),
  ];
  const said = (sentences: unknown[]): string[] => sentences.filter((sentence) => typeof sentence === 'string');
  return { steps: said(steps), warnings: said(warnings) };
}

function dependsOnToday(select: string): boolean {
  return tokenize(select).some((token, at, tokens) =>
    isSyntax(tokens[at + 1], '(') && /^(now|today|rand|generate|dictGet|joinGet)/.test(token.text)
      ? true
      : isSyntax(token, 'JOIN') && !isSyntax(tokens[at - 1], 'ARRAY'),
  );
}
