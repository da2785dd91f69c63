import type { DatasetSettings } from './config/model.ts';
import type { Ledger, Site } from './destination.ts';
import { type Diagnostic, diagnosticsOf } from './diagnostics.ts';
import { type Filter, selects } from './plan/address.ts';
import { ownSite, sameTable } from './plan/claim.ts';
import { type ExportSpec, labelOf } from './plan/export-spec.ts';
import { discovers, ownerOf } from './plan/exports.ts';
import type { ExportLabel, Session } from './session.ts';
import type { State } from './state-store.ts';
import { checkAddresses, excused, exportsOf, Findings, isEnabled, Places, readState, type Target } from './targets.ts';

export interface SurveyedExport {
  readonly label: ExportLabel;
  readonly target: Target;
  /** Without a table or a ledger where the export has none of its own. */
  readonly site: Site;
  /** The site's, or the state's copy where the table went missing with its ledger. */
  readonly ledger?: Ledger;
}

export interface Survey {
  readonly exports: readonly SurveyedExport[];
  readonly diagnostics: readonly Diagnostic[];
}

/** The exports as their destinations have them. It reads no source, so discovered datasets are known by their ledgers. */
export async function survey(session: Session, filter: Filter): Promise<Survey> {
  const { state, diagnostics } = await readState(session);
  const declared = exportsOf(session, new Map());
  const picked = (spec: ExportSpec): boolean => isEnabled(spec.destination) && selects(filter, labelOf(spec));
  const places = new Places(session, declared.filter(picked), state);
  const found = await discoveredByLedgers(session, filter, declared, places, state);
  const specs = exportsOf(session, found.discovered);
  if (found.diagnostics.length === 0)
    checkAddresses(session, [...(filter.targets ?? []), ...(filter.excludes ?? [])], specs.map(labelOf));

  const findings = new Findings();
  const surveyed = specs.filter(picked).map(async (spec): Promise<SurveyedExport[]> => {
    try {
      const target = await places.target(spec);
      const { inspection, record } = target;
      const own = ownSite(spec, inspection, record);
      // A table that lost its ledger is not missing, and is no longer known to be the export's.
      const taken = !own && inspection.sites.some(({ name, table }) => table && sameTable(name, spec.table));
      const ledger = own?.ledger ?? (taken ? undefined : record?.ledger);
      return [
        {
          label: labelOf(spec),
          target,
          site: own ?? { name: spec.table },
          ledger,
        },
      ];
    } catch (thrown) {
      if (!found.unreachable.has(spec.destination.name)) findings.fail(spec, thrown);
      return [];
    }
  });
  const exports = (await Promise.all(surveyed)).flat();
  return { exports, diagnostics: [...diagnostics, ...found.diagnostics, ...findings.diagnostics] };
}

async function discoveredByLedgers(
  { configuration }: Session,
  filter: Filter,
  declared: readonly ExportSpec[],
  places: Places,
  state: State,
): Promise<{
  discovered: Map<string, Map<string, DatasetSettings>>;
  unreachable: Set<string>;
  diagnostics: Diagnostic[];
}> {
  const sources = configuration.sources.filter(discovers);
  const discovered = new Map(sources.map(({ name }) => [name, new Map<string, DatasetSettings>()]));
  const [unreachable, diagnostics] = [new Set<string>(), [] as Diagnostic[]];
  const { targets = [], excludes = [] } = filter;
  const used = configuration.destinations.filter((block) => {
    const address = `destination.${block.name}`;
    const wanted =
      targets.length === 0 || targets.some((target) => !target.includes('destination.') || target.endsWith(address));
    return (
      isEnabled(block) &&
      wanted &&
      !excludes.includes(address) &&
      sources.some(({ settings }) => settings.export_to?.includes(block.name))
    );
  });
  const ledgers = await Promise.all(
    used.map(async (block) => {
      try {
        return (await places.of(block)).inspection.sites.flatMap(({ ledger }) => ledger ?? []);
      } catch (thrown) {
        unreachable.add(block.name);
        diagnostics.push(
          ...diagnosticsOf(thrown).map((found) => ({ ...excused(block, found), destination: block.name })),
        );
        return [];
      }
    }),
  );
  const known = new Set(declared.flatMap(({ dataset, formerNames }) => [dataset, ...formerNames]));
  for (const { owner, source, dataset } of [...ledgers.flat(), ...state.exports.map(({ ledger }) => ledger)]) {
    if (owner === ownerOf(configuration) && !known.has(dataset)) discovered.get(source)?.set(dataset, {});
  }
  return { discovered, unreachable, diagnostics };
}
