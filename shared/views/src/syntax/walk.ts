import type { Call, Expression, Relation, Select } from './tree.ts';

/** A column's operands are what it stands for in a subquery. */
export function operandsOf(expression: Expression): readonly Expression[] {
  if (expression.kind === 'call') return expression.arguments;
  if (expression.kind === 'lambda') return [expression.body];
  return expression.kind === 'column' ? expression.definitions : [];
}

/** The expressions and all that they are made from, each once. It does not look below those that `isLeaf` accepts. */
export function partsOf(
  expressions: readonly Expression[],
  isLeaf: (part: Expression) => boolean = () => false,
): Expression[] {
  const parts = new Set(expressions);
  // A Set's iterator also visits what is added on the way.
  for (const part of parts) if (!isLeaf(part)) for (const operand of operandsOf(part)) parts.add(operand);
  return [...parts];
}

export function isAggregate(expression: Expression): expression is Call & { role: 'aggregate' } {
  return expression.kind === 'call' && expression.role === 'aggregate';
}

/** The outermost aggregate functions behind the expressions, in this SELECT or in a subquery. */
export function aggregatesOf(...expressions: Expression[]): Call[] {
  return partsOf(expressions, isAggregate).filter(isAggregate);
}

/** Follows a column that subqueries only pass on, to where it is computed or read. */
export function originsOf(expression: Expression): Expression[] {
  const isPassedOn = (part: Expression): boolean => part.kind === 'column' && part.definitions.length > 0;
  return partsOf([expression], (part) => !isPassedOn(part)).filter((part) => !isPassedOn(part));
}

/** Every expression written in this SELECT itself, and in the conditions of its joins. */
export function expressionsOf(select: Select): Expression[] {
  const conditionsOf = (from: Relation): Expression[] => {
    if (from.kind === 'join') return [...conditionsOf(from.left), ...from.conditions];
    return from.kind === 'array-join' ? conditionsOf(from.left) : [];
  };
  const { outputs, filters, groupBy, having, orderBy, qualify, from } = select;
  const clauses = [filters, groupBy, having ?? [], orderBy, qualify ?? [], conditionsOf(from)].flat();
  return partsOf([...outputs.map(({ expression }) => expression), ...clauses], ({ kind }) => kind === 'column');
}

/** The relation and all that it reads, through FROM and through subqueries in expressions: its joins, tables and SELECTs. */
export function relationsOf(relation: Relation): Relation[] {
  const relations = new Set([relation]);
  for (const outer of relations) for (const inner of inputsOf(outer)) relations.add(inner);
  return [...relations];
}

function inputsOf(relation: Relation): readonly Relation[] {
  switch (relation.kind) {
    case 'select':
      return [relation.from, ...subqueriesOf(relation)];
    case 'union':
      return relation.queries;
    case 'join':
      return [relation.left, relation.right];
    case 'array-join':
      return [relation.left];
    default:
      return [];
  }
}

export function subqueriesOf(select: Select): Relation[] {
  return expressionsOf(select).flatMap((part) => (part.kind === 'subquery' ? part.relation : []));
}

/** The `db.name` of each table that it reads. */
export function tablesReadBy(relation: Relation): string[] {
  return [...new Set(relationsOf(relation).flatMap((part) => (part.kind === 'table' ? part.name : [])))];
}
