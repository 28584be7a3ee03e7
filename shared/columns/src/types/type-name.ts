const MAX_DEPTH = 200;
const WORD = /[\w.$+-]+/y;
const SPACE = /\s*/y;
const UNESCAPED: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', 0: '\0' };

/**
 * A type, or one of its arguments. A number is a bare `name`; `'a' = 1` is a quoted name with a value; and in
 * `id UInt8` or `SKIP REGEXP 'x'` the words before the last are labels.
 */
export interface TypeName {
  readonly labels: readonly Word[];
  readonly name: string;
  readonly args: readonly TypeName[];
  readonly value: string | undefined;
}

interface Word {
  readonly text: string;
  readonly quoted: boolean;
}

/** A type that cannot be read, or that no message can fill. */
export class UnfillableType extends Error {}

/** Reads a type as `system.columns` spells it. */
export function parseTypeName(text: string): TypeName {
  const parser = new Parser(text);
  const type = parser.type(0);
  if (parser.peek() !== undefined) parser.fail();
  return type;
}

export function quoteName(name: string): string {
  return `\`${name.replace(/[\\`]/g, '\\$&')}\``;
}

class Parser {
  private at = 0;

  constructor(private readonly text: string) {}

  type(depth: number): TypeName {
    if (depth > MAX_DEPTH) throw new UnfillableType(`it is nested deeper than ${MAX_DEPTH} levels`);
    const labels = [this.word()];
    while (!'(),='.includes(this.peek() ?? ',')) labels.push(this.word());
    const name = labels.pop()!.text;
    const args: TypeName[] = [];
    if (this.take('(') && !this.take(')')) {
      do args.push(this.type(depth + 1));
      while (this.take(','));
      if (!this.take(')')) this.fail();
    }
    return { labels, name, args, value: this.take('=') ? this.word().text : undefined };
  }

  peek(): string | undefined {
    this.match(SPACE);
    return this.text[this.at];
  }

  fail(): never {
    throw new UnfillableType(`its name cannot be read at character ${this.at + 1}`);
  }

  private take(sign: string): boolean {
    if (this.peek() !== sign) return false;
    this.at++;
    return true;
  }

  private word(): Word {
    const quote = this.peek();
    if (quote !== "'" && quote !== '`' && quote !== '"')
      return { text: this.match(WORD) ?? this.fail(), quoted: false };
    let text = '';
    for (this.at++; ; ) {
      const char = this.text[this.at++] ?? this.fail();
      if (char === '\\') {
        const escaped = this.text[this.at++] ?? this.fail();
        text += UNESCAPED[escaped] ?? escaped;
      } else if (char !== quote) text += char;
      else if (this.text[this.at] === quote) text += this.text[this.at++];
      else return { text, quoted: true };
    }
  }

  private match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }
}
