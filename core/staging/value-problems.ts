import { type Diagnostic, Failure, type Problem, warning } from '../diagnostics.ts';
import { formatType } from '../schema/column-type.ts';
import type { NearMiss } from '../schema/inference.ts';
import { cellText, isMissing, type ReadingSupport, readCell } from '../schema/reading.ts';
import { isNumber, isTemporal } from '../schema/widening.ts';
import { counted, quoted } from '../words.ts';
import { type Input, type InputFile, type Part, placeOf } from './input/model.ts';
import { cellOf, type FilledSlot } from './slot.ts';
import type { Workbench } from './workbench.ts';

const MAX_REPORTED_COLUMNS = 10;

export interface Tally {
  readonly filled: FilledSlot;
  readonly misfits: number;
  readonly nulls: number;
}

/** Finds the values that stop a load, and says where they are. Only a failed conversion pays for this. */
export class ValueProblems {
  readonly #workbench: Workbench;
  readonly #input: Input;
  readonly #support: ReadingSupport;

  constructor(workbench: Workbench, input: Input, support: ReadingSupport) {
    this.#workbench = workbench;
    this.#input = input;
    this.#support = support;
  }

  /** The columns with values that do not fit, or NULLs that they may not hold. */
  async tally(slots: readonly FilledSlot[]): Promise<Tally[]> {
    const totals = slots.map((filled) => ({ filled, misfits: 0, nulls: 0 }));
    for (const part of this.#input.parts) {
      const counts = slots.map((filled) => {
        const missing = filled.slot.required ? isMissing(cellOf(part, filled.slot), filled.reading) : 'false';
        return `[count_if(${this.#misfit(part, filled)}), count_if(${missing})]`;
      });
      const row = await this.#workbench.one<{ counts: string[][] }>(
        `SELECT [${counts.join(', ')}] AS counts FROM ${part.relation}`,
      );
      for (const [index, total] of totals.entries()) {
        total.misfits += Number(row.counts[index]?.[0]);
        total.nulls += Number(row.counts[index]?.[1]);
      }
    }
    return totals.filter(({ misfits, nulls }) => misfits + nulls > 0);
  }

  async failure(tallies: readonly Tally[]): Promise<Failure> {
    const problems: Problem[] = [];
    for (const { filled, misfits, nulls } of tallies.slice(0, MAX_REPORTED_COLUMNS)) {
      const { slot, reading } = filled;
      if (nulls > 0) {
        const { place } = await this.#first(filled, (part) => isMissing(cellOf(part, slot), reading));
        problems.push({
          summary: `A ${slot.required} is NULL`,
          detail: `${place}: the ${slot.required} column ${quoted(slot.title)} is NULL. ${affected(nulls)}`,
          remedy: 'Correct the file, or set it aside with skip_files.',
          range: slot.range,
        });
      }
      if (misfits > 0) {
        const { place, value } = await this.#first(filled, (part) => this.#misfit(part, filled));
        const type = reading.fits ? slot.fits?.nativeType : formatType(reading.as);
        problems.push({
          summary: 'A value does not fit its column',
          detail: `${place}: a value of ${quoted(slot.title)} does not fit ${type}. ${affected(misfits)}`,
          samples: [`${slot.title} = ${quoted(value)}`],
          remedy: remedyFor(filled, value, this.#support.timestampPrecision),
          range: slot.range,
        });
      }
    }
    return new Failure(problems);
  }

  async doubts(slots: readonly FilledSlot[]): Promise<Failure> {
    const problems: Problem[] = [];
    for (const filled of slots.slice(0, MAX_REPORTED_COLUMNS)) {
      const { slot, doubt = 'number' } = filled;
      const punctuated = (part: Part): string => `regexp_matches(${cellText(cellOf(part, slot))}, '[0-9][^0-9]+[0-9]')`;
      const { place, value } = await this.#first(filled, punctuated);
      const [cause, first, second] = DOUBTS[doubt];
      problems.push({
        summary: 'A column can be read in two ways',
        detail: `${place}: in ${quoted(slot.title)}, ${cause}.`,
        samples: [`${slot.title} = ${quoted(value)}`],
        remedy: `Say which in a column ${quoted(slot.title)} block: format = "${first}" or format = "${second}", or type = "string" to keep the text.`,
        range: slot.range,
      });
    }
    return new Failure(problems);
  }

  /** Warns of new columns that only just became text, since a column never narrows again. */
  async nearMisses(slots: readonly FilledSlot[]): Promise<Diagnostic[]> {
    const warnings: Diagnostic[] = [];
    for (const filled of slots) {
      const { slot, nearly } = filled;
      if (!nearly || slot.unstored) continue;
      const reading = warnings.length < MAX_REPORTED_COLUMNS ? nearly.reading : undefined;
      const misfit = (part: Part): string | undefined => reading && this.#misfit(part, { ...filled, reading });
      // Row numbers would cost a large file a second reading.
      const { place, value } = await this.#first(filled, misfit, false);
      const [cause, remedy] = NEAR_MISSES[nearly.cause];
      const type = nearly.reading ? formatType(nearly.reading.as) : (UNTRIED[nearly.cause] ?? 'a number');
      warnings.push(
        warning({
          summary: 'A column is kept as text',
          detail: `${place && `${place}: `}${quoted(slot.title)} is text and not ${type}, because ${cause}.`,
          samples: place ? [`${slot.title} = ${quoted(value)}`] : undefined,
          remedy: `${remedy}. To keep the text without this warning, declare type = "string".`,
          range: slot.range,
        }),
      );
    }
    return warnings;
  }

  /** Refuses rows that give a renamed column two values, one under each name. */
  async checkRenames(slots: readonly FilledSlot[]): Promise<void> {
    for (const filled of slots.filter(({ slot }) => slot.formerField !== undefined)) {
      const { field, formerField = '', title, range } = filled.slot;
      const { place } = await this.#first(filled, ({ cells }) => {
        const [current, former] = [cells.get(field), cells.get(formerField)];
        return current && former ? `${cellText(current)} <> ${cellText(former)}` : undefined;
      });
      if (place === '') continue;
      throw new Failure({
        summary: 'A renamed column has two values',
        detail: `${place}: ${quoted(title)} and its former name ${quoted(formerField)} hold different values.`,
        remedy: 'Remove renamed_from if they are different columns.',
        range,
      });
    }
  }

  #misfit(part: Part, { slot, reading }: FilledSlot): string {
    const cell = cellOf(part, slot);
    return `CASE WHEN ${readCell(cell, reading, this.#support)} IS NULL THEN NOT (${isMissing(cell, reading)}) ELSE false END`;
  }

  async #first(
    filled: FilledSlot,
    condition: (part: Part) => string | undefined,
    withRow = true,
  ): Promise<{ place: string; value: string }> {
    const find = async (
      part: Part,
    ): Promise<{ file: number; row: string | null; value: string | null } | undefined> => {
      const where = condition(part);
      if (where === undefined) return undefined;
      const value = `left(${cellText(cellOf(part, filled.slot))}, 200)`;
      const query = `SELECT "$file" AS file, "$row" AS row, ${value} AS value FROM ${part.relation} WHERE ${where} LIMIT 1`;
      return (await this.#workbench.all<Awaited<ReturnType<typeof find>>>(query))[0];
    };
    for (const part of this.#input.parts) {
      const unnumbered = await find(part);
      const found = unnumbered && withRow && part.numbered ? await find(await part.numbered()) : unnumbered;
      if (!found) continue;
      const file = this.#input.files[found.file] as InputFile;
      return { place: placeOf(file, found.row === null ? undefined : Number(found.row)), value: found.value ?? '' };
    }
    return { place: '', value: '' };
  }
}

