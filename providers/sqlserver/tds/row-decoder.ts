import type { DuckDBAppender } from '@duckdb/node-api';
import duckdb, { type Vector } from '@duckdb/node-bindings';
import { DuckDBDataChunk } from '../../../core/staging/engine.ts';
import { TOKEN, TYPE, UNBOUNDED, type Wire } from './wire.ts';

/** Takes the rows out of a TDS reply, and appends the parts of their values to a DuckDB table. */

/** How a cell's length is given: by a prefix of one or two bytes, in chunks, or by its type. */
type Framing = 'byte' | 'short' | 'chunks' | number;

const INCOMPLETE = -1;
const CHUNK_ROWS = 2048;
const BATCH_BYTES = 1 << 18;
/** Long texts end a chunk early, to keep memory flat. */
const CHUNK_BYTES = 1 << 24;
/** TINYINT, BIT, INT, FLOAT and BIGINT where they cannot be NULL. */
const FIXED_SIZES: Readonly<Record<number, number>> = { 48: 1, 50: 1, 56: 4, 62: 8, 127: 8 };
/** RETURNSTATUS, DONE, DONEPROC and DONEINPROC. The other tokens of a query's reply state their length. */
const TOKEN_SIZES: Readonly<Record<number, number>> = { 121: 5, 253: 13, 254: 13, 255: 13 };

/** Collects one column of a chunk. */
class ColumnBuffer {
  readonly #wire: Wire;
  readonly #validity = new Uint8Array(CHUNK_ROWS / 8);
  readonly #data: Uint8Array[];
  /** For each byte on the wire: the array that takes it, the width of that array's values, and its place in one. */
  readonly #targets: { data: Uint8Array; width: number; place: number }[];
  #vectors: Vector[] = [];

  constructor(wire: Wire) {
    this.#wire = wire;
    const parts = wire.variable ? [] : wire.parts;
    this.#data = parts.map(({ width }) => new Uint8Array(CHUNK_ROWS * width));
    this.#targets = parts.flatMap(({ width, order }, index) =>
      order.map((place) => ({ data: this.#data[index] as Uint8Array, width, place })),
    );
  }

  begin(nextVector: () => Vector): void {
    this.#vectors = this.#wire.parts.map(nextVector);
    this.#validity.fill(0);
    for (const data of this.#data) data.fill(0);
  }

  set(row: number, bytes: Buffer, start: number, end: number): void {
    this.#validity[row >> 3] = (this.#validity[row >> 3] as number) | (1 << (row & 7));
    const { variable } = this.#wire;
    const vector = this.#vectors[0] as Vector;
    if (variable?.text) duckdb.vector_assign_string_element(vector, row, bytes.toString('utf16le', start, end));
    else if (variable) duckdb.vector_assign_string_element_len(vector, row, bytes.subarray(start, end));
    else {
      for (let at = start; at < end; at++) {
        const { data, width, place } = this.#targets[at - start] as { data: Uint8Array; width: number; place: number };
        data[row * width + place] = bytes[at] as number;
      }
    }
  }

  end(): void {
    for (const [index, vector] of this.#vectors.entries()) {
      const data = this.#data[index];
      if (data) duckdb.copy_data_to_vector(vector, 0, data.buffer as ArrayBuffer, 0, data.length);
      duckdb.vector_ensure_validity_writable(vector);
      duckdb.copy_data_to_vector_validity(vector, 0, this.#validity.buffer, 0, this.#validity.length);
    }
  }
}

export class RowDecoder {
  readonly #appender: DuckDBAppender;
  readonly #columns: ColumnBuffer[];
  readonly #chunk: DuckDBDataChunk;
  #framings: Framing[] = [];
  #rows = 0;
  #bytes = 0;

  /** The appender's table has a column for each part of each wire. */
  constructor(wires: readonly Wire[], appender: DuckDBAppender) {
    this.#appender = appender;
    this.#columns = wires.map((wire) => new ColumnBuffer(wire));
    const parts = wires.flatMap((wire) => wire.parts);
    this.#chunk = DuckDBDataChunk.create(parts.map((_, index) => appender.columnType(index)));
    this.#beginChunk();
  }

  /** Yields the tokens that are not rows, such as errors, for the driver to handle. */
  async *takeRows(reply: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let pending: Buffer[] = [];
    let size = 0;
    let wanted = BATCH_BYTES;
    for await (const packet of reply) {
      pending.push(packet);
      size += packet.length;
      if (size < wanted) continue;
      const rest = yield* this.#takeTokens(Buffer.concat(pending));
      pending = [rest];
      size = rest.length;
      // Doubling keeps a very long row from being scanned again for every packet.
      wanted = Math.max(BATCH_BYTES, size * 2);
    }
    const rest = yield* this.#takeTokens(Buffer.concat(pending));
    if (rest.length > 0) throw new Error("The server's reply ended in the middle of a row.");
    this.#endChunk();
  }

  *#takeTokens(bytes: Buffer): Generator<Buffer, Buffer> {
    let at = 0;
    while (at + 3 <= bytes.length || bytes[at] === TOKEN.row || bytes[at] === TOKEN.sparseRow) {
      const token = bytes[at] as number;
      const isRow = token === TOKEN.row || token === TOKEN.sparseRow;
      let end: number;
      if (isRow) end = this.#row(bytes, at + 1, token === TOKEN.sparseRow);
      else if (token === TOKEN.columns) end = this.#metadata(bytes, at + 3);
      else end = at + (TOKEN_SIZES[token] ?? 3 + bytes.readUInt16LE(at + 1));
      if (end === INCOMPLETE || end > bytes.length) break;
      if (!isRow && token !== TOKEN.columns) yield bytes.subarray(at, end);
      at = end;
    }
    return bytes.subarray(at);
  }

  /** Always complete, since it leads the reply and 1,024 columns with short names take less than a batch. */
  #metadata(bytes: Buffer, at: number): number {
    this.#framings = this.#columns.map(() => {
      const type = bytes[at + 6] as number;
      at += 7;
      let framing: Framing = FIXED_SIZES[type] ?? 'byte';
      if (type === TYPE.nVarChar || type === TYPE.varBinary) {
        framing = bytes.readUInt16LE(at) === UNBOUNDED ? 'chunks' : 'short';
        at += type === TYPE.nVarChar ? 7 : 2;
      } else if (type === TYPE.numeric || type === TYPE.decimal) at += 3;
      else if (framing === 'byte' && type !== TYPE.date) at += 1;
      at += 1 + 2 * (bytes[at] as number);
      return framing;
    });
    return at;
  }

