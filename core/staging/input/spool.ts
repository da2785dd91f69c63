import type { Cell } from '../../schema/reading.ts';
import { viewOf } from '../bytes.ts';
import { pathList } from '../sql.ts';
import type { Fields } from './fields.ts';
import type { Part } from './model.ts';
import { type SpoolField, SpoolFile } from './spool-file.ts';
import { GROUP_ROWS, TextColumn } from './text-column.ts';

const GROUP_BYTES = 8 * 1024 * 1024;
/** Small at first, so that converting can start beside the reading, and then enough for a table's data file. */
const partBytes = (index: number): number => (index < 8 ? 64 : 192) * 1024 * 1024;

const PLACE: readonly SpoolField[] = [
  { name: '$file', type: 'INT32', repetition_type: 'REQUIRED' },
  { name: '$row', type: 'INT64', repetition_type: 'REQUIRED' },
];

const textField = (index: number): SpoolField => ({
  name: `f${index}`,
  type: 'BYTE_ARRAY',
  converted_type: 'UTF8',
  repetition_type: 'OPTIONAL',
});

/**
 * Rows from any number of text files, rewritten as Parquet with a text column for each field. Every value keeps its
 * original text, and DuckDB has nothing left to parse or to guess.
 */
export class Spool {
  readonly #fields: Fields;
  readonly #pathPrefix: string;
  readonly #blankIsNull: boolean;
  readonly #onParts: ((parts: readonly Part[]) => void) | undefined;
  readonly #parts: Part[] = [];
  #file: SpoolFile | undefined;

  readonly #columns: TextColumn[] = [];
  readonly #fileIndexes = Buffer.allocUnsafeSlow(4 * GROUP_ROWS);
  readonly #rowNumbers = Buffer.allocUnsafeSlow(8 * GROUP_ROWS);
  readonly #fileView = viewOf(this.#fileIndexes);
  readonly #rowView = viewOf(this.#rowNumbers);
  #rows = 0;
  #bytes = 0;

  constructor(fields: Fields, pathPrefix: string, blankIsNull: boolean, onParts?: (parts: readonly Part[]) => void) {
    this.#onParts = onParts;
    this.#fields = fields;
    this.#pathPrefix = pathPrefix;
    this.#blankIsNull = blankIsNull;
  }

  /** Takes a field's value for the row at hand. One that gets none is NULL. */
  column(index: number): TextColumn {
    while (this.#columns.length <= index) this.#columns.push(new TextColumn());
    return this.#columns[index] as TextColumn;
  }

  discardRow(): void {
    for (const column of this.#columns) column.end = 0;
  }

  endRow(file: number, row: number): void {
    const place = this.#rows++;
    const columns = this.#columns;
    let bytes = this.#bytes;
    for (let index = 0; index < columns.length; index++) bytes += (columns[index] as TextColumn).endRow(place);
    this.#bytes = bytes;
    this.#fileView.setInt32(4 * place, file, true);
    this.#rowView.setUint32(8 * place, row, true);
    this.#rowView.setUint32(8 * place + 4, row / 2 ** 32, true);
    if (this.#rows === GROUP_ROWS || bytes >= GROUP_BYTES) this.#flush();
  }

  finish(): Part[] {
    this.#flush();
    this.#seal();
    return this.#parts;
  }

  #seal(): void {
    const file = this.#file;
    if (!file) return;
    file.finish();
    const fields = this.#fields.all.slice(0, file.fields.length - PLACE.length);
    this.#parts.push({
      bytes: file.size,
      relation: `read_parquet(${pathList([file.path])}, hive_partitioning = false)`,
      cells: new Map(
        fields.map(({ key, index }): [string, Cell] => [key, { sql: `f${index}`, blankIsNull: this.#blankIsNull }]),
      ),
    });
    this.#file = undefined;
  }

  /** Rows that were on disk before a field first appeared stay in a narrower part. */
  #flush(): void {
    const rows = this.#rows;
    if (rows === 0) return;
    const { all } = this.#fields;
    const columns = all.map(({ index }) => this.column(index));
    if (this.#file?.fields.length !== PLACE.length + all.length) this.#seal();
    const path = `${this.#pathPrefix}-${this.#parts.length}.parquet`;
    this.#file ??= new SpoolFile(path, [...PLACE, ...all.map(({ index }) => textField(index))]);
    this.#file.addGroup(rows, [
      { values: this.#fileIndexes.subarray(0, 4 * rows) },
      { values: this.#rowNumbers.subarray(0, 8 * rows) },
      ...columns.map(({ bytes, used, present }) => ({ values: bytes.subarray(0, used), present })),
    ]);
    for (const column of columns) column.clear();
    [this.#rows, this.#bytes] = [0, 0];
    if (this.#file.size <= partBytes(this.#parts.length)) return;
    this.#seal();
    this.#onParts?.(this.#parts);
  }
}
