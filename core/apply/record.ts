import type { Ledger, Site } from '../destination.ts';
import { exportId } from '../plan/address.ts';
import { retires } from '../plan/outcome.ts';
import { checkpointOf, placeKey } from '../plan/watermark.ts';
import type { PreparedExport } from '../prepare/prepared.ts';
import type { ExportResult } from '../session.ts';
import type { ExportRecord, RunRecord, State } from '../state-store.ts';

const RUNS_PER_EXPORT = 20;

export interface Outcome {
  readonly prepared: PreparedExport;
  readonly result: ExportResult;
  readonly startedAt: Date;
  /** The summary of its failure. */
  readonly error?: string;
  /** The export's site as last seen. */
  site?: Site;
}

function withHints(ledger: Ledger, { sightings = [], quietUntil, target }: PreparedExport): Ledger {
  const seen = new Map(sightings.map((file) => [placeKey(file), file]));
  const files = ledger.watermark.files.map((file) => {
    const now = seen.get(placeKey(file));
    return now?.hash === file.hash && now.tag !== undefined ? { ...file, tag: now.tag } : file;
  });
  const checkpoint = quietUntil ?? checkpointOf(ledger, target?.record?.ledger);
  return { ...ledger, watermark: { ...ledger.watermark, files, ...(checkpoint && { checkpoint }) } };
}

function runOf({ result, startedAt, error }: Outcome): RunRecord[] {
  const { dataset, destination, duration_ms, strategy = 'none', inserted, updated, deleted, outcome } = result;
  if (outcome !== 'succeeded' && outcome !== 'failed') return [];
  return [
    {
      dataset,
      destination,
      started_at: startedAt.toISOString(),
      duration_ms,
      strategy,
      inserted,
      updated,
      deleted,
      outcome,
      error,
    },
  ];
}

function latestRuns(runs: readonly RunRecord[]): RunRecord[] {
  const counts = new Map<string, number>();
  const kept = runs.toReversed().filter((run) => {
    counts.set(exportId(run), (counts.get(exportId(run)) ?? 0) + 1);
    return (counts.get(exportId(run)) as number) <= RUNS_PER_EXPORT;
  });
  return kept.reverse();
}

/** The state once an apply is over. What other runs wrote meanwhile stays, unless this one knows better. */
export function recorded(state: State, outcomes: readonly Outcome[], destinations: readonly string[]): State {
  const records = new Map(state.exports.map((record) => [exportId(record), record]));
  const strays = state.exports.filter(({ destination }) => !destinations.includes(destination));
  for (const { prepared, result, site } of outcomes) {
    const { plan, target } = prepared;
    const id = exportId(plan);
    if (retires(plan) && result.outcome === 'succeeded') records.delete(id);
    if (retires(plan) || !target || !site?.ledger || site.ledger.dataset !== plan.dataset) continue;
    const { dataset, destination } = plan;
    const { identity, record: planned, spec } = target;
    const current = records.get(id);
    const overtaken =
      current?.identity === identity &&
      current.ledger.commit_id !== planned?.ledger.commit_id &&
      current.ledger.serial > site.ledger.serial;
    const record: ExportRecord = {
      dataset,
      destination,
      identity,
      table: site.name,
      ledger: withHints(site.ledger, prepared),
    };
    if (!overtaken) records.set(id, record);
    for (const former of spec.formerNames) records.delete(exportId({ dataset: former, destination }));
    for (const stray of strays)
      if (stray.identity === identity && stray.dataset === dataset) records.delete(exportId(stray));
  }
  return { ...state, exports: [...records.values()], runs: latestRuns([...state.runs, ...outcomes.flatMap(runOf)]) };
}
