export function tooLarge(limit: number): RangeError {
  return new RangeError(`it holds more than the limit of ${limit} bytes`);
}

/** Most batches are one piece, which needs no copy. */
export function joinPieces(pieces: readonly Buffer[]): Buffer {
  return pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces);
}
