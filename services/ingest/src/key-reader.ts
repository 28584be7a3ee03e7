import { Capture, JsonScanner, PathTree, type Writer } from '@viewgate/columns';

const SEPARATOR = Buffer.from([0]);

/** Finds fields as the decoder does, so that `42` and `"42"` are one key, in whatever letter case the name comes. */
export class KeyReader {
  private readonly captures: readonly Capture[];
  private readonly root: Writer;
  private readonly scanner: JsonScanner;

  constructor(fields: readonly string[], nesting: number) {
    const paths = new PathTree();
    this.captures = fields.map((field) => {
      const capture = new Capture();
      paths.addReader(field, capture);
      return capture;
    });
    const ignore = (): void => {};
    this.root = paths.toWriter(ignore, ignore);
    this.scanner = new JsonScanner(nesting);
  }

  /** The fields' text, joined. Null if one is missing, null or empty. */
  read(body: Buffer, start: number, end: number): Buffer | null {
    for (const capture of this.captures) capture.clear();
    this.scanner.open(body, end);
    this.scanner.value(start, this.root, 0);
    const parts: Buffer[] = [];
    for (const { exists, text } of this.captures) {
      if (!exists || text.startOf(0) === text.data.length) return null;
      if (parts.length > 0) parts.push(SEPARATOR);
      parts.push(text.data.bytes.subarray(text.startOf(0), text.data.length));
    }
    return Buffer.concat(parts);
  }
}
