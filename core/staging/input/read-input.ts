import type { DatasetSettings } from '../../config/model.ts';
import { Failure } from '../../diagnostics.ts';
import type { Cell } from '../../schema/reading.ts';
import { counted } from '../../words.ts';
import { literal, pathList } from '../sql.ts';
import type { Workbench } from '../workbench.ts';
import { type CsvDialect, hasLooseQuotes, sniffCsv } from './csv-dialect.ts';
import { CsvScanner } from './csv-scanner.ts';
import { Fields, type GrowingField } from './fields.ts';
import { JsonScanner } from './json-scanner.ts';
import { type Input, type InputFile, type Part, unreadable } from './model.ts';
import { Spool } from './spool.ts';
import { consumedTextLength, isGzipped, scanText } from './text-bytes.ts';
import { parquetParts, scannedPart } from './typed-part.ts';

type Format = 'csv' | 'tsv' | 'json' | 'parquet' | 'table';

const FORMATS: Readonly<Record<string, Format>> = {
  csv: 'csv',
  txt: 'csv',
  tsv: 'tsv',
  tab: 'tsv',
  json: 'json',
  jsonl: 'json',
  ndjson: 'json',
  parquet: 'parquet',
};

/** Below this size, a query of its own costs more than copying the file to the spool. */
const DIRECT_BYTES = 4 * 1024 * 1024;

const LONGEST_DIRECT_LINE = 2 * 1024 * 1024;

export interface ReadOptions {
  readonly settings: DatasetSettings;
  readonly workbench: Workbench;
  readonly signal: AbortSignal;
  /** Lets DuckDB read large, regular CSV files itself. It refuses an irregular one, which then needs the spool. */
  readonly direct: boolean;
  /** Hears of the input so far, each time that the spool completes a part. */
  readonly onParts?: (input: Input) => void;
}

/** Whether DuckDB may have refused a file that it read directly. */
export const mayBeIrregular = (thrown: unknown): boolean =>
  !(thrown instanceof Failure) && /CSV|Invalid Input Error/.test(String(thrown));

export function formatOf(file: InputFile, settings: DatasetSettings): Format {
  if (file.source.scan) return 'table';
  const extension = /\.([a-z]+)(\.gz)?$/.exec(file.source.path.toLowerCase())?.[1] ?? '';
  const format = FORMATS[settings.format ?? extension];
  if (typeof format === 'string') return format;
  throw unreadable(
    file,
    undefined,
    'its name does not tell its format',
    'Set the dataset\'s format to "csv", "tsv", "jsonl", "json" or "parquet", or leave the file out with skip_files.',
  );
}

/** Makes the rows of the files readable by DuckDB, in order, with every value still as the file has it. */
export async function readInput(files: readonly InputFile[], options: ReadOptions): Promise<Input> {
  const reader = new InputReader(files, options);
  await reader.read(0, files.length);
  return { files, fields: reader.fields.all, parts: reader.parts, notes: reader.notes() };
}

class InputReader {
  readonly fields = new Fields();
  readonly parts: Part[] = [];
  readonly #files: readonly InputFile[];
  readonly #options: ReadOptions;
  #open: { spool: Spool; csv: boolean } | undefined;
  #titled = 0;

  constructor(files: readonly InputFile[], options: ReadOptions) {
    this.#files = files;
    this.#options = options;
  }

  notes(): string[] {
    return this.#titled > 0 ? [`title rows above the header are skipped in ${counted(this.#titled, 'file')}`] : [];
  }

