import { createWriteStream } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { pathList } from '../../core/staging/sql.ts';
import type { Storage } from '../../core/storage.ts';
import { locally } from '../azure/local-failure.ts';
import { Memo } from '../azure/memo.ts';
import type { AddFile } from './actions.ts';
import { damaged } from './failures.ts';
import { concurrently, type TableFolder } from './table-folder.ts';

/** Below this size, one request for the whole file costs less than several for its parts. */
const PIECEMEAL_BYTES = 1 << 20;
const TAIL_BYTES = 64 << 10;

/** Consecutive rows or bytes of a file, by position. `end` is exclusive. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A part of a data file. What is left out stands for everything. */
export interface Excerpt {
  /** Physical names. */
  readonly columns?: readonly string[];
  /** Each starts and ends with a row group. */
  readonly rows?: readonly Span[];
}

/** A Parquet file of a table, wherever it is stored. */
export interface DataFile {
  /** The runs of rows that can be fetched apart, in order. */
  rowGroups(): Promise<readonly Span[]>;
  /** A local path where the footer and the excerpt can be read. Other parts may be holes. */
  fetch(excerpt?: Excerpt): Promise<string>;
}

const copies = new WeakMap<Storage, Map<string, DataFile>>();

export function dataFile(folder: TableFolder, { path: logged, size }: AddFile): DataFile {
  const { storage } = folder;
  const path = folder.resolve(logged);
  if (size < PIECEMEAL_BYTES || storage.localPath(path)) {
    return { rowGroups: async () => [{ start: 0, end: Number.MAX_SAFE_INTEGER }], fetch: () => folder.fetch(path) };
  }
  const known = copies.get(storage) ?? new Map<string, DataFile>();
  const copy = known.get(path) ?? new SparseCopy(folder, path, size);
  copies.set(storage, known.set(path, copy));
  return copy;
}

/** A range of a file's bytes: one column of one row group, or what lies between those, such as an index. */
interface Piece {
  readonly start: number;
  readonly end: number;
  readonly chunk?: { readonly path: string; readonly firstRow: number };
}

interface Layout {
  readonly local: string;
  readonly rowGroups: readonly Span[];
  readonly missing: Set<Piece>;
}

/** A remote file, downloaded piece by piece into a local one of the same length. No piece is downloaded twice. */
class SparseCopy implements DataFile {
  readonly #folder: TableFolder;
  readonly #path: string;
  readonly #size: number;
  readonly #layouts = new Memo<Layout>();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(folder: TableFolder, path: string, size: number) {
    this.#folder = folder;
    this.#path = path;
    this.#size = size;
  }

  async rowGroups(): Promise<readonly Span[]> {
    return (await this.#layout()).rowGroups;
  }

  fetch(excerpt: Excerpt = {}): Promise<string> {
    const fetched = this.#turn.then(() => this.#fill(excerpt));
    this.#turn = fetched.catch(() => {});
    return fetched;
  }

  async #fill(excerpt: Excerpt): Promise<string> {
    const { local, missing } = await this.#layout();
    const wanted = [...missing].filter((piece) => belongsTo(excerpt, piece));
    await concurrently(joined(wanted), (span) => this.#download(local, span));
    for (const piece of wanted) missing.delete(piece);
    return local;
  }

  #download(local: string, { start, end }: Piece): Promise<void> {
    const bytes = this.#folder.storage.stream(this.#path, { start, end });
    return locally(`write ${local}`, () => pipeline(bytes, createWriteStream(local, { flags: 'r+', start })));
  }

  #layout(): Promise<Layout> {
    return this.#layouts.get(this.#path, async () => {
      const { local, footerStart } = await this.#downloadFooter();
      const chunks = await this.#folder.workbench.all<Chunk>(
        `SELECT row_group_id::INTEGER AS "group", row_group_num_rows::DOUBLE AS rows, path_in_schema AS path,
           least(nullif(dictionary_page_offset, 0), data_page_offset)::DOUBLE AS start, total_compressed_size::DOUBLE AS size
         FROM parquet_metadata(${pathList([local])}) ORDER BY row_group_id`,
      );
      const rowGroups: Span[] = [];
      for (const { group, rows } of chunks) {
        const start = rowGroups.at(-1)?.end ?? 0;
        rowGroups[group] ??= { start, end: start + rows };
      }
      const missing = new Set<Piece>();
      let at = 0;
      for (const { group, path, start, size } of chunks.toSorted((a, b) => a.start - b.start)) {
        if (start > at) missing.add({ start: at, end: start });
        missing.add({ start, end: start + size, chunk: { path, firstRow: rowGroups[group]?.start ?? 0 } });
        at = start + size;
      }
      if (at < footerStart) missing.add({ start: at, end: footerStart });
      return { local, rowGroups, missing };
    });
  }

  /** A Parquet file ends with its footer, the footer's length, and a mark. */
  async #downloadFooter(): Promise<{ local: string; footerStart: number }> {
    const { storage, workbench } = this.#folder;
    const tailStart = this.#size - TAIL_BYTES;
    const tail = await buffer(storage.stream(this.#path, { start: tailStart, end: this.#size + 1 }));
    const isWhole = tail.length === TAIL_BYTES && tail.subarray(-4).toString() === 'PAR1';
    const footerStart = isWhole ? this.#size - 8 - tail.readUInt32LE(TAIL_BYTES - 8) : -1;
    if (footerStart < 0) throw damaged(`${this.#path} is not a Parquet file of the size that the log gives.`);
    const local = await workbench.path('excerpt.parquet');
    await locally(`write ${local}`, async () => {
      await writeFile(local, '');
      await pipeline([tail], createWriteStream(local, { flags: 'r+', start: tailStart }));
    });
    if (footerStart < tailStart) await this.#download(local, { start: footerStart, end: tailStart });
    return { local, footerStart };
  }
}

interface Chunk {
  readonly group: number;
  readonly rows: number;
  readonly path: string;
  readonly start: number;
  readonly size: number;
}

function belongsTo({ columns, rows }: Excerpt, { chunk }: Piece): boolean {
  if (!chunk) return true;
  // DuckDB matches names whatever their case, and joins the parts of a nested path with commas.
  const path = `${chunk.path.toLowerCase()}, `;
  return (
    (columns?.some((name) => path.startsWith(`${name.toLowerCase()}, `)) ?? true) &&
    (rows?.some(({ start, end }) => start <= chunk.firstRow && chunk.firstRow < end) ?? true)
  );
}

/** Ascending ranges, with those that touch made one. */
export function joined(spans: readonly Span[]): Span[] {
  const runs: { start: number; end: number }[] = [];
  for (const { start, end } of spans) {
    const last = runs.at(-1);
    if (last?.end === start) last.end = end;
    else runs.push({ start, end });
  }
  return runs;
}
