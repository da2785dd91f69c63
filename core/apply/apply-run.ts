import pLimit from 'p-limit';
import { type Diagnostic, diagnosticsOf, warning } from '../diagnostics.ts';
import type { ExportPlan } from '../generated/plan.ts';
import { NO_CHANGES } from '../modes/context.ts';
import { exportHasWork, retires } from '../plan/outcome.ts';
import type { PlannedRun, PreparedExport } from '../prepare/prepared.ts';
import type { ApplyOptions, ApplyResult, ExportResult, Session } from '../session.ts';
import { Findings } from '../targets.ts';
import { applyExport } from './apply-export.ts';
import { runProcedures } from './procedures.ts';
import { type Outcome, recorded } from './record.ts';

const strategyOf = (plan: ExportPlan): string | undefined =>
  exportHasWork(plan) ? (retires(plan) ?? plan.load?.strategy ?? 'schema') : undefined;

/** Carries out a plan. Each export commits by itself, and one that fails stops no other. */
export async function applyRun(session: Session, run: PlannedRun, options: ApplyOptions): Promise<ApplyResult> {
  const findings = new Findings();

  async function settle(asked: PreparedExport): Promise<Outcome> {
    const startedAt = new Date();
    const { dataset, destination, table, status } = asked.plan;
    const label = { dataset, destination, table };
    const outcomeOf = (
      prepared: PreparedExport,
      outcome: ExportResult['outcome'],
      counts = NO_CHANGES.counts,
    ): Outcome => {
      const result = {
        ...label,
        outcome,
        strategy: strategyOf(prepared.plan),
        ...counts,
        duration_ms: (asked.preparedMs ?? 0) + Date.now() - startedAt.getTime(),
      };
      if (exportHasWork(asked.plan)) session.emit({ kind: 'applied', result });
      return { prepared, result, startedAt, site: prepared.site, error: prepared.error };
    };
    if (status === 'failed') return outcomeOf(asked, 'failed');
    try {
      if (exportHasWork(asked.plan)) session.signal.throwIfAborted();
      const { prepared, site, counts } = await applyExport(session, asked, run.plan.options, options);
      return { ...outcomeOf(prepared, exportHasWork(prepared.plan) ? 'succeeded' : 'unchanged', counts), site };
    } catch (thrown) {
      if (session.signal.aborted) return outcomeOf(asked, 'cancelled');
      if (asked.spec) findings.fail(asked.spec, thrown);
      return { ...outcomeOf(asked, 'failed'), error: diagnosticsOf(thrown)[0]?.summary };
    } finally {
      session.emit({ kind: 'idle', label });
    }
  }

  const outcomes = await pLimit(session.parallelism).map(run.exports, settle);
  const { diagnostics } = findings;
  const procedures = await runProcedures(session, run.plan.procedures, outcomes, diagnostics);
  const [unrecorded, untidy] = await Promise.all([record(session, outcomes), finish(run)]);
  return {
    exports: outcomes.map(({ result }) => result),
    procedures,
    diagnostics: [...diagnostics, ...unrecorded, ...untidy],
  };
}

async function record({ state, configuration }: Session, outcomes: readonly Outcome[]): Promise<Diagnostic[]> {
  const destinations = configuration.destinations.map(({ name }) => name);
  try {
    await state.update((latest) => recorded(latest, outcomes, destinations));
    return [];
  } catch (thrown) {
    const remedy = 'What was committed stays committed, and the next apply restores the state from the ledgers.';
    return diagnosticsOf(thrown).map((found) => ({
      ...found,
      remedy: [found.remedy, remedy].filter(Boolean).join(' '),
    }));
  }
}

async function finish({ exports }: PlannedRun): Promise<Diagnostic[]> {
  const reached = new Map(
    exports.flatMap(({ target, plan }) => (target ? [[plan.destination, target.destination] as const] : [])),
  );
  const endings = [...reached].map(async ([name, destination]) => {
    const found = await destination
      .finish()
      .catch((thrown) => diagnosticsOf(thrown).map(({ severity: _, ...problem }) => warning(problem)));
    return found.map((diagnostic) => ({ ...diagnostic, destination: name }));
  });
  return (await Promise.all(endings)).flat();
}
