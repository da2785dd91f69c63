import { marksBelow, spread, unmarkedBytes } from '../bytes.ts';
import { LENGTH_BYTES, SLACK_BYTES, type TextColumn } from './text-column.ts';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
const LINE_FEED = 0x0a;
const MINUS = 0x2d;
const PLUS = 0x2b;
const POINT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const LOWER_E = 0x65;
const wordOf = (text: string): number => Buffer.from(text).readInt32LE();
const NULL = wordOf('null');
const TRUE = wordOf('true');
const FALS = wordOf('fals');

export const KIND_BITS = { string: 1, number: 2, bool: 4, nested: 8 } as const;

/** A value of the record that a layout is taken from. */
export interface Member {
  readonly start: number;
  readonly end: number;
  readonly column: TextColumn;
  /** The kinds that its field is known to hold. */
  readonly kinds: number;
}

/**
 * The text between the values of a flat record. Programs write every record alike, and one that repeats the layout
 * can be copied to the spool in a single pass, several times faster than by reading its names.
 */
export class JsonLayout {
  /** The line ends in each record. */
  readonly lines: number;
  /** For each piece of text between values, its length and then its words. */
  readonly #between: Int32Array;
  readonly #columns: readonly TextColumn[];
  readonly #kinds: Int32Array;

  constructor(bytes: Buffer, start: number, end: number, members: readonly Member[]) {
    const pieces = [...members, { start: end }].map((next, index) =>
      bytes.subarray(members[index - 1]?.end ?? start, next.start),
    );
    this.lines = Buffer.concat(pieces).filter((byte) => byte === LINE_FEED).length;
    this.#between = Int32Array.from(pieces.flatMap((piece) => [piece.length, ...wordsOf(piece)]));
    this.#columns = members.map(({ column }) => column);
    this.#kinds = Int32Array.from(members, ({ kinds }) => kinds);
  }

  /** Gives the columns the values of the record at `start`, and returns where it ends: 0 if it is at all different. */
  copy(bytes: Buffer, view: DataView, start: number): number {
    const between = this.#between;
    const columns = this.#columns;
    // Leaves room to look at a word, so that the last record of a chunk goes the careful way.
    const limit = bytes.length - 8;
    let at = start;
    for (let index = 0, next = 0; ; index++) {
      const pieceEnd = at + (between[next++] as number);
      if (pieceEnd > limit) return 0;
      let difference = 0;
      for (; at + 4 <= pieceEnd; at += 4) difference |= view.getInt32(at, true) ^ (between[next++] as number);
      difference |= (view.getInt32(at, true) & ~(-1 << (8 * (pieceEnd - at)))) ^ (between[next++] as number);
      if (difference !== 0) return 0;
      at = pieceEnd;
      if (index === columns.length) return at;

      const column = columns[index] as TextColumn;
      const kinds = this.#kinds[index] as number;
      const out = column.view;
      let written = column.used + LENGTH_BYTES;
      // The careful way also makes room.
      const stop = Math.min(limit, at + column.bytes.length - SLACK_BYTES - written);
      let word = view.getInt32(at, true);
      if ((word & 0xff) === QUOTE) {
        if (!(kinds & KIND_BITS.string)) return 0;
        let plain = 4;
        for (at++; plain === 4; at += plain, written += plain) {
          if (at > stop) return 0;
          word = view.getInt32(at, true);
          out.setInt32(written, word, true);
          plain = plainBytes(word);
        }
        if (view.getUint8(at++) !== QUOTE) return 0;
        column.end = written;
      } else if (word === NULL) at += 4;
      else {
        const isBool = word === TRUE || (word === FALS && bytes[at + 4] === LOWER_E);
        const end = isBool ? at + (word === TRUE ? 4 : 5) : numberEnd(bytes, at);
        if (end <= at || end > stop || !(kinds & (isBool ? KIND_BITS.bool : KIND_BITS.number))) return 0;
        column.end = written + end - at;
        for (; at < end; at += 4, written += 4) out.setInt32(written, view.getInt32(at, true), true);
        at = end;
      }
    }
  }
}

/** The last word is padded with zeros, and may be nothing else. */
function wordsOf(piece: Buffer): number[] {
  const padded = Buffer.concat([piece], 4 * (piece.length >> 2) + 4);
  return Array.from({ length: padded.length >> 2 }, (_, word) => padded.readInt32LE(4 * word));
}

/** How many of a word's four bytes come before a quote, a backslash or a control character. */
function plainBytes(word: number): number {
  // Flipping one bit puts the quote just above the control characters.
  return unmarkedBytes(marksBelow(word ^ spread(2), SPACE + 1) | marksBelow(word ^ spread(BACKSLASH), 1));
}

function digitsEnd(bytes: Buffer, start: number): number {
  let at = start;
  while (at < bytes.length && (bytes[at] as number) >= ZERO && (bytes[at] as number) <= NINE) at++;
  return at === start ? -at : at;
}

/** Where a number ends, negated if it stops being one there. */
export function numberEnd(bytes: Buffer, start: number): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let at = bytes[first] === ZERO ? first + 1 : digitsEnd(bytes, first);
  if (at > 0 && bytes[at] === POINT) at = digitsEnd(bytes, at + 1);
  if (at > 0 && ((bytes[at] as number) | 0x20) === LOWER_E) {
    at = digitsEnd(bytes, bytes[at + 1] === PLUS || bytes[at + 1] === MINUS ? at + 2 : at + 1);
  }
  return at;
}
