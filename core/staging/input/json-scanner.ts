import type { JsonKind } from '../../schema/inference.ts';
import { quoted } from '../../words.ts';
import { viewOf } from '../bytes.ts';
import { type Fields, type GrowingField, sameField } from './fields.ts';
import { JsonLayout, KIND_BITS, type Member, numberEnd } from './json-layout.ts';
import { type InputFile, MAX_JSON_DEPTH, unreadable } from './model.ts';
import type { Spool } from './spool.ts';
import type { RecordScanner } from './text-bytes.ts';
import type { TextColumn } from './text-column.ts';

const code = (character: string): number => character.charCodeAt(0);
const [QUOTE, BACKSLASH, COMMA, COLON, SPACE, LINE_FEED] = [0x22, 0x5c, 0x2c, 0x3a, 0x20, 0x0a];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = [0x7b, 0x7d, 0x5b, 0x5d];
const NINE = 0x39;
const WORDS = new Map(['true', 'false', 'null'].map((word) => [code(word), Buffer.from(word)]));
/** Where layouts keep changing, taking a new one for each record would cost more than it saves. */
const RECORDS_PER_LAYOUT = 64;

/** The record runs past the bytes at hand. */
const INCOMPLETE = -1;

interface Key {
  readonly bytes: Buffer;
  readonly name: string;
  readonly field: GrowingField;
  readonly column: TextColumn;
  kinds: number;
}

export interface JsonScan {
  readonly file: InputFile;
  readonly fileIndex: number;
  /** Records that start before this place in the text were consumed earlier. */
  readonly consumed: number;
  /** Takes each record in place of the spool, and lets a list's plain values count as records of one field. */
  readonly onItem?: () => void;
}

/**
 * Reads JSON Lines, or one array of objects, into the spool. DuckDB's own reader passes fractions through a double,
 * so values are cut out of the text here and never parsed.
 */
export class JsonScanner implements RecordScanner {
  row = 1;
  readonly #scan: JsonScan;
  readonly #fields: Fields;
  readonly #spool: Spool;
  readonly #keys = new Map<string, Key>();
  /** Records tend to repeat the keys of the one before. */
  readonly #expected: Key[] = [];
  readonly #keyInRecord: Key[] = [];
  readonly #recordOfField: number[] = [];
  /** Of the bytes at hand. */
  #view = viewOf(Buffer.alloc(0));
  #records = 0;
  #place: 'start' | 'lines' | 'first-item' | 'item' | 'after-item' | 'end' = 'start';
  #escaped = false;
  #innerLines = 0;
  #layout: JsonLayout | undefined;
  /** The values of the record at hand, while a layout is being taken from it. */
  #members: Member[] | undefined;

  constructor(scan: JsonScan, fields: Fields, spool: Spool) {
    this.#scan = scan;
    this.#fields = fields;
    this.#spool = spool;
  }

  /** Reads one more whole list, which stands in row `row`. */
  scanList(bytes: Buffer, row: number): void {
    this.#place = 'start';
    this.row = row;
    this.scan(bytes, 0, 0, true);
  }

