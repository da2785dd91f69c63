import type { Base, Review, TableChange } from '../destination.ts';
import { type Diagnostic, Failure, hasErrors, warning } from '../diagnostics.ts';
import type { Change, ExportPlan, Pins, PlanOptions } from '../generated/plan.ts';
import { namesOf, sideWrites } from '../modes/context.ts';
import { resolvesInPlan } from '../modes/index.ts';
import { anyMatches } from '../plan/address.ts';
import { definitionTexts, describeRetype, tableChanges } from '../plan/changes.ts';
import { type Claim, claimSite } from '../plan/claim.ts';
import { findDrift } from '../plan/drift.ts';
import { labelOf } from '../plan/export-spec.ts';
import { checkProtection, lossesOf, refuseSchemaChanges } from '../plan/guards.ts';
import { describeLoad, exceedsMergeLimit, loadLosses, possibleWrites, RESTART_REASONS } from '../plan/load.ts';
import { isNews } from '../plan/next-ledger.ts';
import { checkDigests, type Digests, digestsOf, workDigest } from '../plan/pins.ts';
import { asConsumed } from '../plan/watermark.ts';
import type { Target } from '../targets.ts';
import { counted } from '../words.ts';
import { type Draft, draftExport } from './draft.ts';
import { idlePlan, type PreparedExport } from './prepared.ts';
import type { RunContext } from './run-context.ts';
import { resolver, workOf } from './work.ts';

const NO_REVIEW: Review = { costs: {}, statements: [], notes: [], diagnostics: [] };

/** Plans one export, and keeps what apply needs. With `pins`, it plans again what a saved plan saw. */
export async function prepareExport(run: RunContext, target: Target, pins?: Pins): Promise<PreparedExport> {
  const { spec, inspection, record, identity } = target;
  const claim = claimSite(spec, inspection, record);
  const digests = (): Digests => digestsOf(spec, identity, claim.site, run.options.schema_only === true);
  if (pins) checkDigests(pins, digests());
  const drift = claim.ledger ? findDrift(spec, claim.ledger, claim.site.table, run.now) : [];
  const known = { spec, target, site: claim.ledger && claim.site };

  const draft = await draftExport(run, target, claim, pins);
  if ('waiting' in draft) {
    return {
      ...known,
      plan: { ...idlePlan(spec, 'waiting'), drift, notes: [draft.waiting] },
      diagnostics: draft.diagnostics,
    };
  }
  const resolve = resolver(claim, draft);
  const { plan, base, settles, diagnostics } = await describeExport(run, target, claim, draft, resolve);
  checkProtection(spec, plan);
  const work = await workOf(claim, draft, base, resolve, settles);
  const busy = plan.changes.length > 0 || plan.load !== null;
  const { seen, checkpoint } = draft.arrivals;
  const { columns, unstored = [] } = draft.shape.ledger;
  const pinned = busy && {
    ...digests(),
    work: workDigest(plan),
    files: seen.map(asConsumed),
    checkpoint,
    columns: run.options.schema_only ? [...columns, ...unstored] : undefined,
  };
  return {
    ...known,
    plan: { ...plan, drift, pins: pinned || undefined },
    work: busy || (claim.ledger && isNews(claim.site.ledger ?? claim.ledger, work.ledger)) ? work : undefined,
    sightings: seen,
    quietUntil: busy || run.options.schema_only ? undefined : checkpoint,
    diagnostics,
  };
}

