import pLimit from 'p-limit';
import type { Ledger } from '../destination.ts';
import { diagnosticsOf } from '../diagnostics.ts';
import type { ExportPlan, Plan, PlanOptions, ProcedurePlan } from '../generated/plan.ts';
import { exportId, selects } from '../plan/address.ts';
import { ownSite } from '../plan/claim.ts';
import { type ExportSpec, labelOf } from '../plan/export-spec.ts';
import { SeemsRenamed } from '../plan/neighbours.ts';
import { exportHasWork, retires } from '../plan/outcome.ts';
import { checkSameWork, stale } from '../plan/pins.ts';
import { dueProcedures } from '../plan/procedures.ts';
import type { Session } from '../session.ts';
import type { ExportRecord, State } from '../state-store.ts';
import {
  checkAddresses,
  discoverDatasets,
  exportsOf,
  Findings,
  isEnabled,
  Places,
  readState,
  type Target,
} from '../targets.ts';
import { prepareLatest } from './overtaken.ts';
import { prepareExport } from './prepare-export.ts';
import { idlePlan, type PlannedRun, type PreparedExport } from './prepared.ts';
import { claimedIds, planDestruction, planForgetting } from './retire.ts';
import { newRunContext, type RunContext } from './run-context.ts';

/** Plans every export that the options pick. It writes nothing, and one export's failure stops no other. */
export async function planRun(session: Session, options: PlanOptions): Promise<PlannedRun> {
  if (options.destroy) {
    const findings = new Findings();
    return assemble(session, options, await planDestruction(session, options, findings), [], findings);
  }
  const planner = await openPlanner(session, options);
  const exports = behindParents(await planner.each(planner.chosen, (target) => prepareLatest(planner.run, target)));
  const procedures = options.schema_only ? [] : dueProcedures(session.configuration.procedures, exports);
  return assemble(
    session,
    options,
    [...exports, ...planner.removed(exports).map(planForgetting)],
    procedures,
    planner.findings,
  );
}

/** Items must not land from a file that their parent refuses, since it may be set aside and never load. */
function behindParents(exports: readonly PreparedExport[]): PreparedExport[] {
  const failed = new Set(exports.flatMap(({ plan }) => (plan.status === 'failed' ? exportId(plan) : [])));
  return exports.map((prepared) => {
    const { spec, target, site, plan } = prepared;
    if (!spec?.parent || !plan.load || !failed.has(exportId({ ...plan, dataset: spec.parent.dataset })))
      return prepared;
    return {
      spec,
      target,
      site,
      plan: { ...idlePlan(spec, 'waiting'), drift: plan.drift, notes: ['its parent cannot be loaded'] },
    };
  });
}

/** Prepares the work of a saved plan, and fails each export of which anything pinned has changed. */
export async function replanSaved(session: Session, saved: Plan): Promise<PlannedRun> {
  const planner = await openPlanner(session, saved.options, true);
  const { findings, run } = planner;
  const plans = new Map(saved.exports.map((plan) => [exportId(plan), plan]));
  const savedOf = (spec: ExportSpec): ExportPlan | undefined => plans.get(exportId(labelOf(spec)));
  const specs = planner.chosen.filter((spec) => savedOf(spec)?.status === 'ready');
  const prepared = await planner.each(specs, async (target) => {
    const { spec, inspection, record } = target;
    const plan = savedOf(spec) as ExportPlan;
    if (!exportHasWork(plan)) return { plan, spec, target, site: ownSite(spec, inspection, record) };
    if (!plan.pins) throw stale("The export's configuration has changed");
    const again = await prepareExport(run, target, plan.pins);
    checkSameWork(plan, again.plan);
    return { ...again, plan, diagnostics: [] };
  });

  const byId = new Map(prepared.map((each) => [exportId(each.plan), each]));
  const exports = saved.exports.map((plan): PreparedExport => {
    const found = byId.get(exportId(plan));
    if (found && (found.plan.status !== 'paused' || !exportHasWork(plan))) return found;
    if (!exportHasWork(plan) || retires(plan) === 'forget') return { plan };
    const [diagnostic] = stale('The export has left the configuration, or was paused,').diagnostics;
    findings.diagnostics.push({
      ...(diagnostic as Plan['diagnostics'][number]),
      dataset: plan.dataset,
      destination: plan.destination,
    });
    return { plan: { ...plan, status: 'failed' }, error: diagnostic?.summary };
  });
  const due = dueProcedures(session.configuration.procedures, exports);
  const procedures = saved.procedures.filter((wanted) => {
    const now = due.find(({ procedure }) => procedure === wanted.procedure);
    if (now && now.pin !== wanted.pin)
      findings.diagnostics.push(...stale(`The procedure "${wanted.procedure}" has changed`).diagnostics);
    return now?.pin === wanted.pin;
  });
  findings.diagnostics.unshift(...saved.diagnostics);
  return assemble(session, saved.options, exports, procedures, findings);
}

function assemble(
  { configuration }: Session,
  options: PlanOptions,
  exports: readonly PreparedExport[],
  procedures: ProcedurePlan[],
  { diagnostics }: Findings,
): PlannedRun {
  const created_at = new Date().toISOString();
  const { variables } = configuration;
  return {
    exports,
    plan: {
      format_version: 1,
      created_at,
      options,
      variables,
      exports: exports.map(({ plan }) => plan),
      procedures,
      diagnostics,
    },
  };
}

