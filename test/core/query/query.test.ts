import { readFile, writeFile } from 'node:fs/promises';
import { parse } from 'csv-parse/sync';
import { afterAll, describe, expect, test } from 'vitest';
import { compileQuery } from '../../../core/query/compile.ts';
import { prepareDownload } from '../../../core/query/download.ts';
import { parseType } from '../../../core/schema/column-type.ts';
import { canonicalText } from '../../../core/staging/convert.ts';
import { columnList } from '../../../core/staging/sql.ts';
import { Workbench } from '../../../core/staging/workbench.ts';

const workbench = new Workbench();
afterAll(() => workbench.close());

const TYPES = {
  id: 'int64',
  country: 'string(2)',
  amount: 'decimal(21,2)',
  at: 'timestamp(7)',
  day: 'date',
  '=a,"b">c': 'string',
  gone: 'int32',
};
const table = {
  name: { schema: 'crm', table: 'orders' },
  columns: Object.entries(TYPES).map(([name, type]) => ({ name, nativeType: type, type: parseType(type) })),
};
const ledger = { key: ['id'], cursor: 'at', columns: [{ name: 'gone', role: '_deleted' }] };
const ROWS = `(VALUES
  (9007199254740993, 'NO', 92233720368547758.07::DECIMAL(21,2), 17157672001234567, DATE '2024-05-15', '=1+1', 0),
  (2, 'NO', -0.50, 17172000000000000, DATE '2024-06-01', E'it''s "x",\\nthen', 0),
  (3, 'SE', 10.00, NULL, NULL, '', 0),
  (4, NULL, NULL, 17172000000000001, DATE '2024-06-01', NULL, 0),
  (5, 'SE', 99.00, 17172000000000000, DATE '2024-06-01', 'flagged', 1)
) v(${columnList(Object.keys(TYPES))})`;

/** Only the columns that were asked for, as a destination would give them. */
const fetched = ({ request }) => `(SELECT ${columnList(request.columns)} FROM ${ROWS})`;

async function ask(query) {
  const compiled = compileQuery({ limit: 100, ...query }, table, ledger);
  const values = compiled.outputs.map(({ sql, type }, index) => `${canonicalText(sql, type)} AS c${index}`);
  return (await workbench.all(compiled.sql(values, fetched(compiled)))).map(Object.values);
}
const ids = async (query) => (await ask({ select: ['id'], ...query })).join(' ');
const BIG = '9007199254740993';

test.each([
  [{}, `2 3 4 ${BIG}`],
  [{ includeDeleted: true }, `2 3 4 5 ${BIG}`],
  [{ where: ['id=9007199254740992'] }, ''],
  [{ where: [`ID = ${BIG}`] }, BIG],
  [{ where: ['country=NO', 'amount<0'] }, '2'],
  [{ where: ['country!=NO'] }, '3 4'],
  [{ where: ['country is null'] }, '4'],
  [{ where: ["country=' OR true --"] }, ''],
  [{ where: ['amount>92233720368547758.06'] }, BIG],
  [{ where: ['=a,"b">c==='] }, ''],
  [{ where: ['=a,"b">c='] }, '3'],
  [{ where: [`=a,"b">c~IT'S`] }, '2'],
  [{ where: ['at=2024-05-15T12:00:00.1234567+02:00'] }, BIG],
  [{ where: ['day>2024-05-15'] }, '2 4'],
  [{ since: '2024-06-01' }, '2 4'],
  [{ since: '2024-05-01', until: '2024-06-01T00:00:00.0000001Z' }, `2 ${BIG}`],
  [{ window: 'day', until: '2024-06-01' }, BIG],
  [{ since: '1d' }, ''],
  [{ orderBy: ['amount:desc'], limit: 3 }, `${BIG} 3 2`],
])('%j', async (query, expected) => {
  expect(await ids(query)).toBe(expected);
});

test('totals are exact, and NULL is a group', async () => {
  expect(await ask({ groupBy: ['country'], count: true, aggregates: ['sum(amount),max(at)', 'sum(id)'] })).toEqual([
    ['NO', '2', '92233720368547757.57', '2024-06-01T00:00:00Z', '9007199254740995'],
    ['SE', '1', '10', null, '3'],
    [null, '1', null, '2024-06-01T00:00:00.0000001Z', '4'],
  ]);
  expect(await ask({ groupBy: ['month(day)'], orderBy: ['count desc'], limit: 1 })).toEqual([['2024-06', '2']]);
  expect(await ask({ count: true, includeDeleted: true })).toEqual([['5']]);
});

