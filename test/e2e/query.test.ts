import { expect, test } from 'vitest';
import { dataset, onBothDestinations, project } from '../support/project.ts';

/** Tables that are large beside the limit, so that their first rows are picked before they are fetched. */

const rows = Array.from({ length: 1000 }, (_, n) => {
  const id = (n * 7) % 1000;
  return `${id % 2 ? 'a' : 'A'},${id >> 1},name ${id},${id % 10},x,y,${id < 2}\n`;
});
const FILE = `kind,id,name,score,p,q,gone\n${rows.join('')}`;

onBothDestinations((kind) => {
  test('the first rows of a large table are those of the whole table in order', async () => {
    const keyed = dataset('t', 'key = ["id", "kind"]', 'deleted_when = "gone"', 'deleted_records = "keep"');
    const app = await project(kind, keyed + dataset('bare'), { 't/1.csv': FILE, 'bare/1.csv': FILE });
    await app.apply();
    const names = async (line) => {
      const { columns, rows, truncated } = await app.json(`query ${line}`);
      return [rows.map((row) => row[columns.findIndex(({ name }) => name === 'name')]), truncated];
    };

    expect(await names('dataset.t --limit 3')).toEqual([['name 2', 'name 3', 'name 4'], true]);
    expect(await names('dataset.t --limit 2 --order-by score:desc')).toEqual([['name 9', 'name 19'], true]);
    expect(await names('dataset.t --limit 3 --where id>498')).toEqual([['name 998', 'name 999'], false]);
    expect(await names('dataset.t --limit 3 --where id>499')).toEqual([[], false]);
    const some = Array(3).fill(expect.stringMatching(/^name \d+$/));
    expect(await names('dataset.bare --limit 3')).toEqual([some, true]);
    expect(await names('dataset.bare --limit 3 --where name~999')).toEqual([['name 999'], false]);
  });
});
