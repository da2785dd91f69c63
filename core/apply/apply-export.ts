import type { Site } from '../destination.ts';
import { Conflict, Failure } from '../diagnostics.ts';
import type { Counts, ExportPlan, PlanOptions } from '../generated/plan.ts';
import { NO_CHANGES } from '../modes/context.ts';
import { anyMatches, exportId } from '../plan/address.ts';
import { retires } from '../plan/outcome.ts';
import { inspectAgain, prepareAgain } from '../prepare/overtaken.ts';
import type { PreparedExport } from '../prepare/prepared.ts';
import type { ApplyOptions, Session } from '../session.ts';
import type { Target } from '../targets.ts';
import { commitWork } from './commit-work.ts';

const MAX_REPLANS = 5;

export interface Applied {
  /** What was carried out, which differs from what was asked for where another run got there first. */
  readonly prepared: PreparedExport;
  /** The export's site afterwards, if it has one. */
  readonly site?: Site;
  readonly counts: Counts;
}

function checkAllowed(plan: ExportPlan, { allowDestructive }: ApplyOptions): void {
  if (plan.destructive.length === 0 || allowDestructive === true || anyMatches(allowDestructive, plan)) return;
  throw new Failure({
    summary: 'The change is destructive',
    detail: `In ${plan.table}, ${plan.destructive.join('; ')}. Nothing was written.`,
    remedy: `To go ahead, pass --allow-destructive dataset.${plan.dataset}.`,
  });
}

/** Carries out one export's plan under its lock. */
export async function applyExport(
  session: Session,
  prepared: PreparedExport,
  planOptions: PlanOptions,
  options: ApplyOptions,
): Promise<Applied> {
  const { plan, target, site, work } = prepared;
  const unchanged = { prepared, site, counts: NO_CHANGES.counts };
  if (!target || (!work && retires(plan) !== 'drop')) return unchanged;
  checkAllowed(plan, options);
  const lock = await session.state.lock(exportId(plan), options.lockTimeoutMs, session.signal);
  try {
    if (work) return await commitOrReplan(session, prepared, target, planOptions, options);
    if (site?.ledger) await target.destination.drop(site);
    return { prepared, counts: { ...NO_CHANGES.counts, deleted: site?.table?.rowCount ?? 0 } };
  } finally {
    await lock.release();
  }
}

async function commitOrReplan(
  session: Session,
  first: PreparedExport,
  target: Target,
  planOptions: PlanOptions,
  options: ApplyOptions,
): Promise<Applied> {
  for (let prepared = first, replans = 0; ; replans++) {
    const { work, site } = prepared;
    if (!work) return { prepared, site, counts: NO_CHANGES.counts };
    try {
      return { prepared, ...(await commitWork(session, target, work)) };
    } catch (thrown) {
      if (!(thrown instanceof Conflict) || !options.replanOnConflict || replans === MAX_REPLANS) throw thrown;
    }
    prepared = await prepareAgain({ session, options: planOptions }, await inspectAgain(target, work.site.name));
    checkAllowed(prepared.plan, options);
  }
}
