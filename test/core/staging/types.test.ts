import { afterAll, describe, expect, test } from 'vitest';
import { column, load, MICROSOFT, outcome, workbench } from './support.ts';

afterAll(() => workbench.close());

const SEMICOLONS = { delimiter: ';' };
type Case = [given: (string | null)[], type: string, values?: (string | null)[], options?: object];
const check = async (given, type, values = given, options = {}) =>
  expect(await column(given, options)).toEqual({ type, values });
const cases = (name, table: Case[]) => test.each(table.map((row) => [row[0], row[1], row[2], row[3]]))(name, check);

describe('inference', () => {
  cases('%j is %s', [
    [['TRUE', 'False', 'true', null], 'bool', ['true', 'false', 'true', null]],
    [['0', '1'], 'int32'],
    [['2147483647', '-2147483648'], 'int32'],
    [['1', '2147483648'], 'int64'],
    [['-9223372036854775808'], 'int64'],
    [['1', '0.00000000000000000001'], 'decimal(38,20)'],
    [['9223372036854775808', '0.5'], 'decimal(38,18)'],
    [['9'.repeat(38)], 'decimal(38,0)'],
    [['1.5E3', '0E-16', '-1e-3', '.5'], 'decimal(38,20)', ['1500', '0', '-0.001', '0.5']],
    [['1e300', '0.1'], 'double', ['1e+300', '0.1']],
    [['1e-30', '0.10000000000000001'], 'double', ['1e-30', '0.1']],
    [[' 12 ', ' ', ''], 'int32', ['12', null, null]],
    [['00501', '10001'], 'string'],
    [['0x1F', '1_000'], 'string'],
    [['+4912345678'], 'string'],
    [['yes', 'no'], 'string'],
    [['0001-01-01', '9999-12-31'], 'date'],
    [['2024-05-15', '2024-05-15 10:00'], 'timestamp(6)', ['2024-05-15T00:00:00Z', '2024-05-15T10:00:00Z']],
    [['2024-01-01T00:30:00.5+01:00'], 'timestamp(6)', ['2023-12-31T23:30:00.5Z']],
    [['2024-05-15T10:00:00.1234560Z'], 'timestamp(6)', ['2024-05-15T10:00:00.123456Z']],
    [
      ['1969-12-31T23:59:59.9999999Z', '9999-12-31T23:59:59.9999999Z'],
      'timestamp(7)',
      undefined,
      { support: MICROSOFT },
    ],
    [[null, null], 'undecided'],
  ]);

  test.each([
    ['1', '3000000000', 'int64'],
    ['1', '1.5', 'decimal(38,20)'],
    ['1', '007', 'string'],
    ['2024.10.15', '2024.1.5', 'string'],
    ['13/02/2024', '2024.1.5', 'string'],
    ['"1,2"', '"0,25"', 'decimal(38,20)'],
    ['2024-05-15', '2024-05-15T10:00:00Z', 'timestamp(6)'],
    ['', '7', 'int32'],
    ['""', '7', 'int32'],
  ])('%j in every row but %j in the last of 100,000 is %s', async (usual, last, type) => {
    const text = `n,v\n${`0,${usual}\n`.repeat(99_999)}1,${last}\n`;
    const { types, staged } = await load({ 'a.csv': text }, { unread: true });
    expect([types.v, staged.count]).toEqual([type, 100_000]);
  });

  test.each([
    ['x'.repeat(50), 'string(50)'],
    ['日'.repeat(50), 'string(50)'],
    ['😀'.repeat(25), 'string(50)'],
    [`${'😀'.repeat(25)}x`, 'string(100)'],
    ['x'.repeat(256), 'string(500)'],
    ['x'.repeat(4000), 'string(4000)'],
    ['x'.repeat(4001), 'string'],
  ])('text %# is sized in UTF-16 units', (text, type) => check([text], type, [text], { support: MICROSOFT }));

  test.each<[string[], RegExp]>([
    [['1', 'N/A', 'N/A'], /row 3: "v" is text and not int32.*null_values/s],
    [['1', '2', 'Total'], /row 4: "v" is text and not int32.*v = "Total"/s],
    [['2024-02-28', '2024-02-30'], /row 3: "v" is text and not date/],
    [['$1.50', '$20'], /carry a unit/],
    [['5', '(3)'], /unusual sign/],
    [['+1.5', '-2'], /unusual sign/],
    [['NULL'], /not undecided.*null_values/s],
    [['2024-05-15 10:00:00 CEST'], /not a date/],
    [['2024-05-15T10:00:00.123456789Z'], /more digits than any type holds/],
    [['1'.repeat(39)], /more digits than any type holds/],
    [['13. März 2024'], /not a date.*format/s],
    [['10.100.200'], /lists or codes/],
    [['1,2', '3', '12,4'], /lists or codes/],
    [['2024.1.5', '2023.12.10'], /not a date.*version numbers/s],
  ])('%j is text, with a warning', async (values, warnings) => {
    expect(await column(values)).toEqual({ type: 'string', values, warnings: expect.stringMatching(warnings) });
  });

  test("fields may have the names that the conversion's SQL uses", async () => {
    const names = 't,n,d,k,p,g,f,v,j,f0,f1,iso,$file,$row,file_row_number,file_index';
    const row = ['2024-01-02T03:04:00+01:00', '1e3', '1/13/2024', ...Array(13).fill('1e-50')];
    const { rows } = await outcome({ 'a.csv': `${names}\n${row.join()}\n` });
    expect(rows).toEqual([['2024-01-02T02:04:00Z', '1000', '2024-01-13', ...row.slice(3)]]);
  });
});

