export interface SqlFile {
  readonly path: string;
  readonly text: string;
}

export interface Place {
  readonly file: string;
  readonly line: number;
}

export interface Statement extends Place {
  readonly text: string;
  /** A quote or a comment in it runs to the end of the file. */
  readonly isUnclosed: boolean;
}

/** Cuts at the semicolons outside quotes and comments. Only the server parses what is between them. */
export function splitStatements({ path: file, text }: SqlFile): Statement[] {
  const statements: Statement[] = [];
  let line = 1;
  let counted = 0;
  let start: number | undefined;
  let last = 0;
  const finish = (isUnclosed: boolean): void => {
    if (start === undefined) return;
    line += text.slice(counted, start).match(/\r\n?|\n/g)?.length ?? 0;
    counted = start;
    statements.push({ file, line, text: text.slice(start, last), isUnclosed });
    start = undefined;
  };

  // `\s` takes in a byte-order mark.
  const piece = /(\s+|(?:--|#[ !]|\/\/)[^\r\n]*)|\/\*|\$\w*\$|\w+|./sy;
  for (let match = piece.exec(text); match; match = piece.exec(text)) {
    const [mark, blank] = match;
    if (mark === ';') finish(false);
    if (mark === ';' || blank) continue;
    const end = endOf(mark, text, piece.lastIndex);
    piece.lastIndex = end ?? text.length;
    if (mark === '/*' && end !== undefined) continue;
    start ??= match.index;
    last = piece.lastIndex;
    if (end === undefined) finish(true);
  }
  finish(false);
  return statements;
}

/** Where the quote or comment that `mark` opens ends. */
function endOf(mark: string, text: string, from: number): number | undefined {
  if (mark.length > 1 && mark.startsWith('$')) {
    const close = text.indexOf(mark, from);
    return close < 0 ? from : close + mark.length;
  }
  if (mark !== '/*' && !['"', "'", '`'].includes(mark)) return from;
  // Block comments nest.
  const inner = mark === '/*' ? /\/\*|\*\//g : new RegExp(`\\\\.|${mark}`, 'gs');
  inner.lastIndex = from;
  let depth = 1;
  for (let match = inner.exec(text); match; match = inner.exec(text)) {
    if (match[0] === '/*') depth++;
    else if (!match[0].startsWith('\\') && --depth === 0) return inner.lastIndex;
  }
  return undefined;
}