async function describeExport(
  { options }: RunContext,
  target: Target,
  claim: Claim,
  draft: Draft,
  resolve: ReturnType<typeof resolver>,
): Promise<{ plan: ExportPlan; base: Base; settles: boolean; diagnostics: Diagnostic[] }> {
  const { arrivals, restart, shape, footing, context } = draft;
  const { spec, incoming, layout, existing } = context;
  const { table } = claim.site;
  const facts = { spec, claim, batch: arrivals.batch, restart, rows: incoming.count, deletes: incoming.deletes };
  const losses = arrivals.batch.due ? loadLosses(facts) : [];
  const load = arrivals.batch.due ? describeLoad(facts, losses.length > 0) : null;
  const altered = tableChanges(spec, claim, shape);
  const rebuild = (reasons: readonly string[]): Change[] =>
    table && reasons.length > 0
      ? [
          {
            action: 'rebuild_table',
            reason: reasons.join('; '),
            destructive: false,
            rows: draft.wipes ? undefined : existing.count,
          },
        ]
      : [];
  if (options.data_only) refuseSchemaChanges(spec, [...altered, ...rebuild(footing.reasons)]);

  const settles = anyMatches(options.rebuild, labelOf(spec));
  const overLimit = load && exceedsMergeLimit(facts, load);
  const reloads = restart === 'reload' || restart === 'rekeyed';
  const asked = [settles && 'for --rebuild', reloads && RESTART_REASONS[restart], overLimit].filter(
    (reason) => typeof reason === 'string',
  );
  const wantedBase = footing.base === 'keep' && asked.length > 0 ? 'rebuild' : footing.base;
  const busy = load !== null || altered.length + asked.length + footing.reasons.length > 0;
  const exact =
    busy && (options.rows || options.sql || footing.recasts || resolvesInPlan(spec)) ? await resolve() : undefined;
  const writes = exact?.writes ?? (load ? possibleWrites(facts, layout, existing.count) : []);
  const review = busy
    ? await reviewed(target, claim, draft, { base: wantedBase, writes, ...sideWrites(spec, exact ?? {}) })
    : NO_REVIEW;

  const costly = shape.columns.filter(({ from }) => from !== undefined && review.costs[from] === 'rebuild');
  const reasons = [
    ...(draft.wipes && !reloads ? [] : costly.filter(({ converts }) => !converts)).map((column) =>
      column.retype ? describeRetype(column) : `${column.from} becomes ${column.name}`,
    ),
    ...(draft.wipes ? [] : shape.dropped)
      .filter(({ name }) => review.costs[name] === 'rebuild')
      .map(({ name }) => `${name} is dropped`),
    ...footing.reasons,
    ...asked,
  ];
  const liveName = ({ column }: Change): string =>
    shape.columns.find(({ name }) => name === column)?.from ?? column ?? '';
  const inPlace = wantedBase === 'keep' && reasons.length === 0;
  const changes = [
    ...altered.map((change) =>
      inPlace && review.costs[liveName(change)] === 'rewrite' ? { ...change, rewrites: true } : change,
    ),
    ...rebuild(reasons),
  ];
  const definition = changes.length > 0 ? definitionTexts(claim, spec, shape) : undefined;
  const strategy = load?.strategy === 'merge' && !inPlace ? 'rebuild' : load?.strategy;
  return {
    plan: {
      ...idlePlan(spec),
      changes,
      load: load && strategy ? { ...load, strategy, counts: options.rows ? exact?.counts : undefined } : null,
      notes: [...notesOn(draft, options), ...review.notes],
      destructive: [...lossesOf(changes), ...losses],
      definition: definition?.before === definition?.after ? undefined : definition,
      statements: options.sql && busy ? [...review.statements] : undefined,
    },
    base: wantedBase === 'keep' && !inPlace ? 'rebuild' : wantedBase,
    settles,
    diagnostics: [
      ...arrivals.diagnostics,
      ...draft.load.staged.diagnostics,
      ...supersededWarning(draft),
      ...review.diagnostics,
    ],
  };
}

async function reviewed(
  { destination }: Target,
  { site }: Claim,
  { footing, context }: Draft,
  change: Omit<TableChange, 'site' | 'definition' | 'incoming'>,
): Promise<Review> {
  const { incoming, layout } = context;
  const { _id, _instance, _url, _parentId } = layout.system;
  const rows =
    incoming.count > 0
      ? { rows: incoming.rows, columns: namesOf([...layout.data, _id, _instance, _url, _parentId]) }
      : undefined;
  const review = await destination.review({ site, definition: footing.definition, ...change, incoming: rows });
  if (hasErrors(review.diagnostics))
    throw new Failure(review.diagnostics.filter(({ severity }) => severity === 'error'));
  return review;
}

function notesOn({ load, shape, arrivals: { resumes } }: Draft, { schema_only }: PlanOptions): string[] {
  const notes = [
    shape.legacy &&
      'it holds flagged rows under its plain name, and is convertible to a view with convert_legacy_tables = true',
    resumes &&
      `resumes after ${resumes.done} of ${counted(resumes.chunks, 'chunk')}; later files wait for the next run`,
  ];
  return [...(schema_only ? [] : load.input.notes), ...notes.filter((note) => typeof note === 'string')];
}

function supersededWarning({ context: { incoming, spec } }: Draft): Diagnostic[] {
  if (incoming.superseded === 0) return [];
  return [
    warning({
      summary: 'Several files deliver one partition',
      detail: `Each delivery replaces the one before, so that ${counted(incoming.superseded, 'row')} of earlier files will not stay.`,
      remedy: 'If the files of a folder are one delivery, set ready_file.',
      range: spec.range,
    }),
  ];
}
