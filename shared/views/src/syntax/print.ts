import { quoteName } from '@viewgate/clickhouse';
import type { Expression } from './tree.ts';

const OPERATORS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    plus: '+',
    minus: '-',
    multiply: '*',
    divide: '/',
    modulo: '%',
    equals: '=',
    notEquals: '!=',
    less: '<',
    lessOrEquals: '<=',
    greater: '>',
    greaterOrEquals: '>=',
    and: 'AND',
    or: 'OR',
  }),
);

/** Gives the SQL that stands for a part, or nothing to have it printed as it is. */
export type Substitute = (part: Expression) => string | undefined;

/**
 * SQL over the columns of the tables, with what subqueries in FROM compute written in place. A subquery in an expression
 * and the frame of a window function are shown as `…`, so that text is for people only.
 */
export function sqlOf(expression: Expression, substitute: Substitute = () => undefined): string {
  const print = (part: Expression, isOperand: boolean): string => {
    const given = substitute(part);
    if (given !== undefined) return given;
    const list = (parts: readonly Expression[]): string => `(${parts.map((item) => print(item, false)).join(', ')})`;
    switch (part.kind) {
      case 'constant':
        return part.sql;
      case 'column':
        return part.definitions[0] ? print(part.definitions[0], isOperand) : identifier(part.name);
      case 'lambda':
        return `(${part.parameters.map(quoteName).join(', ')}) -> ${print(part.body, true)}`;
      case 'subquery':
        return '(…)';
      case 'call': {
        const operator = OPERATORS.get(part.name);
        if (operator) {
          const sql = part.arguments.map((operand) => print(operand, true)).join(` ${operator} `);
          return isOperand ? `(${sql})` : sql;
        }
        const parameters = part.parameters.length > 0 ? list(part.parameters) : '';
        const suffix = `${part.suffix ? ` ${part.suffix}` : ''}${part.role === 'window' ? ' OVER (…)' : ''}`;
        return `${part.name}${parameters}${list(part.arguments)}${suffix}`;
      }
    }
  };
  return print(expression, false);
}

/** Words that would be read as something else than a column. */
const RESERVED = /^(null|true|false|inf|infinity|nan|all|distinct|select|from|not|case|interval|top|with|table)$/i;

/** Quoted only where it must be. */
export function identifier(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) && !RESERVED.test(name) ? name : quoteName(name);
}
