import { matches } from '../schema/expression.ts';
import { type Candidate, OBSERVED, type Profile } from '../schema/inference.ts';
import { cellText, type Reading, type ReadingSupport, readText } from '../schema/reading.ts';
import type { Part } from './input/model.ts';
import { cellOf, type Slot } from './slot.ts';
import type { Workbench } from './workbench.ts';

const SAMPLE = { cells: 50_000, leastRows: 64, mostRows: 2048 };
const SAMPLED_PARTS = 8;

export interface ProfileRequest {
  readonly slot: Slot;
  readonly candidates: readonly Candidate[];
}

interface Trial {
  readonly slot: number;
  readonly reading: Reading;
}

/** All the requested fields as one column, so that the size of a query does not grow with their number. */
function stacked(parts: readonly Part[], requests: readonly ProfileRequest[], sample: boolean): string {
  const read = sample ? parts.slice(0, SAMPLED_PARTS) : parts;
  const share = Math.min(SAMPLE.cells / requests.length, SAMPLE.mostRows) / read.length;
  const rows = Math.max(Math.floor(share), SAMPLE.leastRows);
  const selects = read.map((part) => {
    const cells = requests.map(({ slot }) => cellOf(part, slot));
    return `SELECT unnest(range(${cells.length})) AS slot, unnest([${cells.map(cellText).join(', ')}]) AS v,
      ${cells.some(({ blankIsNull }) => blankIsNull)} AS csv
      FROM (FROM ${part.relation} ${sample ? `LIMIT ${rows}` : ''})`;
  });
  return `SELECT slot, v, trim(v) AS bare, csv AND bare = '' AS blank FROM (${selects.join(' UNION ALL ')}) WHERE v IS NOT NULL`;
}

async function countBySlot(
  workbench: Workbench,
  values: string,
  conditions: readonly string[],
): Promise<(slot: number, condition: string) => number> {
  const counts = conditions.map((condition) => `count_if(${condition})`);
  const rows = await workbench.all<{ slot: string; counts: string[] }>(
    `SELECT slot, [${counts.join(', ')}] AS counts FROM ${values} GROUP BY slot`,
  );
  const bySlot = new Map(rows.map((row) => [Number(row.slot), row.counts]));
  return (slot, condition) => Number(bySlot.get(slot)?.[conditions.indexOf(condition)] ?? 0);
}

async function countMisfits(
  workbench: Workbench,
  values: string,
  tried: readonly Trial[],
  support: ReadingSupport,
  commonOnly: boolean,
): Promise<Map<Reading, number>> {
  if (tried.length === 0) return new Map();
  // A seventh digit makes no column text where only six are held: the conversion refuses it by name.
  const finest = { ...support, timestampPrecision: 7 };
  const testOf = (reading: Reading): string => `${readText('v', { ...reading, commonOnly }, finest)} IS NULL`;
  const tests = tried.map(({ slot, reading }) => ({ slot, reading, test: testOf(reading) }));
  const slotsByTest = new Map<string, number[]>();
  for (const { slot, test } of tests) slotsByTest.set(test, [...(slotsByTest.get(test) ?? []), slot]);
  const guarded = (test: string): string =>
    `CASE WHEN NOT blank AND slot IN (${slotsByTest.get(test)?.join(', ')}) THEN ${test} ELSE false END`;
  const misfits = await countBySlot(workbench, values, [...slotsByTest.keys()].map(guarded));
  return new Map(tests.map(({ slot, reading, test }) => [reading, misfits(slot, guarded(test))]));
}

/** Tries each field's candidates on its values: those of every row, or of the first few. */
export async function profileFields(
  workbench: Workbench,
  parts: readonly Part[],
  requests: readonly ProfileRequest[],
  support: ReadingSupport,
  sample: boolean,
): Promise<Profile[]> {
  const query = stacked(parts, requests, sample);
  const values = sample ? await workbench.materialise('sample', query) : `(${query})`;
  const like = (pattern: string): string => matches('bare', pattern);
  const witnesses = requests.flatMap(({ candidates }) => candidates.flatMap(({ witness }) => witness ?? []));
  const patterns = [...new Set([...witnesses, ...Object.values(OBSERVED)])];
  const seen = await countBySlot(workbench, values, ['blank', 'NOT blank', ...patterns.map(like)]);

  const tried = requests.flatMap(({ candidates }, slot) =>
    candidates
      .filter(({ witness }) => witness === undefined || seen(slot, like(witness)) > 0)
      .map(({ reading }) => ({ slot, reading })),
  );
  // The SQL for uncommon forms costs more to prepare than a sample costs to read twice.
  const common = sample ? await countMisfits(workbench, values, tried, support, true) : undefined;
  const holding = tried.filter(({ reading }) => common?.get(reading) === 0);
  const isSettled = ({ slot, reading }: Trial, place: number): boolean =>
    holding.some(
      (held) => held.slot === slot && held.reading.spelling === reading.spelling && tried.indexOf(held) <= place,
    );
  const doubted = tried.filter((trial, place) => !isSettled(trial, place));
  const misfits = new Map([...(common ?? []), ...(await countMisfits(workbench, values, doubted, support, false))]);

  return requests.map(({ candidates }, slot) => ({
    values: seen(slot, 'NOT blank'),
    blanks: seen(slot, 'blank'),
    misfits: candidates.map(({ reading }) => misfits.get(reading)),
    seen: Object.fromEntries(
      Object.entries(OBSERVED).map(([name, pattern]) => [name, seen(slot, like(pattern))]),
    ) as Profile['seen'],
  }));
}
