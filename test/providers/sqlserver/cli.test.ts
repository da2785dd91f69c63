import { cp } from 'node:fs/promises';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { workspace } from '../../cmd/support.ts';
import { actionsOf, dataset, jsonl, project } from '../../support/project.ts';
import { watchStatements } from '../../support/sqlserver-live.ts';
import { runSql, sqlServerPlace } from '../../support/sqlserver-place.ts';

const KEYED = 'key = ["id"]';
const { unavailable } = sqlServerPlace;

async function start(blocks: string, files: object, existing?: string) {
  const p = await project(sqlServerPlace, blocks, files);
  const sql = (batch: string) => runSql(batch.replaceAll('$schema', p.place.schema));
  if (existing) for (const batch of ['CREATE SCHEMA $schema', existing]) await sql(batch);
  return { ...p, sql };
}

describe.skipIf(unavailable)(`commands on SQL Server${unavailable ? ` (skipped: ${unavailable})` : ''}`, () => {
  afterEach(() => void vi.restoreAllMocks());

  it('applies the example', async () => {
    const place = await sqlServerPlace.create();
    onTestFinished(place.dispose);
    await place.sql('CREATE SCHEMA $schema');
    const { folder, run, write } = await workspace({ 'owner.hcl': `state { owner = "${place.schema}" }\n` });
    await cp('examples/sqlserver', folder, { recursive: true });
    const { server, database, username, password } = place.settings;
    const variables = Object.entries({ server, database, username, password, schema: place.schema });
    await write({ 'test.auto.vars.hcl': variables.map(([name, value]) => `${name} = "${value}"\n`).join('') });

    for (const line of ['test', 'apply --auto-approve', 'drift']) expect(await run(line)).toMatchObject({ code: 0 });
    const names = (await place.rows('customers')).map(({ zip, name }) => `${zip} ${name}`);
    expect(names.sort()).toEqual(['00501 Harbour Books & Maps', '60301 北山商店']);
    expect((await place.rows('orders')).map(({ total }) => total).sort()).toEqual(['1250', '19.9']);
  });

  it('stores values and keys exactly, and sees a change of case or of trailing spaces', async () => {
    const types = { money: 'decimal(21,2)', fine: 'decimal(38,18)', short: 'string(3)' };
    const columns = Object.entries(types).map(([name, type]) => `column "${name}" { type = "${type}" }`);
    const p = await start(dataset('t', KEYED, ...columns), {
      't/1.csv': [
        'id,money,fine,short,at,text',
        'abc,92233720368547758.07,19,"a,b",2024-05-15T10:00:00.123456Z,ñññ',
        'ABC,,-0.5,abc,2024-12-31T23:59:59.999Z,"{""tags"":[""日本""]}"',
        '"abc ",,0E-16,abc,,',
        'x,,1.5E3,abc,,\n',
      ].join('\n'),
    });
    await p.apply();
    await p.deliver({ 't/2.csv': 'id,money,fine,short,at,text\n"abc ",,0,ABC,,\nx,,1500,"ab ",,\n' });
    await p.apply();
    expect(await p.rows('t', 'id money fine short at text')).toEqual([
      'ABC|NULL|-0.5|abc|2024-12-31T23:59:59.999Z|{"tags":["日本"]}',
      'abc |NULL|0|ABC|NULL|NULL',
      'abc|92233720368547758.07|19|a,b|2024-05-15T10:00:00.123456Z|ñññ',
      'x|NULL|1500|ab |NULL|NULL',
    ]);
  });

  it('runs the statements that plan --sql shows, and writes none in the plan', async () => {
    const blocks = dataset('t', KEYED, 'cursor = "v"', 'deleted_when = "gone"');
    const p = await start(blocks, {
      't/1.jsonl': jsonl({ id: 1, x: 1, v: 1 }, { id: 2, x: 2, v: 1 }, { id: 4, v: 1 }),
    });
    const later = [
      { 't/2.jsonl': jsonl({ id: 2, x: 1.5, y: 'new', v: 2 }, { id: 3, x: 3, v: 2 }) },
      { 't/3.jsonl': jsonl({ id: 4, v: 3, gone: true }) },
    ];
    const writing = /^(BEGIN|COMMIT|CREATE|ALTER|DROP|INSERT|UPDATE|DELETE|EXEC|GRANT|IF NOT EXISTS)/;
    const statements = watchStatements();
    const writes = (all: string[]) =>
      all
        .flatMap((statement) => statement.split(/; (?=DROP)/))
        .filter((statement) => writing.test(statement) && !statement.includes('#matching'))
        .map((statement) => statement.replace(/[0-9a-f]{12}_\d+/g, 'RUN'));
    for (const next of [...later, {}]) {
      statements.length = 0;
      const [planned] = (await p.plan('--sql')).exports;
      expect(writes(statements)).toEqual([]);
      await p.apply();
      expect(writes(statements)).toEqual(writes(planned.statements));
      await p.deliver(next);
    }
    expect(statements).toContainEqual(expect.stringMatching(/^INSERT INTO .*_sinkform_tombstones/));
    expect(await p.rows('t', 'id x y')).toEqual(['1|1|NULL', '2|1.5|new', '3|3|NULL']);
  });

  it('adopts a table as it is: its rows, collation and spelling, and a column that is not ours', async () => {
    const blocks = dataset('t', KEYED, 'adopt = true');
    const p = await start(
      blocks,
      { 't/1.csv': 'id,name,created\n2,Bo,2024-05-02\n3,Cy,2024-05-03\n' },
      `CREATE TABLE $schema.t (id INT NOT NULL PRIMARY KEY, name NVARCHAR(64) COLLATE Latin1_General_CS_AS NOT NULL, CREATED DATE NULL);
      INSERT INTO $schema.t VALUES (1, 'Ann', '2019-01-01'), (2, 'Bob', '2019-01-02')`,
    );
    await p.configure(blocks, { destination: 'system_columns = false' });
    expect(actionsOf(await p.apply())).toEqual(['adopt_table']);
    expect(await p.place.columns('t')).toEqual({ id: 'INT', name: 'NVARCHAR(64)', CREATED: 'DATE' });

    await p.sql(`ALTER TABLE $schema.t ADD note NVARCHAR(9) NULL DEFAULT 'vip'`);
    await p.sql(`UPDATE $schema.t SET note = 'old'`);
    await p.deliver({ 't/2.csv': 'id,name,created\n3,Cyril,2024-05-03\n4,Di,\n' });
    expect((await p.run('apply --auto-approve')).code).toBe(0);
    expect(await p.rows('t', 'id name CREATED note')).toEqual([
      '1|Ann|2019-01-01|old',
      '2|Bo|2024-05-02|old',
      '3|Cyril|2024-05-03|old',
      '4|Di|NULL|vip',
    ]);
    expect(await p.run('drift')).toMatchObject({ code: 2, stdout: expect.stringContaining('note') });

    await p.deliver({ 't/3.csv': 'id,name,created\n5,,\n' });
    expect(await p.refusal('plan')).toMatch(/name/);
  });

  it('adopts a table whose key is an identity column', async () => {
    const p = await start(
      dataset('t', KEYED, 'adopt = true'),
      { 't/1.csv': 'id,name\n7,Cy\n' },
      `CREATE TABLE $schema.t (id INT IDENTITY PRIMARY KEY, name NVARCHAR(50) NULL); INSERT INTO $schema.t (name) VALUES ('Ann')`,
    );
    await p.apply();
    await p.deliver({ 't/2.csv': 'id,name\n1,Anna\n9,Di\n' });
    await p.apply();
    await p.apply('--reload dataset.t --allow-destructive');
    expect(await p.rows('t', 'id name')).toEqual(['1|Anna', '7|Cy', '9|Di']);
  });

  it('refuses a key that ignores case, until --rebuild moves it to BIN2', async () => {
    const blocks = dataset('t', KEYED, 'adopt = true');
    const p = await start(
      blocks,
      { 't/1.csv': 'id,n\nABC,2\n' },
      `CREATE TABLE $schema.t (id NVARCHAR(20) COLLATE Latin1_General_CI_AS NOT NULL PRIMARY KEY, n INT NULL);
      INSERT INTO $schema.t VALUES ('abc', 1)`,
    );
    await p.configure(blocks, { destination: 'system_columns = false' });
    expect(await p.refusal()).toMatch(/--rebuild/);
    expect(await p.rows('t', 'id n')).toEqual(['abc|1']);
    await p.apply('--rebuild dataset.t');
    expect(await p.rows('t', 'id n')).toEqual(['ABC|2', 'abc|1']);

    await p.deliver({ 't/2.csv': 'id,n\n"abc ",3\n' });
    expect(await p.refusal('plan')).toMatch(/trailing space/);
  });

  it('leaves flagged rows under an adopted name until convert_legacy_tables', async () => {
    const blocks = dataset('t', KEYED, 'adopt = true', 'deleted_records = "keep"');
    const p = await start(
      blocks,
      { 't/1.csv': 'id\n3\n' },
      `CREATE TABLE $schema.t (id INT NOT NULL PRIMARY KEY, _deleted TINYINT NOT NULL); INSERT INTO $schema.t VALUES (1, 0), (2, 1)`,
    );
    await p.apply();
    expect(await p.rows('t', 'id _deleted')).toEqual(['1|0', '2|1', '3|0']);
    await p.configure(blocks, { destination: 'convert_legacy_tables = true' });
    expect(actionsOf(await p.apply())).toEqual(['convert_to_view']);
    expect([await p.rows('t', 'id'), await p.rows('t', 'id', { all: true })]).toEqual([
      ['1', '3'],
      ['1', '2', '3'],
    ]);
  });

  it('refuses in the plan a key that no index holds', async () => {
    const p = await start(dataset('t', KEYED), { 't/1.csv': `id\n${'k'.repeat(451)}\n` });
    expect(await p.refusal('plan')).toMatch(/too long/);
    await p.configure(dataset('t', KEYED), { destination: 'system_columns = false' });
    await p.apply();
    expect(await p.place.columns('t')).toEqual({ id: 'NVARCHAR(850)' });
  });
});
