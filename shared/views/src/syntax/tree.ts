/** A SELECT as the server resolved it: `*`, aliases, CTEs, SQL functions, GROUP BY ALL and positions are spelt out. */
export type Query = Select | Union;

export type Expression = Column | Constant | Call | Lambda | Subquery;

export interface Column {
  readonly kind: 'column';
  readonly name: string;
  readonly type: string;
  /** The very node of the FROM clause, if it is read straight from a table. */
  readonly table?: TableRead;
  /** What it stands for, if it comes from a subquery or an ARRAY JOIN: one expression for each branch of a UNION. */
  readonly definitions: readonly Expression[];
}

export interface Constant {
  readonly kind: 'constant';
  readonly sql: string;
  readonly type: string;
}

/** Operators are calls too: `a + b` is `plus(a, b)`. */
export interface Call {
  readonly kind: 'call';
  readonly name: string;
  readonly role: 'ordinary' | 'aggregate' | 'window';
  /** The first brackets of `quantile(0.9)(x)`. */
  readonly parameters: readonly Expression[];
  readonly arguments: readonly Expression[];
  /** RESPECT NULLS and IGNORE NULLS. */
  readonly suffix?: string;
  readonly type: string;
}

export interface Lambda {
  readonly kind: 'lambda';
  readonly parameters: readonly string[];
  readonly body: Expression;
  readonly type: string;
}

/** A scalar subquery, or the right side of IN. */
export interface Subquery {
  readonly kind: 'subquery';
  readonly relation: Relation;
  readonly type: string;
}

export type Relation = TableRead | TableFunction | Join | ArrayJoin | Query;

export interface TableRead {
  readonly kind: 'table';
  /** `db.name`. */
  readonly name: string;
}

export interface TableFunction {
  readonly kind: 'table-function';
  readonly name: string;
}

export interface Join {
  readonly kind: 'join';
  /** LEFT, INNER, CROSS and so on. */
  readonly side: string;
  /** ALL, ANY, ASOF and so on. */
  readonly strictness: string;
  readonly left: Relation;
  readonly right: Relation;
  /** Joined by AND. USING is given as equalities. */
  readonly conditions: readonly Expression[];
}

export interface ArrayJoin {
  readonly kind: 'array-join';
  readonly left: Relation;
}

export interface Output {
  readonly name: string;
  readonly expression: Expression;
}

export interface Select {
  readonly kind: 'select';
  readonly outputs: readonly Output[];
  readonly from: Relation;
  /** PREWHERE and WHERE, joined by AND. */
  readonly filters: readonly Expression[];
  readonly groupBy: readonly Expression[];
  readonly having?: Expression;
  readonly orderBy: readonly Expression[];
  readonly qualify?: Expression;
  readonly isDistinct: boolean;
  /** LIMIT or OFFSET. */
  readonly hasLimit: boolean;
  readonly hasLimitBy: boolean;
  readonly hasFill: boolean;
  /** Whether outputs, FROM, filters, a plain GROUP BY and HAVING are all there is to it. */
  readonly isBasic: boolean;
}

/** UNION, INTERSECT or EXCEPT. */
export interface Union {
  readonly kind: 'union';
  /** UNION_ALL, UNION_DISTINCT, EXCEPT_ALL and so on. */
  readonly mode: string;
  readonly queries: readonly Query[];
}
