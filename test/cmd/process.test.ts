import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openStateStore } from '../../state/index.ts';
import { FIRST_DAY, workspace } from './support.ts';

const PATIENCE = { timeout: 60_000, interval: 10 };

test.each(['SIGINT', 'SIGTERM'])('%s ends the wait for a lock, and leaves nothing behind', async (signal) => {
  const { start, run, folder } = await workspace({ ...FIRST_DAY, 'scratch/.keep': '' });
  const lock = await openStateStore({}, folder).lock('dataset.customers@destination.lake', 0);
  const { child, seen, done } = start('apply --auto-approve --lock-timeout 10m', { TMPDIR: join(folder, 'scratch') });
  onTestFinished(() => void child.kill('SIGKILL'));
  await vi.waitFor(() => expect(seen.stdout).toContain('Plan:'), PATIENCE);
  child.kill(signal);
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining('Error: Interrupted') });
  expect((await readdir(join(folder, 'scratch'))).filter((name) => name.startsWith('sinkform'))).toEqual([]);
  expect(existsSync(join(folder, 'lakehouse/Tables/crm/customers'))).toBe(false);
  await lock.release();
  expect((await run('apply --auto-approve')).stdout).toMatch(/build +3/);
});

test('a signal while rows are read saves no plan, and still gives one JSON document', async () => {
  const rows = Array.from({ length: 400_000 }, (_, id) => `${id},name ${id},NO\n`).join('');
  const { start, folder } = await workspace({
    ...FIRST_DAY,
    'data/customers/2.csv': `id,name,country\n${rows}`,
    'scratch/.keep': '',
  });
  const { child, done } = start('plan --out plan.json --format json', { TMPDIR: join(folder, 'scratch') });
  await vi.waitFor(async () => expect((await readdir(join(folder, 'scratch'))).join()).toContain('sinkform'), PATIENCE);
  child.kill('SIGINT');
  const { code, stdout } = await done;
  expect(code).toBe(1);
  expect(JSON.parse(stdout).diagnostics).toMatchObject([{ summary: 'Interrupted' }]);
  expect(existsSync(join(folder, 'plan.json'))).toBe(false);
});

test('a reader that leaves does not stop an apply', async () => {
  const { start, run } = await workspace(FIRST_DAY);
  const { child, done } = start('apply --auto-approve');
  child.stdout.destroy();
  const { code, stderr } = await done;
  expect([code, stderr.includes('EPIPE')]).toEqual([0, false]);
  expect((await run('plan --detailed-exitcode')).code).toBe(0);
});

test('a command that is left waiting for nothing fails', async () => {
  const stall = `require('node:fs/promises').readdir = () => new Promise(() => {});`;
  const { exec } = await workspace({ ...FIRST_DAY, 'stall.cjs': stall });
  const { code, stderr } = await exec('plan', { NODE_OPTIONS: '--require ./stall.cjs' });
  expect([code, stderr]).toEqual([1, expect.stringContaining('stopped before it had finished')]);
});
