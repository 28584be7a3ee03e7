/** Unsigned 32-bit numbers that grow at their end. */
export class NumberList {
  values: Uint32Array = new Uint32Array(16);
  length = 0;

  push(value: number): void {
    if (this.length === this.values.length) this.reserve(1);
    this.values[this.length++] = value;
  }

  pushCopies(value: number, count: number): void {
    this.reserve(count).fill(value, this.length, this.length + count);
    this.length += count;
  }

  /** The first `count` of the numbers, each plus `base`. */
  pushEach(numbers: Uint16Array, count: number, base: number): void {
    const values = this.reserve(count);
    const { length } = this;
    for (let i = 0; i < count; i++) values[length + i] = base + numbers[i]!;
    this.length = length + count;
  }

  /** Makes room for `count` more, and gives the array that has it. */
  reserve(count: number): Uint32Array {
    if (this.length + count > this.values.length) {
      const larger = new Uint32Array(Math.max(this.length + count, this.values.length * 2));
      larger.set(this.values);
      this.values = larger;
    }
    return this.values;
  }

  /** Where entry `index` starts, in a list of where each entry ends. */
  startOf(index: number): number {
    return index === 0 ? 0 : this.values[index - 1]!;
  }
}

/** A flag for each row, which costs nothing for the rows that lack it. */
export class Flags {
  private flags: Uint8Array = new Uint8Array(16);
  private end = 0;

  /** Flags `count` rows, which lie after all that are flagged. */
  set(from: number, count: number): void {
    this.end = from + count;
    if (this.end > this.flags.length) {
      const larger = new Uint8Array(this.end * 2);
      larger.set(this.flags);
      this.flags = larger;
    }
    for (let row = from; row < this.end; row++) this.flags[row] = 1;
  }

  has(row: number): boolean {
    return row < this.end && this.flags[row] === 1;
  }

  count(): number {
    let count = 0;
    for (let row = 0; row < this.end; row++) count += this.flags[row]!;
    return count;
  }

  countIn(rows: Uint32Array): number {
    if (this.end === 0) return 0;
    let count = 0;
    for (let i = 0; i < rows.length; i++) if (this.has(rows[i]!)) count++;
    return count;
  }

  truncate(length: number): void {
    if (length >= this.end) return;
    this.flags.fill(0, length, this.end);
    this.end = length;
  }
}
