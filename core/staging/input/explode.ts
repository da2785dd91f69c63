import { cellText } from '../../schema/reading.ts';
import { quoted } from '../../words.ts';
import { helperName } from '../helper-columns.ts';
import type { Workbench } from '../workbench.ts';
import { Fields } from './fields.ts';
import { JsonScanner } from './json-scanner.ts';
import { type Input, type InputFile, unreadable } from './model.ts';
import { Spool } from './spool.ts';

/** The parent's place among the parents of a load. */
export const PARENT_FIELD = helperName('parent');
/** The item's place in its list, from 1. NULL in the one row that stands for a parent without items. */
export const ITEM_FIELD = helperName('item');

export const parentField = (key: string): string => helperName(`parent.${key}`);

/** One row for each item of a list field, each with the `carried` fields of its parent. */
export async function explode(
  workbench: Workbench,
  input: Input,
  list: readonly [name: string, ...formerNames: string[]],
  carried: readonly string[],
): Promise<Input> {
  const fields = new Fields();
  const [parentColumn, itemColumn] = [PARENT_FIELD, ITEM_FIELD].map((key) => fields.add({ key, name: key }).index);
  const present = input.fields.filter(({ key }) => carried.includes(key));
  const columns = present.map((field) => fields.add({ ...field, key: parentField(field.key) }).index);
  const spool = new Spool(fields, await workbench.path('items'), false);
  let parents = 0;
  let parent = { file: 0, row: 0, values: [] as (string | null)[] };
  let items = 0;
  const endRow = (item?: number): void => {
    spool.column(parentColumn as number).setText(String(parents));
    if (item !== undefined) spool.column(itemColumn as number).setText(String(item));
    for (const [index, value] of parent.values.entries())
      if (value !== null) spool.column(columns[index] as number).setText(value);
    spool.endRow(parent.file, parent.row);
  };
  const scanners = input.files.map(
    (file, fileIndex) =>
      new JsonScanner({ file, fileIndex, consumed: 0, onItem: () => endRow(++items) }, fields, spool),
  );

  for (const { relation, cells } of input.parts) {
    const textOf = (key: string): string => {
      const cell = cells.get(key);
      return cell ? cellText(cell) : 'NULL::VARCHAR';
    };
    const texts = [`coalesce(${list.map(textOf).join(', ')})`, ...present.map(({ key }) => textOf(key))];
    await workbench.stream(`SELECT "$file", "$row", ${texts.join(', ')} FROM ${relation}`, async (result) => {
      for await (const rows of result.yieldRows()) {
        for (const [file, row, text, ...values] of rows as [number, bigint | null, ...(string | null)[]][]) {
          parent = { file, row: Number(row), values };
          parents++;
          items = 0;
          if (text && !/^\s*\[/.test(text)) {
            throw unreadable(
              input.files[file] as InputFile,
              parent.row,
              `the nested field ${quoted(list[0])} is not a list`,
            );
          }
          if (text) scanners[file]?.scanList(Buffer.from(text), parent.row);
          if (items === 0) endRow();
        }
      }
    });
  }
  return { ...input, fields: fields.all, parts: spool.finish() };
}
