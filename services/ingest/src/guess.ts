import type { JsonSpan } from '@viewgate/columns';

const [OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET, COMMA] = [0x7b, 0x7d, 0x5b, 0x5d, 0x2c];

/**
 * Cuts a body wherever one object seems to end and the next to begin, without reading the objects. If the decoder then
 * finds each piece to be one well-formed object, `splitJson` would have made the same cuts, and its scan is saved.
 */
export function guessSpans(body: Buffer, most: number): JsonSpan[] | undefined {
  let start = skipSpace(body, 0);
  const isArray = body[start] === OPEN_BRACKET;
  if (isArray) start = skipSpace(body, start + 1);
  if (body[start] !== OPEN_BRACE) return undefined;

  const spans: JsonSpan[] = [];
  for (
    let end = body.indexOf(CLOSE_BRACE) + 1;
    end > 0 && spans.length < most;
    end = body.indexOf(CLOSE_BRACE, end) + 1
  ) {
    let next = skipSpace(body, end);
    const isLast = isArray
      ? body[next] === CLOSE_BRACKET && skipSpace(body, next + 1) === body.length
      : next === body.length;
    if (!isLast) {
      if (isArray && body[next] !== COMMA) continue;
      if (isArray) next = skipSpace(body, next + 1);
      if (body[next] !== OPEN_BRACE) continue;
    }
    spans.push({ start, end, error: undefined });
    if (isLast) return spans;
    start = next;
  }
  return undefined;
}

function skipSpace(body: Buffer, start: number): number {
  let at = start;
  for (; at < body.length; at++) {
    const byte = body[at];
    if (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09) break;
  }
  return at;
}
