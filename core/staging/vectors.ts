import duckdb, { type Vector } from '@duckdb/node-bindings';
import { viewOf } from './bytes.ts';

/** Where the bytes of DuckDB's vectors are. The views are valid only while their chunk is alive. */

/** A DuckDB string is 16 bytes: its length, then up to 12 bytes of text, or a prefix and a pointer. */
const STRING_WIDTH = 16;
const INLINE_BYTES = 12;
/** Less than a page, so that memory between two strings this close is mapped. */
const HEAP_GAP = 256;

/** Null where no row is NULL. */
export const validityOf = (vector: Vector, rows: number): Uint8Array | null =>
  duckdb.vector_get_validity(vector, Math.ceil(rows / 64) * 8);

export const isNull = (validity: Uint8Array | null, row: number): boolean =>
  validity !== null && ((validity[row >> 3] as number) & (1 << (row & 7))) === 0;

/** A NULL has no home. */
export interface Strings {
  readonly homes: (DataView | undefined)[];
  readonly starts: Uint32Array;
  readonly lengths: Uint32Array;
}

/** Neighbours in DuckDB's heap are fetched as one view, since each fetch is a native call. */
export function locateStrings(vector: Vector, validity: Uint8Array | null, rows: number): Strings {
  const data = duckdb.vector_get_data(vector, rows * STRING_WIDTH);
  const inline = viewOf(data);
  const words = new Uint32Array(data.buffer, data.byteOffset, rows * 4);
  const [homes, starts, lengths] = [new Array(rows).fill(undefined), new Uint32Array(rows), new Uint32Array(rows)];
  const run = { rows: [] as number[], high: 0, start: 0, end: 0 };
  const fetchRun = (): void => {
    if (run.rows.length === 0) return;
    const pointer = data.byteOffset + (run.rows[0] as number) * STRING_WIDTH + 8;
    const heap = viewOf(duckdb.get_data_from_pointer(data.buffer as ArrayBuffer, pointer, run.end - run.start));
    for (const row of run.rows) homes[row] = heap;
    run.rows = [];
  };
  for (let row = 0; row < rows; row++) {
    if (isNull(validity, row)) continue;
    const length = words[row * 4] as number;
    lengths[row] = length;
    if (length <= INLINE_BYTES) {
      homes[row] = inline;
      starts[row] = row * STRING_WIDTH + 4;
      continue;
    }
    const low = words[row * 4 + 2] as number;
    const high = words[row * 4 + 3] as number;
    if (run.rows.length === 0 || high !== run.high || low < run.start || low > run.end + HEAP_GAP) {
      fetchRun();
      run.high = high;
      run.start = run.end = low;
    }
    run.rows.push(row);
    run.end = Math.max(run.end, low + length);
    starts[row] = low - run.start;
  }
  fetchRun();
  return { homes, starts, lengths };
}
