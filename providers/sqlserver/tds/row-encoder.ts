import duckdb, { type DataChunk, type Vector } from '@duckdb/node-bindings';
import { Failure } from '../../../core/diagnostics.ts';
import { copyBytes, viewOf } from '../../../core/staging/bytes.ts';
import { identifier } from '../../../core/staging/sql.ts';
import { isNull, locateStrings, type Strings, validityOf } from '../../../core/staging/vectors.ts';
import { type Part, TOKEN, UNBOUNDED, type Wire } from './wire.ts';

/** The tokens of a bulk load, made straight from the bytes of DuckDB's vectors. */

export interface WireColumn {
  /** Its name in DuckDB. */
  readonly source: string;
  /** Its name on the server. */
  readonly name: string;
  readonly wire: Wire;
  readonly nullable: boolean;
}

/** The length, chunk length and terminator of a MAX value. */
const PLP_OVERHEAD = 16;

export const DONE = Buffer.from([TOKEN.done, ...new Array(12).fill(0)]);

export function columnMetadata(columns: readonly WireColumn[], collation: Buffer): Buffer {
  const described = columns.flatMap(({ name, wire, nullable }) => [
    Buffer.from([0, 0, 0, 0, nullable ? 5 : 4, 0, ...wire.typeInfo]),
    ...(wire.variable?.text ? [collation] : []),
    Buffer.from([name.length]),
    Buffer.from(name, 'utf16le'),
  ]);
  return Buffer.concat([Buffer.from([TOKEN.columns, columns.length & 0xff, columns.length >> 8]), ...described]);
}

/** The query whose chunks a `RowEncoder` takes. */
export function partsQuery(columns: readonly WireColumn[], relation: string): string {
  const parts = columns.flatMap(({ source, wire }) =>
    wire.split(`r.${identifier(source)}`).map((sql, index) => `CAST(${sql} AS ${wire.parts[index]?.engineType})`),
  );
  return `SELECT ${parts.join(', ')} FROM ${relation} r`;
}

/** Values of `width` bytes each, whose first `size` go on the wire as they are. */
interface FixedValues {
  readonly data: DataView;
  readonly width: number;
  readonly size: number;
}

function fixedValues(vector: Vector, { width, order }: Part, rows: number): FixedValues {
  const data = duckdb.vector_get_data(vector, rows * width);
  const isInOrder = order.every((place, index) => place === index);
  const ordered = isInOrder ? data : data.map((_, at) => data[at - (at % width) + (order[at % width] ?? 0)] as number);
  return { data: viewOf(ordered), width, size: order.length };
}

/** One column of a chunk. All have the same shape, which keeps the loop over them fast. */
interface Cells {
  readonly source: string;
  readonly validity: Uint8Array | null;
  readonly parts: readonly FixedValues[];
  /** The bytes of its parts or, for bounded text, the most that a value may have. */
  readonly size: number;
  readonly strings: Strings | undefined;
  readonly isText: boolean;
}

/** DuckDB holds only valid UTF-8. Calling a native converter for each short cell would cost more than this loop. */
function copyAsUtf16(from: DataView, start: number, end: number, out: DataView, at: number): number {
  while (start < end) {
    const four = start + 4 <= end ? from.getInt32(start, true) : -1;
    if ((four & 0x80808080) === 0) {
      out.setInt32(at, (four & 0xff) | ((four & 0xff00) << 8), true);
      out.setInt32(at + 4, ((four >> 16) & 0xff) | ((four >> 8) & 0xff0000), true);
      start += 4;
      at += 8;
      continue;
    }
    let unit = from.getUint8(start++);
    if (unit >= 0x80) {
      const following = unit >= 0xf0 ? 3 : unit >= 0xe0 ? 2 : 1;
      unit &= 0x3f >> following;
      for (let left = following; left > 0; left--) unit = (unit << 6) | (from.getUint8(start++) & 0x3f);
      if (unit > 0xffff) {
        out.setUint16(at, 0xd7c0 + (unit >> 10), true);
        at += 2;
        unit = 0xdc00 | (unit & 0x3ff);
      }
    }
    out.setUint16(at, unit, true);
    at += 2;
  }
  return at;
}