const DOUBTS = {
  number: ['nothing tells whether the separator marks decimals or thousands', '1,234.5', '1.234,5'],
  'day-month': ['nothing tells whether the day or the month comes first', '%d/%m/%Y', '%m/%d/%Y'],
  century: ['the dates have two-digit years', '%d/%m/%y', '%m/%d/%y'],
} as const;

const affected = (rows: number): string => `${counted(rows, 'row')} ${rows === 1 ? 'is' : 'are'} affected.`;

function remedyFor({ slot, reading }: FilledSlot, value: string, digits: number): string {
  const block = `a column ${quoted(slot.title)} block`;
  const fraction = /:\d\d[.,](\d*[1-9])/.exec(value)?.[1] ?? '';
  if (isTemporal(reading.type) && fraction.length > digits && reading.as.kind !== 'date') {
    return `The destination holds ${digits} digits of a second. In ${block}, declare type = "timestamp(${digits})" to permit the cut, or type = "string" to keep every digit.`;
  }
  const format = isNumber(reading.type) || isTemporal(reading.type) ? ' or the format that the values have' : '';
  const toNull = slot.required ? '' : ' To write NULL for such values, set on_invalid = "null".';
  return `Correct the file, or declare a type that holds the value${format} in ${block}.${toNull}`;
}

/** What a column might have been, where no type was worth trying on it. */
const UNTRIED: Partial<Record<NearMiss['cause'], string>> = {
  dates: 'a date',
  versions: 'a date',
  markers: 'undecided',
};

const NEAR_MISSES: Readonly<Record<NearMiss['cause'], readonly [cause: string, remedy: string]>> = {
  markers: [
    'it has values that look like markers for NULL',
    'List the markers in null_values in the csv block, or declare a type and set on_invalid = "null"',
  ],
  strays: ['some of its values are not like the others', 'Declare a type to have such values refused'],
  digits: [
    'some of its values have more digits than any type holds',
    'Declare type = "double" or type = "timestamp(6)" to permit the cut',
  ],
  separators: [
    'its values may be lists or codes, or numbers with a decimal comma',
    'Declare format = "1.234,5" if they are numbers',
  ],
  signs: [
    'its numbers carry a unit, or an unusual sign or grouping',
    'Export them as plain numbers to have them read as such',
  ],
  dates: ['its dates are spelled in a way that is not recognised', 'Declare their format, such as "%d/%m/%Y"'],
  versions: ['values such as 2024.1.5 may be version numbers', 'Declare format = "%Y.%m.%d" if they are dates'],
  'json-kinds': ['it holds both JSON numbers and strings', 'Declare a type to read the strings as numbers'],
};
