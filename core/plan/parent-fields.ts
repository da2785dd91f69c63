import type { Ledger } from '../destination.ts';
import { fieldKey } from '../schema/names.ts';
import { parentField } from '../staging/helper-columns.ts';
import type { ExportSpec } from './export-spec.ts';

/** A nested dataset reads its list, key and cursor from its parent's fields, and so follows their renames. */

const renamesIn = ({ parent }: ExportSpec): [former: string, present: string][] =>
  Object.entries(parent?.columns ?? {}).flatMap(([label, { renamed_from }]): [string, string][] =>
    renamed_from === undefined ? [] : [[fieldKey(renamed_from), fieldKey(label)]],
  );

/** What files may call one of the parent's fields, the present name first. */
export function parentSpellings(spec: ExportSpec, name: string): [string, ...string[]] {
  const field = fieldKey(name);
  const rename = renamesIn(spec).find((names) => names.includes(field));
  return rename ? [rename[1], rename[0]] : [field];
}

export const listOf = (spec: ExportSpec): string | undefined =>
  spec.parent && parentSpellings(spec, spec.parent.field)[0];

/** The ledger as it would be had the parent's fields always had their present names. */
export function withParentRenames(spec: ExportSpec, ledger: Ledger | undefined): Ledger | undefined {
  const renames = renamesIn(spec);
  if (!ledger || renames.length === 0) return ledger;
  const renamed = (name: string): string => {
    const rename = renames.find(([former]) => name.endsWith(parentField(former)));
    return rename ? name.slice(0, -rename[0].length) + rename[1] : name;
  };
  return {
    ...ledger,
    key: ledger.key.map(renamed),
    cursor: ledger.cursor && renamed(ledger.cursor),
    list: ledger.list && parentSpellings(spec, ledger.list)[0],
    unstored: ledger.unstored?.map((column) => ({
      ...column,
      name: renamed(column.name),
      field: column.field && renamed(column.field),
    })),
  };
}