function writeFixed({ validity, parts, size }: Cells, row: number, out: DataView, at: number): number {
  const isMissing = isNull(validity, row);
  out.setUint8(at++, isMissing ? 0 : size);
  if (isMissing) return at;
  for (let index = 0; index < parts.length; index++) {
    const part = parts[index] as FixedValues;
    at = copyBytes(part.data, row * part.width, row * part.width + part.size, out, at);
  }
  return at;
}

function writeValue({ strings, isText }: Cells, row: number, out: DataView, at: number): number {
  const { homes, starts, lengths } = strings as Strings;
  const start = starts[row] as number;
  const end = start + (lengths[row] as number);
  const home = homes[row] as DataView;
  return isText ? copyAsUtf16(home, start, end, out, at) : copyBytes(home, start, end, out, at);
}

function writeBounded(cells: Cells, row: number, out: DataView, at: number): number {
  if (isNull(cells.validity, row)) {
    out.setUint16(at, UNBOUNDED);
    return at + 2;
  }
  const end = writeValue(cells, row, out, at + 2);
  const size = end - at - 2;
  if (size > cells.size) {
    const detail = `A value of ${size / 2} characters is too long for ${cells.source}, which holds ${cells.size / 2}.`;
    throw new Failure({ summary: 'A value does not fit its column', detail, remedy: 'Declare a wider type.' });
  }
  out.setUint16(at, size, true);
  return end;
}

/** MAX values go as "partially length-prefixed" data: an unknown total, one chunk unless empty, and a terminator. */
function writeUnbounded(cells: Cells, row: number, out: DataView, at: number): number {
  const isMissing = isNull(cells.validity, row);
  out.setInt32(at, isMissing ? -1 : -2, true);
  out.setInt32(at + 4, -1, true);
  if (isMissing) return at + 8;
  const end = writeValue(cells, row, out, at + 12);
  out.setUint32(at + 8, end - at - 12, true);
  if (end === at + 12) return end;
  out.setUint32(end, 0, true);
  return end + 4;
}

/** Writes the ROW tokens of one chunk. It holds the chunk, whose memory is freed once nothing refers to it. */
export class RowEncoder {
  readonly #chunk: DataChunk;
  readonly #columns: Cells[];
  /** For each row, the most bytes that its token can have. */
  readonly #bounds: Float64Array;
  #row = 0;

  constructor(columns: readonly WireColumn[], chunk: DataChunk) {
    const rows = duckdb.data_chunk_get_size(chunk);
    let vectorIndex = 0;
    this.#chunk = chunk;
    this.#columns = columns.map(({ source, wire: { parts: layout, variable } }) => {
      const vectors = layout.map(() => duckdb.data_chunk_get_vector(this.#chunk, vectorIndex++));
      const validity = validityOf(vectors[0] as Vector, rows);
      const parts = variable ? [] : layout.map((part, index) => fixedValues(vectors[index] as Vector, part, rows));
      const size = variable?.limit ?? parts.reduce((sum, part) => sum + part.size, 0);
      const strings = variable && locateStrings(vectors[0] as Vector, validity, rows);
      return { source, validity, parts, size, strings, isText: variable?.text === true };
    });
    const least = this.#columns.reduce((sum, { size, strings }) => sum + (strings ? PLP_OVERHEAD : 1 + size), 1);
    this.#bounds = new Float64Array(rows).fill(least);
    for (const { strings } of this.#columns) {
      for (let row = 0; strings && row < rows; row++)
        this.#bounds[row] = (this.#bounds[row] as number) + 2 * (strings.lengths[row] as number);
    }
  }

  /** The room that the next row needs, or 0 after the last. */
  get needed(): number {
    return this.#bounds[this.#row] ?? 0;
  }

  /** Writes as many rows as are sure to fit. */
  fill(buffer: Buffer): { rows: number; bytes: number } {
    const out = viewOf(buffer);
    const [columns, bounds, first] = [this.#columns, this.#bounds, this.#row];
    let at = 0;
    let row = first;
    for (; row < bounds.length && at + (bounds[row] as number) <= buffer.length; row++) {
      out.setUint8(at++, TOKEN.row);
      for (let index = 0; index < columns.length; index++) {
        const cells = columns[index] as Cells;
        if (cells.strings === undefined) at = writeFixed(cells, row, out, at);
        else at = cells.size > 0 ? writeBounded(cells, row, out, at) : writeUnbounded(cells, row, out, at);
      }
    }
    this.#row = row;
    return { rows: row - first, bytes: at };
  }
}