describe('local spellings', () => {
  cases('%j is %s', [
    [['1,234.5', '12'], 'decimal(38,20)', ['1234.5', '12']],
    [['1,234,567'], 'int32', ['1234567']],
    [["1'234.5"], 'decimal(38,20)', ['1234.5']],
    [['1.500'], 'decimal(38,20)', ['1.5']],
    [['1.234,5', '-0,25', '1.000'], 'decimal(38,20)', ['1234.5', '-0.25', '1000'], SEMICOLONS],
    [['1\u00a0234,5', '1,5E3'], 'decimal(38,20)', ['1234.5', '1500'], SEMICOLONS],
    [['13/02/2024', '1/2/2024'], 'date', ['2024-02-13', '2024-02-01']],
    [['02/13/2024', '1/2/2024'], 'date', ['2024-02-13', '2024-01-02']],
    [['01.02.2024'], 'date', ['2024-02-01']],
    [['2024.01.05', '2023.12.10'], 'date', ['2024-01-05', '2023-12-10']],
    [['2024.1.5'], 'date', ['2024-01-05'], { format: '%Y.%m.%d' }],
    [['2024.1.5'], 'date', ['2024-01-05'], { current: 'date' }],
    [['1,2', '19,99'], 'decimal(38,20)', ['1.2', '19.99']],
    [['1,2'], 'decimal(38,20)', ['1.2'], SEMICOLONS],
    [['1,2'], 'decimal(38,20)', ['1.2'], { current: 'decimal(38,20)', spelling: 'comma' }],
    [['2024/2/1', 'Feb 5, 2024', '5-Sept-2024'], 'date', ['2024-02-01', '2024-02-05', '2024-09-05']],
    [['3/14/2025 1:05:09 PM', '3/4/2025 12:00 AM'], 'timestamp(6)', ['2025-03-14T13:05:09Z', '2025-03-04T00:00:00Z']],
    [['1/2/2024'], 'date', ['2024-02-01'], { current: 'date', spelling: 'dmy' }],
    [['1.234'], 'decimal(38,20)', ['1234'], { current: 'decimal(38,20)', spelling: 'comma' }],
  ]);

  test.each<[string[], RegExp, object?]>([
    [['01/02/2024'], /row 2: in "v", nothing tells whether the day or the month.*format = "%d\/%m\/%Y"/s],
    [['01/02/24'], /two-digit years/],
    [['1,234'], /decimals or thousands.*format = "1,234.5"/s],
    [['1.234'], /decimals or thousands/, SEMICOLONS],
    [['1.234'], /decimals or thousands/, { ...SEMICOLONS, current: 'decimal(10,3)' }],
    [[...Array(3000).fill('5'), '1.000'], /row 3,002: .*decimals or thousands/, { ...SEMICOLONS, type: 'int32' }],
    [['12,345'], /decimals or thousands/, { ...SEMICOLONS, type: 'decimal(10,2)' }],
    [['12.345'], /decimals or thousands/, { ...SEMICOLONS, type: 'decimal(10,2)' }],
    [['1.500'], /does not fit int32/, { type: 'int32' }],
    [['12.345', '1.125', '1.5'], /row 2: .*does not fit decimal\(10,2\). 2 rows/, { current: 'decimal(10,2)' }],
    [['02/13/2024'], /does not fit date/, { current: 'date', spelling: 'dmy' }],
    [['1,5'], /does not fit decimal/, { current: 'decimal(38,20)', spelling: 'point' }],
  ])('case %# is refused', async (values, message, options) => {
    expect((await column(values, options)).error).toMatch(message);
  });

  test('the last of many rows can tell the day from the month', async () => {
    const { values } = await column([...Array(3000).fill('01/02/2024'), '01/13/2024']);
    expect([values[0], values.at(-1)]).toEqual(['2024-01-02', '2024-01-13']);
  });

  test.each([
    ['b.csv', 'id,v\n2,1.500\n'],
    ['b.jsonl', '{"id":2,"v":1.500}'],
  ])('the decimal comma of another file does not turn 1.500 in %s into thousands', async (name, content) => {
    expect((await outcome({ 'a.csv': 'id;v\n1;2,5\n', [name]: content })).error).toMatch(/b\..*v = "1.500"/s);
  });

  test('columns that may be lists do not vouch for each other, but between semicolons', async () => {
    expect((await outcome({ 'a.tsv': 'v\tw\n1,5\t1,2\n' })).rows).toEqual([['1,5', '1,2']]);
    expect((await outcome({ 'a.csv': 'v,w\n10.100.200,1.100.200\n' })).rows).toEqual([['10.100.200', '1.100.200']]);
    expect((await outcome({ 'a.tsv': 'v\tw\n1,5\t19,99\n' })).rows).toEqual([['1.5', '19.99']]);
    expect((await outcome({ 'a.csv': 'v;w\n1,5;1,2\n' })).rows).toEqual([['1.5', '1.2']]);
  });

  test('one column settles the spelling of another', async () => {
    const { rows } = await outcome({ 'a.csv': 'a;b;c;d\n13/02/2024;01/02/2024;1,5;1.234\n' });
    expect(rows).toEqual([['2024-02-13', '2024-02-01', '1.5', '1234']]);
  });
});