  scan(bytes: Buffer, start: number, offset: number, last: boolean): number {
    this.#view = viewOf(bytes);
    let at = start;
    for (;;) {
      this.#innerLines = 0;
      at = this.#skipSpace(bytes, at);
      if (this.#place === 'lines' || (this.#place === 'start' && bytes[at] !== OPEN_LIST)) this.row += this.#innerLines;
      if (at === bytes.length) break;
      if (this.#punctuation(bytes[at] as number)) {
        at++;
        continue;
      }
      const end = this.#copy(bytes, at) || this.#take(bytes, at, offset);
      if (end === INCOMPLETE) {
        if (last) throw this.#invalid('the file ends in the middle of a record');
        return at;
      }
      if (this.#place === 'lines') this.row += this.#innerLines;
      else this.#place = 'after-item';
      at = end;
    }
    if (last && this.#place.endsWith('item')) throw this.#invalid('the file ends before its array does');
    return at;
  }

  /** Reads a record that repeats the layout, and returns where it ends. 0 for any other. */
  #copy(bytes: Buffer, start: number): number {
    const layout = this.#layout;
    if (!layout) return 0;
    const end = layout.copy(bytes, this.#view, start);
    if (end === 0) this.#spool.discardRow();
    else this.#spool.endRow(this.#scan.fileIndex, this.row);
    this.#innerLines = layout.lines;
    return end;
  }

  /** Reads a record of any shape, and returns where it ends. */
  #take(bytes: Buffer, start: number, offset: number): number {
    const { onItem, consumed, fileIndex } = this.#scan;
    const isNew = offset + start >= consumed;
    this.#innerLines = 0;
    this.#members = !onItem && isNew && this.#records % RECORDS_PER_LAYOUT === RECORDS_PER_LAYOUT - 1 ? [] : undefined;
    const end = this.#record(bytes, start);
    if (end === INCOMPLETE || !isNew) this.#spool.discardRow();
    else if (onItem) onItem();
    else this.#spool.endRow(fileIndex, this.row);
    const members = this.#members;
    if (members && end !== INCOMPLETE) {
      const flat = members.every(({ kinds }) => !(kinds & KIND_BITS.nested));
      this.#layout = flat ? new JsonLayout(bytes, start, end, members) : undefined;
    }
    return end;
  }

  /** Follows the brackets and commas of an outer array. False where a record starts. */
  #punctuation(byte: number): boolean {
    const place = this.#place;
    if (place === 'lines' || place === 'item') return false;
    if (place === 'start') this.#place = byte === OPEN_LIST ? 'first-item' : 'lines';
    else if (place !== 'end' && byte === CLOSE_LIST) this.#place = 'end';
    else if (place === 'first-item') return false;
    else if (place === 'after-item' && byte === COMMA) {
      this.#place = 'item';
      if (!this.#scan.onItem) this.row++;
    } else throw this.#invalid(place === 'end' ? 'text follows the array' : 'a comma is missing between records');
    return this.#place !== 'lines';
  }

  #record(bytes: Buffer, start: number): number {
    this.#records++;
    if (bytes[start] !== OPEN_OBJECT) {
      if (this.#scan.onItem) return this.#value(bytes, start, this.#keyNamed(Buffer.from('"value"')));
      const comma = bytes[start] === CLOSE_LIST && this.#place === 'item';
      throw this.#invalid(comma ? 'a comma follows the last record' : 'a record must be an object, in braces');
    }
    let at = this.#skipSpace(bytes, start + 1);
    if (bytes[at] === CLOSE_OBJECT) return at + 1;
    for (let position = 0; at < bytes.length; position++) {
      const key = this.#key(bytes, at, position);
      if (key === undefined) break;
      at = this.#skipSpace(bytes, at + key.bytes.length);
      if (at === bytes.length) break;
      if (bytes[at] !== COLON) throw this.#invalid('a colon is missing after a name');
      const value = this.#skipSpace(bytes, at + 1);
      at = this.#value(bytes, value, key);
      if (at === INCOMPLETE) break;
      this.#members?.push({ start: value, end: at, column: key.column, kinds: key.kinds });
      at = this.#skipSpace(bytes, at);
      if (at === bytes.length) break;
      if (bytes[at] === CLOSE_OBJECT) return at + 1;
      if (bytes[at] !== COMMA) throw this.#invalid('a comma or a closing brace is missing');
      at = this.#skipSpace(bytes, at + 1);
    }
    return INCOMPLETE;
  }

  #key(bytes: Buffer, at: number, position: number): Key | undefined {
    let key = this.#expected[position];
    if (key === undefined || !startsWith(bytes, at, key.bytes)) {
      if (bytes[at] !== QUOTE) throw this.#invalid('a name must stand in double quotes');
      const end = this.#stringEnd(bytes, at);
      if (end === INCOMPLETE) return undefined;
      key = this.#keyNamed(bytes.subarray(at, end));
      this.#expected[position] = key;
    }
    const column = key.field.index;
    if (this.#recordOfField[column] === this.#records) {
      throw sameField(this.#scan.file, this.row, this.#keyInRecord[column]?.name ?? '', key.name);
    }
    this.#recordOfField[column] = this.#records;
    this.#keyInRecord[column] = key;
    return key;
  }

  #keyNamed(token: Buffer): Key {
    const text = token.toString();
    let key = this.#keys.get(text);
    if (key === undefined) {
      const name = this.#parse(text) as string;
      const field = this.#fields.named(name.trim() === '' ? 'unnamed' : name, this.#scan.file);
      key = { bytes: Buffer.from(token), name, field, column: this.#spool.column(field.index), kinds: 0 };
      this.#keys.set(text, key);
    }
    return key;
  }

  #value(bytes: Buffer, at: number, key: Key): number {
    if (at === bytes.length) return INCOMPLETE;
    const first = bytes[at] as number;
    const { column } = key;
    if (first === QUOTE) {
      const end = this.#stringEnd(bytes, at);
      if (end === INCOMPLETE) return end;
      if (this.#escaped) column.setText(this.#unescape(bytes.toString('utf8', at, end)));
      else column.set(this.#view, at + 1, end - 1);
      if (!(key.kinds & KIND_BITS.string)) noteKind(key, 'string');
      return end;
    }
    if (first === OPEN_OBJECT || first === OPEN_LIST) return this.#nested(bytes, at, key);
    const word = first > NINE ? WORDS.get(first) : undefined;
    const end = word ? at + word.length : numberEnd(bytes, at);
    if (Math.abs(end) >= bytes.length) return INCOMPLETE;
    if (end <= at || (word && !startsWith(bytes, at, word)))
      throw this.#invalid(`a value of ${quoted(key.name)} is not valid JSON`);
    if (first === code('null')) return end;
    column.set(this.#view, at, end);
    if (!(key.kinds & (word ? KIND_BITS.bool : KIND_BITS.number))) noteKind(key, word ? 'bool' : 'number');
    return end;
  }

  #nested(bytes: Buffer, start: number, key: Key): number {
    let spaced = false;
    for (let at = start, depth = 0; at < bytes.length && at !== INCOMPLETE; ) {
      const byte = bytes[at] as number;
      at = byte === QUOTE ? this.#stringEnd(bytes, at) : at + 1;
      if (byte === LINE_FEED) this.#innerLines++;
      if (byte <= SPACE) spaced = true;
      else if ((byte === OPEN_OBJECT || byte === OPEN_LIST) && ++depth > MAX_JSON_DEPTH) {
        throw this.#invalid(`a value is nested deeper than the limit of ${MAX_JSON_DEPTH} levels`);
      } else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && --depth === 0) {
        this.#parse(bytes.toString('utf8', start, at));
        const text = spaced ? withoutSpaces(bytes.subarray(start, at)) : bytes.subarray(start, at);
        key.column.set(viewOf(text), 0, text.length);
        if (!(key.kinds & KIND_BITS.nested)) noteKind(key, 'nested');
        return at;
      }
    }
    return INCOMPLETE;
  }

  #stringEnd(bytes: Buffer, start: number): number {
    this.#escaped = false;
    for (let at = start + 1; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (byte === QUOTE) return at + 1;
      if (byte === BACKSLASH) {
        this.#escaped = true;
        at++;
      } else if (byte < SPACE) throw this.#invalid('a string is not closed, or holds a raw control character');
    }
    return INCOMPLETE;
  }

  #skipSpace(bytes: Buffer, start: number): number {
    let at = start;
    for (; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (byte > SPACE) break;
      if (byte === LINE_FEED) this.#innerLines++;
      else if (byte !== SPACE && byte !== 0x0d && byte !== 0x09) break;
    }
    return at;
  }

