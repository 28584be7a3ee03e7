export function tooLarge(limit: number): RangeError {
  return new RangeError(`it holds more than the limit of ${limit} bytes`);
}

/** Most batches are one piece, which needs no copy. The others go into `spare` if they fit, which spares an allocation. */
export function joinPieces(pieces: readonly Buffer[], spare?: Buffer): Buffer {
  if (pieces.length === 1) return pieces[0]!;
  if (!spare || pieces.reduce((sum, { length }) => sum + length, 0) > spare.length) return Buffer.concat(pieces);
  let size = 0;
  for (const piece of pieces) {
    spare.set(piece, size);
    size += piece.length;
  }
  return spare.subarray(0, size);
}
