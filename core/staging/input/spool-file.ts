import { appendFileSync, closeSync, openSync } from 'node:fs';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';

type Metadata = Parameters<typeof writeMetadata>[1];
type RowGroup = Metadata['row_groups'][number];
export type SpoolField = Metadata['schema'][number];

const MAGIC = Buffer.from('PAR1');

/** One column's values in a group of rows. */
export interface Page {
  readonly values: Uint8Array;
  /** For an optional column, a bit for each row that has a value. */
  readonly present?: Uint8Array;
}

function pageHead({ values, present }: Page, rows: number): Uint8Array {
  const levels = new ByteWriter();
  if (present) {
    // Its size, to be filled in, and then a single bit-packed run.
    levels.appendUint32(0);
    levels.appendVarInt((Math.ceil(rows / 8) << 1) | 1);
    levels.appendBytes(present.subarray(0, Math.ceil(rows / 8)));
    levels.view.setUint32(0, levels.offset - 4, true);
  }
  const head = new ByteWriter();
  const size = levels.offset + values.length;
  writePageHeader(head, {
    type: 'DATA_PAGE',
    uncompressed_page_size: size,
    compressed_page_size: size,
    data_page_header: {
      num_values: rows,
      encoding: 'PLAIN',
      definition_level_encoding: 'RLE',
      repetition_level_encoding: 'RLE',
    },
  });
  head.appendBytes(levels.getBytes());
  return head.getBytes();
}

/** A Parquet file of ready-made pages, one for each column of each group. */
export class SpoolFile {
  readonly path: string;
  readonly fields: readonly SpoolField[];
  size = 0;
  readonly #groups: RowGroup[] = [];

  constructor(path: string, fields: readonly SpoolField[]) {
    this.path = path;
    this.fields = fields;
    this.#append([MAGIC]);
  }

  addGroup(rows: number, pages: readonly Page[]): void {
    const pieces: Uint8Array[] = [];
    let offset = this.size;
    const columns = this.fields.map(({ name, type = 'BYTE_ARRAY' }, index): RowGroup['columns'][number] => {
      const page = pages[index] as Page;
      const head = pageHead(page, rows);
      const [start, size] = [BigInt(offset), BigInt(head.length + page.values.length)];
      pieces.push(head, page.values);
      offset += Number(size);
      return {
        file_offset: start,
        meta_data: {
          type,
          encodings: ['PLAIN', 'RLE'],
          path_in_schema: [name],
          codec: 'UNCOMPRESSED',
          num_values: BigInt(rows),
          total_uncompressed_size: size,
          total_compressed_size: size,
          data_page_offset: start,
        },
      };
    });
    this.#groups.push({ columns, total_byte_size: BigInt(offset - this.size), num_rows: BigInt(rows) });
    this.#append(pieces);
  }

  finish(): void {
    const footer = new ByteWriter();
    writeMetadata(footer, {
      version: 1,
      schema: [{ name: 'spool', num_children: this.fields.length }, ...this.fields],
      num_rows: this.#groups.reduce((sum, group) => sum + group.num_rows, 0n),
      row_groups: this.#groups,
      metadata_length: 0,
    });
    this.#append([footer.getBytes(), MAGIC]);
  }

  #append(pieces: readonly Uint8Array[]): void {
    const file = openSync(this.path, 'a');
    try {
      for (const piece of pieces) {
        appendFileSync(file, piece);
        this.size += piece.length;
      }
    } finally {
      closeSync(file);
    }
  }
}
