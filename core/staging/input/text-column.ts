import { copyBytes, viewOf } from '../bytes.ts';

export const GROUP_ROWS = 32_768;
/** Each value follows its length. */
export const LENGTH_BYTES = 4;
/** Values are copied by the word, so a copy may run this far past a value's end. */
export const SLACK_BYTES = 8;
const FIRST_BYTES = 256;

/** One field's texts for a group of rows, laid out as a plain Parquet page holds them. */
export class TextColumn {
  bytes = Buffer.allocUnsafeSlow(FIRST_BYTES);
  view = viewOf(this.bytes);
  /** Where the values of finished rows end. */
  used = 0;
  /** Where the value of the row at hand ends, or 0 while it has none. */
  end = 0;
  /** A bit for each row that has a value. */
  readonly present = new Uint8Array(GROUP_ROWS / 8);

  set(source: DataView, start: number, end: number): void {
    const first = this.#reserve(end - start);
    this.end = copyBytes(source, start, end, this.view, first);
  }

  /** Takes text in which each `quote` stands twice. */
  setUndoubled(source: Buffer, start: number, end: number, quote: number): void {
    let at = this.#reserve(end - start);
    const { bytes } = this;
    for (let from = start; from < end; from++) {
      bytes[at++] = source[from] as number;
      if (source[from] === quote) from++;
    }
    this.end = at;
  }

  setText(text: string): void {
    const first = this.#reserve(3 * text.length);
    this.end = first + this.bytes.write(text, first);
  }

  /** Spells a whole number that is not negative. */
  setCount(count: number): void {
    const digits = String(count);
    let at = this.#reserve(digits.length);
    for (let index = 0; index < digits.length; index++) this.bytes[at++] = digits.charCodeAt(index);
    this.end = at;
  }

  /** Returns how many bytes the row adds. */
  endRow(row: number): number {
    const { used, end } = this;
    if (end === 0) return 0;
    this.view.setInt32(used, end - used - LENGTH_BYTES, true);
    this.present[row >> 3] = (this.present[row >> 3] as number) | (1 << (row & 7));
    this.used = end;
    this.end = 0;
    return end - used;
  }

  /** Gives back the room that one long value once took. */
  clear(): void {
    const enough = 4 * this.used + FIRST_BYTES;
    this.used = 0;
    this.present.fill(0);
    if (this.bytes.length > enough) this.#resize(enough);
  }

  #reserve(size: number): number {
    const needed = this.used + LENGTH_BYTES + size + SLACK_BYTES;
    if (needed > this.bytes.length) this.#resize(Math.max(needed, 2 * this.bytes.length));
    return this.used + LENGTH_BYTES;
  }

  #resize(size: number): void {
    const bytes = Buffer.allocUnsafeSlow(size);
    this.bytes.copy(bytes, 0, 0, this.used);
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }
}
