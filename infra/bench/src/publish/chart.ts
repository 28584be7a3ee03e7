import { INPUTS } from '../inputs/index.ts';
import { spelled } from '../report.ts';
import { lineOf, type Results } from './tables.ts';

// Middle tones, which a white page and a dark one both set off.
const INK = '#768390';
const OURS = '#2f81f7';
const WIDTH = 820;
const HEADLINE = { top: 36, pitch: 30, labelWidth: 250, barWidth: 480 };
const GRID = { top: 180, pitch: 20, labelWidth: 250, barWidth: 110 };
const CAPTIONS = {
  viewgate: 'viewgate, exactly once',
  'Kafka engine': 'Kafka table engine, at least once',
  'Native limit': 'The limit: ready blocks, no Kafka',
};

/** The rates of `speed`, and below them every other Kafka input as a multiple of the engine's rate. */
export function chartOf(results: Results): string {
  const rateOf = (name: string, label: string): number => lineOf(results[name], label)?.rowsPerSecond ?? Number.NaN;
  const rates = Object.entries(CAPTIONS)
    .map(([label, caption]) => ({ label, caption, rate: rateOf('speed', label) }))
    .filter(({ rate }) => rate > 0);
  const fastest = Math.max(...rates.map(({ rate }) => rate));
  const headline = rates.map(({ label, caption, rate }, row) => {
    const look = label === 'viewgate' ? `fill="${OURS}"` : `fill-opacity="${label === 'Native limit' ? 0.3 : 0.8}"`;
    const length = (rate / fastest) * HEADLINE.barWidth;
    return bar(HEADLINE.labelWidth, HEADLINE.top + row * HEADLINE.pitch, length, 22, look, caption, spelled(rate));
  });

  const ratios = Object.entries(INPUTS)
    .map(([name, { description }]) => ({ description, ratio: rateOf(name, 'viewgate') / rateOf(name, 'Kafka engine') }))
    .filter(({ ratio }) => ratio > 0);
  const unit = GRID.barWidth / Math.max(1, ...ratios.map(({ ratio }) => ratio));
  const perColumn = Math.ceil(ratios.length / 2);
  const grid = ratios.map(({ description, ratio }, index) => {
    const x = GRID.labelWidth + (index < perColumn ? 0 : WIDTH / 2);
    const y = GRID.top + (index % perColumn) * GRID.pitch;
    const engineMark = `<rect x="${(x + unit).toFixed(1)}" y="${y + 13}" width="1.5" height="4"/>`;
    return bar(x, y, ratio * unit, 12, `fill="${OURS}"`, description, `${ratio.toFixed(1)}×`) + engineMark;
  });

  const height = GRID.top + perColumn * GRID.pitch + 4;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" height="${height}" role="img"`,
    `  font-family="-apple-system, 'Segoe UI', Helvetica, Arial, sans-serif" font-size="13" fill="${INK}">`,
    "<title>viewgate's speed beside ClickHouse's Kafka engine</title>",
    heading(HEADLINE.top, 'Rows a second, from JSON in Kafka into a table with three views'),
    ...headline,
    heading(GRID.top, "Other inputs, as a multiple of the Kafka engine's rate (the tick is 1×)"),
    ...grid,
    '</svg>\n',
  ].join('\n');
}

function heading(above: number, text: string): string {
  return `<text y="${above - 16}" font-size="15" font-weight="600">${text}</text>`;
}

function bar(
  x: number,
  y: number,
  length: number,
  height: number,
  look: string,
  caption: string,
  value: string,
): string {
  const baseline = y + height / 2 + 4.5;
  return [
    `<text x="${x - 8}" y="${baseline}" text-anchor="end">${caption}</text>`,
    `<rect x="${x}" y="${y}" width="${length.toFixed(1)}" height="${height}" rx="2" ${look}/>`,
    `<text x="${(x + length + 6).toFixed(1)}" y="${baseline}" font-weight="600">${value}</text>`,
  ].join('');
}
