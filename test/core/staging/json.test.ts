import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { outcome, workbench } from './support.ts';

afterAll(() => workbench.close());

const RECORDS = [
  { id: 1, name: 'Zoë "Z"\n', tags: ['a b', { '\\': 1.5 }] },
  { id: 2, name: null, tags: [] },
];
const LINES = RECORDS.map((record) => JSON.stringify(record)).join('\n');

test.each<[string, any]>([
  ['lines.jsonl', LINES],
  ['windows.ndjson', `\uFEFF${LINES.replaceAll('\n', '\r\n\r\n')}\r\n`],
  ['lines.json', LINES],
  ['array.json', JSON.stringify(RECORDS)],
  ['indented.JSON', JSON.stringify(RECORDS, null, '\t')],
  ['indented.jsonl', RECORDS.map((record) => JSON.stringify(record, null, 2)).join('\n')],
  ['escaped.jsonl', LINES.replace('ë', '\\u00eb').replace('"id"', '"\\u0069d"').replace('"name":null,', '')],
  ['array.json.gz', gzipSync(JSON.stringify(RECORDS))],
])('%s gives the same rows', async (name, content) => {
  expect(await outcome({ [name]: content })).toEqual({
    types: { id: 'int32', name: 'string', tags: 'string' },
    rows: [
      ['1', 'Zoë "Z"\n', '["a b",{"\\\\":1.5}]'],
      ['2', null, '[]'],
    ],
  });
});

test('numbers keep their digits, inside objects too', async () => {
  const { rows } = await outcome({
    'a.jsonl': '{"a":0.1234567890123456789,"b":9223372036854775807,"c":{"d": 92233720368547758.07, "e": 1E400}}',
  });
  expect(rows).toEqual([['0.1234567890123456789', '9223372036854775807', '{"d":92233720368547758.07,"e":1E400}']]);
});

test('strings stay text, except ISO 8601 dates and times', async () => {
  const { types, warnings } = await outcome({
    'a.jsonl': '{"n":"1234.5","b":"true","d":"2024-05-15","t":"2024-05-15T10:00:00+02:00","e":"","u":null}',
  });
  expect(types).toEqual({ n: 'string', b: 'string', d: 'date', t: 'timestamp(6)', e: 'string', u: 'undecided' });
  expect(warnings).toBeUndefined();
});

test('a column of several kinds is text, with a warning where it is mostly numbers or dates', async () => {
  const { types, rows, warnings } = await outcome({
    'a.jsonl': '{"n":1.50,"d":"13/02/2024","m":true}\n{"n":"n/a","d":"14/02/2024","m":[1]}',
  });
  expect(types).toEqual({ n: 'string', d: 'string', m: 'string' });
  expect(rows).toEqual([
    ['1.50', '13/02/2024', 'true'],
    ['n/a', '14/02/2024', '[1]'],
  ]);
  expect(warnings).toMatch(/"n" is text and not a number.*"d" is text and not a date.*format/s);
});

test('a number is not read in the spelling that CSV files settled', async () => {
  const columns = { v: { current: 'decimal(38,20)', spelling: 'comma' } };
  expect((await outcome({ 'a.jsonl': '{"v":1.500}' }, { columns })).rows).toEqual([['1.5']]);
});

test('a field that first appears after megabytes is NULL in the rows before', async () => {
  const early = `{"a":"${'x'.repeat(5000)}"}\n`.repeat(2000);
  const { rows } = await outcome({ 'a.jsonl': `${early}{"b":7}\n{}\n` });
  expect(rows.map(([a, b]) => [a?.length, b])).toEqual([
    ...Array(2000).fill([5000, null]),
    [undefined, '7'],
    [undefined, null],
  ]);
});

test.each<[any, RegExp]>([
  ['{"a":1}\n\n{"a":', /row 3: the file ends in the middle of a record/],
  ['[{"a":1},\n\n{"a":2}', /row 2: the file ends before its array does/],
  ['[{"a":1},]', /a comma follows the last record/],
  ['[{"a":1}{"a":2}]', /a comma is missing between records/],
  ['[{"a":1}]\n[{"a":2}]', /text follows the array/],
  ['[1,2]', /a record must be an object/],
  ['{"a":NaN}', /a value of "a" is not valid JSON/],
  ['{"a":[1,]}', /a value is not valid JSON/],
  ['{"a":01}', /a comma or a closing brace is missing/],
  ["{'a':1}", /a name must stand in double quotes/],
  ['{"a":1,"a":2}', /the field "a" occurs twice/],
  ['{"a":1,"A ":2}', /"a" and "A " are one column/],
  ['{"a":"\\ud800"}', /half of a surrogate pair/],
  [Buffer.from('{"a":1}\n{"a":"é"}\n', 'latin1'), /row 2: its text is not UTF-8.*encoding/s],
])('%s is refused', async (content, message) => {
  expect((await outcome({ 'a.json': content })).error).toMatch(message);
});