interface Planner {
  readonly run: RunContext;
  readonly findings: Findings;
  readonly chosen: readonly ExportSpec[];
  each(specs: readonly ExportSpec[], prepare: (target: Target) => Promise<PreparedExport>): Promise<PreparedExport[]>;
  /** The state's records of exports that have left the configuration. */
  removed(prepared: readonly PreparedExport[]): ExportRecord[];
}

async function openPlanner(session: Session, options: PlanOptions, replaying = false): Promise<Planner> {
  const [{ state, diagnostics }, { discovered, failures }] = await Promise.all([
    readState(session),
    discoverDatasets(session),
  ]);
  const specs = exportsOf(session, discovered);
  const { targets = [], excludes = [], rebuild = [], reload = [] } = options;
  const labelOfRecord = (record: ExportRecord): ExportRecord & { source: string } => ({
    ...record,
    source: record.ledger.source,
  });
  if (failures.size === 0 && !replaying) {
    checkAddresses(
      session,
      [...targets, ...excludes, ...rebuild, ...reload],
      [...specs.map(labelOf), ...state.exports.map(labelOfRecord)],
    );
  }
  const chosen = specs.filter((spec) => selects(options, labelOf(spec)));
  const findings = new Findings();
  findings.diagnostics.push(...diagnostics);
  for (const [source, thrown] of failures) {
    const address = `source.${source}`;
    const elsewhere =
      targets.length > 0 &&
      targets.every(
        (target) =>
          target !== address &&
          (target.startsWith('source.') || specs.some((spec) => target === `dataset.${spec.dataset}`)),
      );
    if (!elsewhere && !excludes.includes(address) && !chosen.some((spec) => spec.source.name === source))
      findings.diagnostics.push(...diagnosticsOf(thrown));
  }
  const places = new Places(session, chosen, state);
  const claimed = claimedIds(specs);
  const renamed = new Set<string>();
  const run = newRunContext(session, options, neighboursIn(state, places, chosen, claimed));

  async function attempt(
    spec: ExportSpec,
    prepare: (target: Target) => Promise<PreparedExport>,
  ): Promise<PreparedExport & { thrown?: unknown }> {
    if (!isEnabled(spec.destination)) return { spec, plan: idlePlan(spec, 'paused') };
    try {
      session.signal.throwIfAborted();
      if (failures.has(spec.source.name)) throw failures.get(spec.source.name);
      const target = await places.target(spec);
      const started = Date.now();
      return { ...(await prepare(target)), preparedMs: Date.now() - started };
    } catch (thrown) {
      if (thrown instanceof SeemsRenamed) renamed.add(thrown.former);
      return { spec, plan: idlePlan(spec, 'failed'), error: diagnosticsOf(thrown)[0]?.summary, thrown };
    } finally {
      session.emit({ kind: 'idle', label: labelOf(spec) });
    }
  }

  return {
    run,
    findings,
    chosen,
    async each(wanted, prepare) {
      const prepared = await pLimit(session.parallelism).map(wanted, (spec) => attempt(spec, prepare));
      session.signal.throwIfAborted();
      for (const { spec, thrown, diagnostics = [] } of prepared) {
        if (spec && thrown) findings.fail(spec, thrown);
        else if (spec) findings.add(spec, diagnostics);
      }
      return prepared;
    },
    removed(prepared) {
      // A destination block that was only renamed still holds its tables.
      const held = new Set(prepared.map(({ plan, target }) => `${target?.identity} ${plan.dataset}`));
      return state.exports.filter(
        (record) =>
          !claimed.has(exportId(record)) &&
          !failures.has(record.ledger.source) &&
          !renamed.has(record.dataset) &&
          !held.has(`${record.identity} ${record.dataset}`) &&
          !options.data_only &&
          selects(options, labelOfRecord(record)),
      );
    },
  };
}

function neighboursIn(
  state: State,
  places: Places,
  chosen: readonly ExportSpec[],
  claimed: ReadonlySet<string>,
): Pick<RunContext, 'siblings' | 'orphans'> {
  const lastRuns = new Map(state.runs.map((run) => [exportId(run), run.strategy]));
  const ledgerOf = async (spec: ExportSpec): Promise<Ledger[]> => {
    const { inspection, record } = await places.target(spec);
    return [ownSite(spec, inspection, record)?.ledger ?? []].flat();
  };
  return {
    async siblings(spec) {
      const { dataset, destination } = spec;
      const reads = (one: ExportSpec): string => one.parent?.dataset ?? one.dataset;
      const others = chosen.filter(
        (other) => other !== spec && reads(other) === reads(spec) && isEnabled(other.destination),
      );
      const live = await Promise.all(others.map((other) => ledgerOf(other).catch(() => [])));
      const recorded = state.exports.filter(
        (record) => record.dataset === dataset && record.destination !== destination.name,
      );
      return [...live.flat(), ...recorded.map(({ ledger }) => ledger)];
    },
    orphans: ({ spec, inspection }) =>
      inspection.sites.flatMap(({ ledger }) => {
        const id = exportId({ dataset: ledger?.dataset ?? '', destination: spec.destination.name });
        return ledger?.owner === spec.owner && !claimed.has(id) && lastRuns.get(id) !== 'forget' ? ledger : [];
      }),
  };
}
