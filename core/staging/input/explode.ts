import duckdb, { type DataChunk } from '@duckdb/node-bindings';
import { cellText } from '../../schema/reading.ts';
import { quoted } from '../../words.ts';
import { ITEM_FIELD, PARENT_FIELD, parentField } from '../helper-columns.ts';
import { locateStrings, type Strings, validityOf } from '../vectors.ts';
import type { Workbench } from '../workbench.ts';
import { Fields } from './fields.ts';
import { JsonScanner } from './json-scanner.ts';
import { type Input, type InputFile, unreadable } from './model.ts';
import { Spool } from './spool.ts';

const [SPACE, OPEN_LIST] = [0x20, 0x5b];

interface ParentChunk {
  /** Its memory is freed once nothing refers to it. */
  readonly data: DataChunk;
  readonly files: Float64Array;
  readonly rows: Float64Array;
  readonly lists: Strings;
  readonly carried: readonly Strings[];
}

function parentChunk(data: DataChunk): ParentChunk {
  const size = duckdb.data_chunk_get_size(data);
  const numbers = (column: number): Float64Array => {
    const { buffer, byteOffset } = duckdb.vector_get_data(duckdb.data_chunk_get_vector(data, column), 8 * size);
    return new Float64Array(buffer, byteOffset, size);
  };
  const texts = (column: number): Strings => {
    const vector = duckdb.data_chunk_get_vector(data, column);
    return locateStrings(vector, validityOf(vector, size), size);
  };
  const carried = Array.from({ length: duckdb.data_chunk_get_column_count(data) - 3 }, (_, index) => texts(3 + index));
  return { data, files: numbers(0), rows: numbers(1), lists: texts(2), carried };
}

/** One row for each item of a list field, each with the `carried` fields of its parent. */
export async function explode(
  workbench: Workbench,
  input: Input,
  list: readonly [name: string, ...formerNames: string[]],
  carried: readonly string[],
): Promise<Input> {
  const fields = new Fields();
  const columnFor = (key: string): number => fields.add({ key, name: key }).index;
  const [parentColumn, itemColumn] = [columnFor(PARENT_FIELD), columnFor(ITEM_FIELD)];
  const present = input.fields.filter(({ key }) => carried.includes(key));
  const columns = present.map((field) => fields.add({ ...field, key: parentField(field.key) }).index);
  const spool = new Spool(fields, await workbench.path('items'), false);
  let parents = 0;
  let items = 0;
  let chunk: ParentChunk;
  let parent = 0;
  const endRow = (item?: number): void => {
    spool.column(parentColumn).setCount(parents);
    if (item !== undefined) spool.column(itemColumn).setCount(item);
    for (let index = 0; index < columns.length; index++) {
      const { homes, starts, lengths } = chunk.carried[index] as Strings;
      const [home, start] = [homes[parent], starts[parent] as number];
      if (home) spool.column(columns[index] as number).set(home, start, start + (lengths[parent] as number));
    }
    spool.endRow(chunk.files[parent] as number, chunk.rows[parent] as number);
  };
  const scanners = input.files.map(
    (file, fileIndex) =>
      new JsonScanner({ file, fileIndex, consumed: 0, onItem: () => endRow(++items) }, fields, spool),
  );
  const takeParent = (): void => {
    const [file, row] = [chunk.files[parent] as number, chunk.rows[parent] as number];
    const { homes, starts, lengths } = chunk.lists;
    const home = homes[parent];
    parents++;
    items = 0;
    if (home && lengths[parent]) {
      const text = Buffer.from(home.buffer, home.byteOffset + (starts[parent] as number), lengths[parent]);
      if (text.find((byte) => byte > SPACE) !== OPEN_LIST)
        throw unreadable(input.files[file] as InputFile, row, `the nested field ${quoted(list[0])} is not a list`);
      scanners[file]?.scanList(text, row);
    }
    if (items === 0) endRow();
  };

  for (const { relation, cells } of input.parts) {
    const textOf = (key: string): string => {
      const cell = cells.get(key);
      return cell ? cellText(cell) : 'NULL::VARCHAR';
    };
    const texts = [`coalesce(${list.map(textOf).join(', ')})`, ...present.map(({ key }) => textOf(key))];
    const query = `SELECT "$file"::DOUBLE, coalesce("$row", 0)::DOUBLE, ${texts.map((text) => `(${text})::VARCHAR`).join(', ')} FROM ${relation}`;
    await workbench.stream(query, async (result) => {
      for await (const { chunk: data } of result) {
        chunk = parentChunk(data);
        for (parent = 0; parent < chunk.files.length; parent++) takeParent();
      }
    });
  }
  return { ...input, fields: fields.all, parts: spool.finish() };
}
