import { counted } from '../../words.ts';
import type { CsvDialect } from './csv-dialect.ts';
import { CsvRecord, INCOMPLETE, recordFault } from './csv-record.ts';
import { type InputFile, unreadable } from './model.ts';
import type { Spool } from './spool.ts';
import type { RecordScanner } from './text-bytes.ts';
import type { TextColumn } from './text-column.ts';

const SPACE = 0x20;

export interface CsvScan {
  readonly file: InputFile;
  readonly fileIndex: number;
  readonly dialect: CsvDialect;
  /** The spool's column for each of the file's. */
  readonly columns: readonly number[];
  readonly nullValues: readonly string[];
  /** Records that start before this place in the text were consumed earlier. */
  readonly consumed: number;
}

/** Checks each record of a CSV file against its header, and copies it to the spool. */
export class CsvScanner implements RecordScanner {
  row: number;
  readonly #scan: CsvScan;
  readonly #spool: Spool;
  readonly #columns: readonly TextColumn[];
  readonly #record: CsvRecord;
  readonly #nullValues: Buffer[];

  constructor(scan: CsvScan, spool: Spool) {
    this.#scan = scan;
    this.#spool = spool;
    this.#columns = scan.columns.map((index) => spool.column(index));
    this.#record = new CsvRecord(scan.dialect.delimiter, scan.dialect.quote);
    this.#nullValues = scan.nullValues.map((value) => Buffer.from(value));
    this.row = scan.dialect.bodyLine;
  }

  scan(bytes: Buffer, start: number, offset: number, last: boolean): number {
    let at = Math.min(Math.max(start, this.#scan.dialect.bodyStart - offset), bytes.length);
    while (at < bytes.length) {
      const next = this.#record.read(bytes, at, last);
      if (next === INCOMPLETE) break;
      if (next < 0) throw recordFault(next, this.#scan.file, this.row);
      if (offset + at >= this.#scan.consumed && !this.#isBlank(bytes)) this.#copy(bytes);
      this.row += 1 + this.#record.innerLines;
      at = next;
    }
    return at;
  }

  #isBlank(bytes: Buffer): boolean {
    const record = this.#record;
    if (record.count === 1 && this.#scan.columns.length > 1) {
      return record.isEmpty(0) || record.text(bytes, 0).trim() === '';
    }
    for (let cell = 0; cell < record.count; cell++) {
      if (!record.isEmpty(cell) || (record.quoted[cell] && !this.#scan.dialect.quotedEmptyIsNull)) return false;
    }
    return true;
  }

  #copy(bytes: Buffer): void {
    const { columns, dialect, fileIndex } = this.#scan;
    const record = this.#record;
    if (record.count !== columns.length) this.#checkWidth();
    for (let cell = Math.min(record.count, columns.length) - 1; cell >= 0; cell--) {
      let start = record.starts[cell] as number;
      const end = record.ends[cell] as number;
      const quoted = record.quoted[cell];
      const column = this.#columns[cell] as TextColumn;
      if (dialect.spaced && cell > 0 && !quoted && start < end && bytes[start] === SPACE) start++;
      if (!quoted || dialect.quotedEmptyIsNull) {
        if (start === end || this.#isNullValue(bytes, start, end)) continue;
      }
      if (quoted && record.doubled[cell]) column.setUndoubled(bytes, start, end, record.quote);
      else column.set(record.view, start, end);
    }
    this.#spool.endRow(fileIndex, this.row);
  }

  #isNullValue(bytes: Buffer, start: number, end: number): boolean {
    for (const value of this.#nullValues) {
      if (value.length === end - start && value.compare(bytes, start, end) === 0) return true;
    }
    return false;
  }

  /** Trailing separators add nothing. A short row is padded only where the source says that rows may be short. */
  #checkWidth(): void {
    const { columns, file } = this.#scan;
    const record = this.#record;
    let width = record.count;
    while (width > columns.length && record.isEmpty(width - 1)) width--;
    if (width < (file.source.fewestFields ?? 0)) {
      throw unreadable(
        file,
        this.row,
        `it ends after ${counted(width, 'field')}, and no whole row has fewer than ${file.source.fewestFields}`,
        'Run again if the file was being written. Otherwise restore it, or set it aside with skip_files.',
      );
    }
    if (width === columns.length || (width < columns.length && file.source.fields)) return;
    throw unreadable(
      file,
      this.row,
      `it has ${counted(width, 'field')}, and the file has ${counted(columns.length, 'column')}`,
      file.source.fields
        ? "Run again once the source's model has the new column. Otherwise correct the file, or set it aside with skip_files."
        : 'Correct the file, or set delimiter or skip_rows in the csv block if the header was misread.',
    );
  }
}