test('fetches only the columns it needs, and hands equalities to the destination', async () => {
  const { request } = compileQuery({ select: ['day'], where: ['id=2', 'country=too long', 'amount>1'] }, table, ledger);
  expect(request.columns.toSorted()).toEqual(['amount', 'country', 'day', 'gone', 'id']);
  expect(await workbench.all(`FROM ${request.matching.rows}`)).toEqual([{ id: '2' }]);
});

test.each([
  [{ select: ['amont'] }, 'no column "amont"'],
  [{ select: ['1; DROP TABLE t'] }, 'no column'],
  [{ where: ['id=1.5'] }, 'not a value'],
  [{ where: ['id=9223372036854775808'] }, 'not a value'],
  [{ where: ['amount=10.001'] }, 'not a value'],
  [{ where: ['day=2024-02-30'] }, 'not a value'],
  [{ where: ['country'] }, 'not a filter'],
  [{ since: 'yesterday' }, 'not a time'],
  [{ since: '7d', window: 'id' }, 'no dates'],
  [{ aggregates: ['read_text(id)'] }, 'not an aggregate'],
  [{ aggregates: ['sum(country)'] }, 'needs numbers'],
  [{ count: true, select: ['id'] }, 'gives totals'],
  [{ count: true, orderBy: ['id'] }, 'The result has no column'],
])('refuses %j', (query, message) => {
  expect(() => compileQuery(query, table, ledger)).toThrow(message);
});

describe('downloads', () => {
  async function download(name) {
    const path = await workbench.path(name);
    const compiled = compileQuery({ select: ['id,amount,at', '=a,"b">c'], orderBy: ['id'] }, table, ledger);
    expect(await prepareDownload(path)(compiled, fetched(compiled), workbench)).toBe(4);
    return path;
  }

  test('CSV holds no formula, and leaves numbers alone', async () => {
    expect(parse(await readFile(await download('a.csv')))).toEqual([
      ['id', 'amount', 'at', `'=a,"b">c`],
      ['2', '-0.5', '2024-06-01T00:00:00Z', `it's "x",\nthen`],
      ['3', '10', '', ''],
      ['4', '', '2024-06-01T00:00:00.0000001Z', ''],
      [BIG, '92233720368547758.07', '2024-05-15T10:00:00.1234567Z', "'=1+1"],
    ]);
  });

  test('JSON Lines keeps every digit', async () => {
    const lines = (await readFile(await download('a.jsonl'), 'utf8')).trimEnd().split('\n');
    expect(lines.map((line) => JSON.parse(line)['=a,"b">c'])).toEqual([`it's "x",\nthen`, '', null, '=1+1']);
    expect(lines[3]).toContain(`{"id":${BIG},"amount":92233720368547758.07,"at":"2024-05-15T10:00:00.1234567Z"`);
  });

  test('Parquet keeps types', async () => {
    const row = await workbench.one(`SELECT typeof(amount) AS type, * FROM '${await download('a.parquet')}' OFFSET 3`);
    expect(row).toMatchObject({ type: 'DECIMAL(21,2)', id: BIG, amount: '92233720368547758.07', '=a,"b">c': '=1+1' });
  });

  test('an existing file and an unknown format are refused', async () => {
    const path = await workbench.path('taken.csv');
    await writeFile(path, 'mine');
    expect(() => prepareDownload(path)).toThrow('already exists');
    expect(() => prepareDownload('rows.xlsx')).toThrow('which format');
  });
});

test('a column whose name ends in "desc" is not taken for a direction, selected or not', () => {
  const columns = ['id', 'Item', 'Item Desc'].map((name) => ({
    name,
    nativeType: 'string',
    type: parseType('string'),
  }));
  const { request } = compileQuery({ select: ['id'], orderBy: ['Item Desc'] }, { ...table, columns }, undefined);
  expect(request.columns).toEqual(['id', 'Item Desc']);
});