  #unescape(token: string): string {
    const text = this.#parse(token) as string;
    if (/\p{Surrogate}/u.test(text)) throw this.#invalid('a string holds half of a surrogate pair');
    return text;
  }

  #parse(text: string): unknown {
    try {
      return JSON.parse(text);
    } catch {
      throw this.#invalid('a value is not valid JSON');
    }
  }

  #invalid(cause: string): Error {
    return unreadable(this.#scan.file, this.row, cause);
  }
}

function noteKind(key: Key, kind: JsonKind): void {
  key.kinds |= KIND_BITS[kind];
  key.field.jsonKinds = (key.field.jsonKinds ?? new Set()).add(kind);
}

/** So that a value is the same text however its file was laid out. */
function withoutSpaces(json: Buffer): Buffer {
  const kept = Buffer.allocUnsafe(json.length);
  let length = 0;
  for (let at = 0, inString = false; at < json.length; at++) {
    const byte = json[at] as number;
    if (byte === QUOTE) inString = !inString;
    if (inString || byte > SPACE) kept[length++] = byte;
    if (byte === BACKSLASH) kept[length++] = json[++at] as number;
  }
  return kept.subarray(0, length);
}

function startsWith(bytes: Buffer, at: number, prefix: Buffer): boolean {
  if (at + prefix.length > bytes.length) return false;
  for (let index = 0; index < prefix.length; index++) if (bytes[at + index] !== prefix[index]) return false;
  return true;
}
