export const range = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index);
export const except = (ids, ...left) => ids.filter((id) => !left.flat().includes(id));

export const SOURCE = 'CREATE TABLE src (id UInt32, x UInt32, y UInt32) ENGINE = MergeTree ORDER BY id;\n';

/** A target with ids, and a view into it named after it. */
export const view = (name, select) => `
  CREATE TABLE ${name} (id UInt32, x UInt32, y UInt32, v UInt32) ENGINE = MergeTree ORDER BY id;
  CREATE MATERIALIZED VIEW ${name}_mv TO ${name} AS ${select};\n`;

export const SUM_VIEW = `
  CREATE TABLE total (n UInt64) ENGINE = SummingMergeTree ORDER BY tuple();
  CREATE MATERIALIZED VIEW total_mv TO total AS SELECT count() AS n FROM src;\n`;

/** `a` throws where x is 0, and `b` where y is 0. `aa` is below `a`. */
export const STANDARD = [
  SOURCE,
  view('plain', 'SELECT id FROM src'),
  view('a', 'SELECT id, y, intDiv(10, x) AS v FROM src'),
  view('aa', 'SELECT id FROM a'),
  view('b', 'SELECT id, intDiv(10, y) AS v FROM src'),
  SUM_VIEW,
].join('');

export const MEND_A = 'ALTER TABLE a_mv MODIFY QUERY SELECT id, y, intDivOrZero(10, x) AS v FROM $db.src;\n';
export const MEND_B = 'ALTER TABLE b_mv MODIFY QUERY SELECT id, intDivOrZero(10, y) AS v FROM $db.src;\n';

export const events = (ids, { x = [], y = [] } = {}) =>
  ids.map((id) => ({ id, x: x.includes(id) ? 0 : 1 + (id % 7), y: y.includes(id) ? 0 : 1 + (id % 5) }));

/** What the standard graph holds. */
export async function contents(scenario) {
  const tables = ['src', 'plain', 'a', 'aa', 'b'];
  const ids = await Promise.all(tables.map((table) => scenario.ids(table)));
  const [total] = await scenario.column('SELECT sum(n) FROM total');
  return { ...Object.fromEntries(tables.map((table, index) => [table, ids[index]])), total };
}

/** What it should hold, when `a` and `b` lack these ids. */
export const expected = (ids, { x = [], y = [] } = {}) => ({
  src: ids,
  plain: ids,
  a: except(ids, x),
  aa: except(ids, x),
  b: except(ids, y),
  total: ids.length,
});

/** The open letters, each as its stage or path and its message's id. */
export async function letterList(scenario) {
  const short = (name) => name.replace(`${scenario.db.name}.`, '');
  const idOf = ({ mended, value }) => /"id": ?(\d+)/.exec(mended ?? value)?.[1];
  const letters = await scenario.letters();
  return letters
    .map((letter) => `${letter.stage === 'view' ? letter.path.map(short).join('>') : letter.stage} ${idOf(letter)}`)
    .sort();
}