describe('widening', () => {
  cases('%j needs %s', [
    [['3000000000'], 'int64', undefined, { current: 'int32' }],
    [['1.5'], 'decimal(38,20)', undefined, { current: 'int32' }],
    [['1.5'], 'decimal(38,18)', undefined, { current: 'int64' }],
    [['1'.repeat(30)], 'decimal(38,0)', undefined, { current: 'int64' }],
    [['2024-05-15T10:00:00Z'], 'timestamp(6)', undefined, { current: 'date' }],
    [['x'.repeat(131)], 'string(255)', undefined, { current: 'string(50)', support: MICROSOFT }],
    [['1'], 'int64', undefined, { current: 'int64' }],
    [['1'], 'string(500)', undefined, { current: 'string(500)', support: MICROSOFT }],
  ]);

  test.each([
    ['int32', 'abc'],
    ['int32', '007'],
    ['int64', '1e300'],
    ['decimal(38,20)', '1e19'],
    ['bool', '2'],
    ['date', 'soon'],
  ])('%s does not widen for %s', async (current, value) => {
    expect((await column([null, value], { current })).error).toContain(
      `a.csv, row 3: a value of "v" does not fit ${current}. 1 row is affected.\nv = "${value}"`,
    );
  });
});

describe('declared types and formats', () => {
  const as = (type, given, values?, options = {}): Case => [
    given,
    options.stored ?? type,
    values,
    { type, ...options },
  ];
  const rich = { support: MICROSOFT };
  const SEVEN = '2024-05-15T10:00:00.1234567Z';
  cases('%j as %s', [
    as('bool', ['Y', 'no', '1', 'F'], ['true', 'false', 'true', 'false']),
    as('int32', ['007', '+5', '1.0', '1e3', '1,000,000'], ['7', '5', '1', '1000', '1000000']),
    as('decimal(5,2)', ['999.99', '-0.10', '1.500'], ['999.99', '-0.1', '1.5']),
    as('decimal(2,2)', ['0.5', '0']),
    as('double', ['0.1234567890123456789', 'NaN', '-inf'], ['0.12345678901234568', 'nan', '-inf']),
    as('date', ['2024-05-15T00:00:00Z'], ['2024-05-15']),
    as('timestamp(6)', [SEVEN], ['2024-05-15T10:00:00.123456Z']),
    as('timestamp(0)', ['1969-12-31T23:59:59.9Z'], ['1969-12-31T23:59:59Z'], rich),
    as('timestamptz', ['2024-05-15T10:00:00.1234567-03:30'], undefined, rich),
    as('uuid', ['{0A1B2C3D-0000-4000-8000-00000000000F}'], ['0a1b2c3d-0000-4000-8000-00000000000f'], rich),
    as('binary', ['0x00ff', 'AP8='], ['AP8=', 'AP8=']),
    as('json', ['{"a": 1}'], undefined, { stored: 'string' }),
    as('string(3)', ['a,b', '😀x', '007', ''], undefined, rich),
    as('string', [SEVEN]),
    [['01/02/2024'], 'date', ['2024-02-01'], { format: '%d/%m/%Y' }],
    [['01/02/24'], 'date', ['2024-01-02'], { format: '%m/%d/%y' }],
    [['20240201'], 'date', ['2024-02-01'], { format: '%Y%m%d' }],
    [
      ['1.2.2024 10:00:00.1234567'],
      'timestamp(7)',
      ['2024-02-01T10:00:00.1234567Z'],
      { format: '%d.%m.%Y %H:%M:%S.%f', ...rich },
    ],
    as('timestamptz', ['01/02/2024 10:00 +0200'], ['2024-02-01T10:00:00+02:00'], {
      format: '%d/%m/%Y %H:%M %z',
      ...rich,
    }),
    [['1.234'], 'int32', ['1234'], { format: '1.234,5' }],
    [['1 234.5'], 'decimal(38,20)', ['1234.5'], { format: '1 234.5' }],
  ]);

  test.each<[string, string, object?]>([
    ['int32', '2147483648'],
    ['int32', '1.5'],
    ['decimal(10,2)', '12.345'],
    ['decimal(4,2)', '100'],
    ['double', '1e999'],
    ['double', '1e-999'],
    ['double', 'NaN', rich],
    ['date', '2024-05-15T10:00:00'],
    ['date', '2023-02-29'],
    ['date', '01/02/24', { format: '%d/%m/%Y' }],
    ['date', '2024-01-31', { format: '%Y-%d-%m' }],
    ['date', 'infinity', { format: '%d/%m/%Y' }],
    ['timestamp', '0001-01-01T00:00:00+01:00'],
    ['uuid', '0a1b2c3d'],
    ['json', '{'],
    ['string(3)', '😀😀'],
  ])('%s refuses %s', async (type, value, options) => {
    expect((await column([value], { type, ...options })).error).toContain(
      `row 2: a value of "v" does not fit ${type}.`,
    );
  });

  test.each([{}, { type: 'timestamp' }, { current: 'date' }])(
    'a seventh digit is an error in Delta, with %j',
    async (options) => {
      expect((await column(['2024-05-15T10:00:00Z', SEVEN], options)).error).toMatch(
        /row 3.*type = "timestamp\(6\)".*type = "string"/s,
      );
    },
  );

  test('on_invalid = "null" writes NULL and counts', async () => {
    expect(await column(['1', 'x', '1.5', null], { type: 'int32', on_invalid: 'null' })).toEqual({
      type: 'int32',
      values: ['1', null, null, null],
      warnings: expect.stringContaining('2 values of "v" did not fit'),
    });
  });

  test('a column still widens under on_invalid = "null"', async () => {
    expect(await column(['3000000000', 'x'], { current: 'int32', on_invalid: 'null' })).toMatchObject({
      type: 'int64',
      values: ['3000000000', null],
    });
  });
});