  /** The cells of an incomplete row are set again, to the same values, once the rest has arrived. */
  #row(bytes: Buffer, start: number, sparse: boolean): number {
    const count = this.#columns.length;
    let at = sparse ? start + Math.ceil(count / 8) : start;
    if (at > bytes.length) return INCOMPLETE;
    for (let index = 0; index < count; index++) {
      if (sparse && (bytes[start + (index >> 3)] as number) & (1 << (index & 7))) continue;
      at = this.#cell(this.#columns[index] as ColumnBuffer, this.#framings[index] as Framing, bytes, at);
      if (at === INCOMPLETE) return INCOMPLETE;
    }
    this.#bytes += at - start;
    if (++this.#rows === CHUNK_ROWS || this.#bytes > CHUNK_BYTES) {
      this.#endChunk();
      this.#beginChunk();
    }
    return at;
  }

  #cell(column: ColumnBuffer, framing: Framing, bytes: Buffer, at: number): number {
    if (framing === 'chunks') return this.#chunkedCell(column, bytes, at);
    const start = at + (framing === 'byte' ? 1 : framing === 'short' ? 2 : 0);
    if (start > bytes.length) return INCOMPLETE;
    const size = framing === 'byte' ? (bytes[at] as number) : framing === 'short' ? bytes.readUInt16LE(at) : framing;
    if (size === (framing === 'byte' ? 0 : UNBOUNDED)) return start;
    if (start + size > bytes.length) return INCOMPLETE;
    column.set(this.#rows, bytes, start, start + size);
    return start + size;
  }

  #chunkedCell(column: ColumnBuffer, bytes: Buffer, at: number): number {
    if (at + 8 > bytes.length) return INCOMPLETE;
    if (bytes.readInt32LE(at) === -1 && bytes.readInt32LE(at + 4) === -1) return at + 8;
    const pieces: Buffer[] = [];
    for (at += 8; at + 4 <= bytes.length; ) {
      const size = bytes.readUInt32LE(at);
      at += 4 + size;
      if (size > 0) pieces.push(bytes.subarray(at - size, at));
      else {
        const value = pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
        column.set(this.#rows, value, 0, value.length);
        return at;
      }
    }
    return INCOMPLETE;
  }

  #beginChunk(): void {
    this.#chunk.reset();
    this.#rows = this.#bytes = 0;
    let index = 0;
    for (const column of this.#columns) column.begin(() => duckdb.data_chunk_get_vector(this.#chunk.chunk, index++));
  }

  #endChunk(): void {
    for (const column of this.#columns) column.end();
    duckdb.data_chunk_set_size(this.#chunk.chunk, this.#rows);
    this.#appender.appendDataChunk(this.#chunk);
  }
}
