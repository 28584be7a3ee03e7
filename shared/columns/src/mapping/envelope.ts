import { type Recording, Tag } from '../values/recording.ts';
import type { Writer } from '../values/writer.ts';

const [PAYLOAD, SCHEMA, OP, BEFORE, AFTER] = ['payload', 'schema', 'op', 'before', 'after'].map((name) =>
  Buffer.from(name),
);
const OPERATIONS = new Set(Buffer.from('crud'));

/** A Debezium change event in a recording. */
export class Envelope {
  isDelete = false;
  private root = 0;

  constructor(private readonly recording: Recording) {}

  /** Kafka Connect's JSON converter wraps keys and values in `schema` and `payload`. */
  unwrap(): number {
    const payload = this.recording.find(0, PAYLOAD!);
    return payload >= 0 && this.recording.find(0, SCHEMA!) >= 0 ? payload : 0;
  }

  /** The node of the row, or a sentence on why there is none. */
  open(): number | string {
    const { recording } = this;
    this.root = recording.find(0, OP!) >= 0 ? 0 : recording.find(0, PAYLOAD!);
    const op = recording.find(this.root, OP!);
    if (op < 0) return 'The message is not a Debezium change event: it has no "op".';
    const isLetter = recording.tagOf(op) === Tag.text && recording.endOf(op) - recording.startOf(op) === 1;
    const letter = recording.tape.bytes[recording.startOf(op)]!;
    if (!isLetter || !OPERATIONS.has(letter))
      return 'The change event is not a create, read, update or delete of a row.';
    this.isDelete = letter === 0x64;
    const row = recording.find(this.root, this.isDelete ? BEFORE! : AFTER!);
    if (row >= 0 && recording.tagOf(row) === Tag.object) return row;
    return `The change event has no row in "${this.isDelete ? 'before' : 'after'}".`;
  }

  write(steps: readonly Buffer[], column: Writer): boolean {
    let node = this.root;
    for (const step of steps) node = this.recording.find(node, step);
    if (node >= 0) this.recording.replay(node, column);
    return node >= 0;
  }
}
