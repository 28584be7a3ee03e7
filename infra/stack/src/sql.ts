/** Settings, and query parameters as `param_<name>`. */
export type UrlParams = Record<string, string | number>;

export interface Database {
  readonly name: string;
  /** The server's. */
  readonly url: string;
  /** Runs statements in this database, each ending in a semicolon at the end of a line, and gives the last's output. */
  sql(script: string, params?: UrlParams): Promise<string>;
  /** 64-bit integers come as numbers: select `toString(x)` where that would round. */
  rows<Row = Record<string, unknown>>(query: string, params?: UrlParams): Promise<Row[]>;
  count(table: string): Promise<number>;
  drop(): Promise<void>;
}

/** One statement by plain HTTP, so that what checks the product shares no code with it. */
export async function execute(url: string, statement: string, params: UrlParams = {}, data?: Buffer): Promise<Buffer> {
  const search = new URLSearchParams(
    Object.entries(params).map(([name, value]): [string, string] => [name, `${value}`]),
  );
  if (data) search.set('query', statement);
  const response = await fetch(`${url}/?${search}`, { method: 'POST', body: data ?? statement });
  const body = Buffer.from(await response.arrayBuffer());
  if (!response.ok) throw new Error(body.toString().trim());
  return body;
}

export async function createDatabase(url: string, name: string): Promise<Database> {
  const identifier = `\`${name.replace(/[\\`]/g, '\\$&')}\``;
  const sql: Database['sql'] = async (script, params) => {
    let output = '';
    for (const statement of script.split(/;[ \t]*$/m).filter((text) => text.trim())) {
      output = (await execute(url, statement, { database: name, ...params })).toString();
    }
    return output.replace(/\n$/, '');
  };
  await execute(url, `CREATE DATABASE ${identifier}`);
  return {
    name,
    url,
    sql,
    rows: async (query, params) => {
      const lines = await sql(query, { default_format: 'JSONEachRow', ...params });
      return lines ? lines.split('\n').map((line) => JSON.parse(line)) : [];
    },
    count: async (table) => Number(await sql(`SELECT count() FROM ${table}`)),
    drop: async () => {
      await execute(url, `DROP DATABASE IF EXISTS ${identifier}`);
    },
  };
}