  async read(start: number, end: number): Promise<void> {
    const { settings, workbench, signal } = this.#options;
    const formats = this.#files.map((file) => formatOf(file, settings));
    for (let index = start; index < end; index++) {
      signal.throwIfAborted();
      const file = this.#files[index] as InputFile;
      const format = formats[index];
      if (file.source.scan) {
        this.#add([await scannedPart(file, index, await file.source.scan(), this.fields, workbench)]);
        this.fields.state(file.source.fields ?? []);
      } else if (format === 'parquet') {
        const first = index;
        while (formats[index + 1] === 'parquet') index++;
        this.#add(await parquetParts(this.#files.slice(first, index + 1), first, this.fields, workbench));
      } else if (format === 'json') {
        const scan = { file, fileIndex: index, consumed: await consumedTextLength(file, settings.encoding) };
        await scanText(file, settings.encoding, new JsonScanner(scan, this.fields, await this.#spool(false)), signal);
      } else await this.#readCsv(file, index, format === 'tsv');
    }
    this.#add([]);
    for (const [index, part] of this.parts.entries()) this.parts[index] = this.fields.voided(part);
  }

  async #readCsv(file: InputFile, fileIndex: number, tabs: boolean): Promise<void> {
    const { settings, direct, signal } = this.#options;
    const dialect = await sniffCsv(file, settings, tabs);
    if (dialect === undefined) throw unreadable(file, undefined, 'it has no header');
    if (dialect.titleRows > 0) this.#titled++;
    const header = this.fields.header(dialect.names, file);
    for (const field of header) {
      const csv = dialect.delimiter === ',' ? 'comma' : dialect.delimiter === ';' ? 'semicolon' : 'other';
      field.mixed ||= (field.csv ?? csv) !== csv;
      field.csv = csv;
    }
    this.fields.state(file.source.fields ?? []);
    const plain = file.still && file.from === 0 && !settings.encoding && !isGzipped(file.source.path);
    const regular =
      dialect.bodyLine <= 2 &&
      Buffer.byteLength(dialect.delimiter) === 1 &&
      !dialect.spaced &&
      !settings.csv?.null_values;
    if (direct && plain && regular && file.size >= DIRECT_BYTES && !(await hasLooseQuotes(file, dialect.quote))) {
      return this.#add([this.#directPart(file, fileIndex, dialect, header)]);
    }
    const scan = {
      file,
      fileIndex,
      dialect,
      columns: header.map(({ index }) => index),
      nullValues: settings.csv?.null_values ?? [],
      consumed: await consumedTextLength(file, settings.encoding),
    };
    await scanText(file, settings.encoding, new CsvScanner(scan, await this.#spool(true)), signal);
  }

  #directPart(file: InputFile, fileIndex: number, dialect: CsvDialect, header: readonly GrowingField[]): Part {
    const columns = header.map(({ index }) => `f${index}`);
    const quote = literal(dialect.quote);
    const types = columns.map((column) => `${column}: 'VARCHAR'`);
    const reader = `read_csv(${pathList([file.localPath])}, columns = {${types.join(', ')}}, auto_detect = false,
      header = false, hive_partitioning = false, compression = 'none', strict_mode = true,
      delim = ${literal(dialect.delimiter)}, quote = ${quote}, escape = ${quote}, skip = ${dialect.bodyLine - 1},
      allow_quoted_nulls = ${dialect.quotedEmptyIsNull}, max_line_size = ${LONGEST_DIRECT_LINE},
      buffer_size = ${4 * LONGEST_DIRECT_LINE})`;
    const scanAgain = async (): Promise<Part> => {
      const again = new InputReader(this.#files, { ...this.#options, direct: false, onParts: undefined });
      await again.read(fileIndex, fileIndex + 1);
      const relation = `(${again.parts.map((part) => `FROM ${part.relation}`).join(' UNION ALL ')})`;
      return { ...(again.parts[0] as Part), relation };
    };
    let numbered: Promise<Part> | undefined;
    return {
      relation: `(SELECT *, ${fileIndex} AS "$file", NULL::BIGINT AS "$row" FROM ${reader}
        WHERE ${columns.map((column) => `${column} IS NOT NULL`).join(' OR ')})`,
      cells: new Map(header.map(({ key, index }): [string, Cell] => [key, { sql: `f${index}`, blankIsNull: true }])),
      bytes: file.size,
      numbered: () => (numbered ??= scanAgain()),
    };
  }

  async #spool(csv: boolean): Promise<Spool> {
    if (this.#open?.csv !== csv) {
      this.#add([]);
      const { workbench, onParts } = this.#options;
      const tell = (parts: readonly Part[]): void =>
        onParts?.({ files: this.#files, fields: [...this.fields.all], parts: [...this.parts, ...parts], notes: [] });
      this.#open = { spool: new Spool(this.fields, await workbench.path('spool'), csv, tell), csv };
    }
    return this.#open.spool;
  }

  /** Closes the open spool first, so that parts stay in the order of their files. */
  #add(parts: readonly Part[]): void {
    this.parts.push(...(this.#open?.spool.finish() ?? []), ...parts);
    this.#open = undefined;
  }
}
