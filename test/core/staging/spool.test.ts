import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { load, workbench } from './support.ts';

/** Texts are scanned and copied four bytes at a time, into pages of many rows. No length or neighbour may matter. */

afterAll(() => workbench.close());

const PLAIN = [...'ab !#$[]{}:;,.\x7f¢é日😀'];
const SPECIAL = [...'"\\\t\n\r\x01\x1f'];
const character = fc.oneof(
  { arbitrary: fc.constantFrom(...PLAIN), weight: 150 },
  { arbitrary: fc.constantFrom(...SPECIAL), weight: 1 },
);
const texts = fc.sample(fc.option(fc.string({ unit: character, maxLength: 21, size: 'max' })), {
  seed: 11,
  numRuns: 4999,
});
// More rows than a page holds, and one value that outgrows any room made for the others.
const rows = Array.from({ length: 40_000 }, (_, n) => [
  String(n),
  n === 35_000 ? 'long'.repeat(500_000) : texts[n % texts.length],
  texts[(7 * n) % texts.length],
]);
const columns = { a: { type: 'string' }, b: { type: 'string' } };

const cell = (text) => (text === null ? '' : /^$|^ |[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

test.each([
  ['a.jsonl', rows.map(([n, a, b]) => `{"n":${n},"a":${JSON.stringify(a)},"b":${JSON.stringify(b)}}\n`).join('')],
  ['a.csv', `n,a,b\n${rows.map((row) => `${row.map(cell).join()}\r\n`).join('')}`],
])('random texts come out of %s as they went in', async (name, content) => {
  expect((await load({ [name]: content }, { columns })).rows).toEqual(rows);
});
