import { marksBelow, spread, unmarkedBytes, viewOf } from '../bytes.ts';
import { type InputFile, tooManyFields, unreadable } from './model.ts';

const [LINE_FEED, CARRIAGE_RETURN, SPACE] = [0x0a, 0x0d, 0x20];
/** Excel may pad a row with separators up to its last column. */
const MAX_CELLS = 16_384;

export const INCOMPLETE = -1;
export const UNCLOSED_QUOTE = -2;
export const TEXT_AFTER_QUOTE = -3;
export const TOO_MANY_CELLS = -4;

/** What a negative code means to the user. */
export function recordFault(code: number, file: InputFile, row: number): Error {
  if (code === TOO_MANY_CELLS) return tooManyFields(file, row);
  return unreadable(
    file,
    row,
    code === TEXT_AFTER_QUOTE ? 'text follows a closing quote' : 'a quote is never closed',
    'Correct the file. If quotes are ordinary characters in it, set quote = "" in the csv block.',
  );
}

/** Moves on by the word, and stops at `special`, at anything that may end a line, or just short of `end`. */
function skipPlain(view: DataView, start: number, end: number, special: number): number {
  let at = start;
  for (let plain = 4; plain === 4 && at + 4 < end; at += plain) {
    const word = view.getInt32(at, true);
    plain = unmarkedBytes(marksBelow(word, CARRIAGE_RETURN + 1) | marksBelow(word ^ spread(special), 1));
  }
  return at;
}

/** Finds the cells of one CSV record at a time, without copying them. A record ends at LF, CRLF or CR. */
export class CsvRecord {
  readonly starts: number[] = [];
  readonly ends: number[] = [];
  readonly quoted: boolean[] = [];
  count = 0;
  /** Line ends inside the record's quoted cells. */
  innerLines = 0;
  /** For a quoted cell, whether it holds a quote, which then stands twice. */
  readonly doubled: boolean[] = [];
  /** Of the bytes that were read last. */
  view = viewOf(Buffer.alloc(0));
  #bytes: Buffer | undefined;
  /** -1 where there is none. */
  readonly quote: number;
  readonly #delimiter: Buffer;

  constructor(delimiter: string, quote: string) {
    this.#delimiter = Buffer.from(delimiter);
    this.quote = quote === '' ? -1 : quote.charCodeAt(0);
  }

  /** Returns where the next record starts, or one of the negative codes. */
  read(bytes: Buffer, start: number, last: boolean): number {
    if (bytes !== this.#bytes) [this.#bytes, this.view] = [bytes, viewOf(bytes)];
    const { view } = this;
    const delimiter = this.#delimiter[0] as number;
    const step = this.#delimiter.length;
    const quote = this.quote;
    const length = bytes.length;
    this.count = 0;
    this.innerLines = 0;
    for (let at = start; ; at += step) {
      const cell = this.count++;
      if (cell > MAX_CELLS) return TOO_MANY_CELLS;
      let opening = at;
      if (delimiter !== SPACE) while (opening < length && bytes[opening] === SPACE) opening++;
      if (opening < length && bytes[opening] === quote) {
        let doubled = false;
        for (at = opening + 1; ; at++) {
          at = skipPlain(view, at, length, quote);
          if (at >= length) return last ? UNCLOSED_QUOTE : INCOMPLETE;
          const byte = bytes[at];
          if (byte === LINE_FEED || (byte === CARRIAGE_RETURN && bytes[at + 1] !== LINE_FEED)) this.innerLines++;
          else if (byte !== quote) continue;
          else if (bytes[++at] === quote) doubled = true;
          else break;
        }
        this.doubled[cell] = doubled;
        this.#note(cell, opening + 1, at - 1, true);
        if (delimiter !== SPACE) while (at < length && bytes[at] === SPACE) at++;
      } else {
        const from = at;
        for (; at < length; at++) {
          at = skipPlain(view, at, length, delimiter);
          const byte = bytes[at];
          if (byte === LINE_FEED || byte === CARRIAGE_RETURN) break;
          if (byte === delimiter && (step === 1 || this.#delimits(bytes, at))) break;
        }
        this.#note(cell, from, at, false);
      }
      if (at >= length) return last ? length : INCOMPLETE;
      const byte = bytes[at];
      if (byte === LINE_FEED) return at + 1;
      if (byte === CARRIAGE_RETURN) {
        if (at + 1 === length && !last) return INCOMPLETE;
        return bytes[at + 1] === LINE_FEED ? at + 2 : at + 1;
      }
      if (byte === delimiter && (step === 1 || this.#delimits(bytes, at))) continue;
      return at + step > length && !last ? INCOMPLETE : TEXT_AFTER_QUOTE;
    }
  }

  isEmpty(cell: number): boolean {
    return this.starts[cell] === this.ends[cell];
  }

  text(bytes: Buffer, cell: number): string {
    const text = bytes.toString('utf8', this.starts[cell], this.ends[cell]);
    if (!this.quoted[cell]) return text;
    const quote = String.fromCharCode(this.quote);
    return text.split(quote + quote).join(quote);
  }

  #delimits(bytes: Buffer, at: number): boolean {
    return this.#delimiter.every((byte, index) => bytes[at + index] === byte);
  }

  #note(cell: number, start: number, end: number, quoted: boolean): void {
    this.starts[cell] = start;
    this.ends[cell] = end;
    this.quoted[cell] = quoted;
  }
}
