import type { Abilities, ColumnDefinition, Ledger, TableDefinition } from '../destination.ts';
import type { LedgerColumn } from '../generated/ledger.ts';
import { type ColumnType, formatType, sameType } from '../schema/column-type.ts';
import { holdsAll } from '../schema/widening.ts';
import type { FilledSlot } from '../staging/slot.ts';
import type { Claim } from './claim.ts';
import { ignores } from './drift.ts';
import type { ExportSpec, SystemRole } from './export-spec.ts';
import { type Layout, type SystemColumn, systemColumns } from './layout.ts';
import type { PlannedSlot, PriorColumn, SlotPlan } from './slots.ts';

/** A column of the table to be, beside what it was. */
export interface ShapedColumn extends ColumnDefinition {
  readonly nativeType: string;
  readonly prior?: PriorColumn;
  readonly role?: SystemRole;
  readonly filled?: FilledSlot;
  /** Its new type does not hold every value of its old one, so each must be checked. */
  readonly converts: boolean;
}

/** The table that an export should have. */
export interface Shape {
  readonly definition: TableDefinition;
  readonly columns: readonly ShapedColumn[];
  readonly dropped: readonly PriorColumn[];
  /** Live columns that sinkform does not write. */
  readonly foreign: readonly PriorColumn[];
  /** Flagged rows stay under the plain name, where somebody may be reading them. */
  readonly legacy: boolean;
  readonly ledger: Pick<
    Ledger,
    'columns' | 'unstored' | 'key' | 'cursor' | 'id_spelling' | 'has_view' | 'legacy' | 'instances'
  >;
}

export interface ShapeRequest {
  readonly spec: ExportSpec;
  readonly claim: Claim;
  readonly plan: SlotPlan;
  readonly filled: readonly FilledSlot[];
  readonly layout: Layout;
  readonly abilities: Abilities;
  /** What the rows already in the table get in a new system column, as text. */
  readonly fills: Readonly<Partial<Record<SystemRole, string>>>;
}

const NULLABLE_ROLES: readonly SystemRole[] = ['_url', '_end', '_lsn', '_committedAt'];

function continuing(
  type: ColumnType,
  prior: PriorColumn | undefined,
  abilities: Abilities,
  flag = false,
): Pick<ShapedColumn, 'from' | 'retype' | 'converts' | 'nativeType' | 'prior' | 'type'> {
  const live = prior?.live;
  const retype = live !== undefined && (prior?.narrowed || !(live.type && sameType(live.type, type)));
  const widens = live?.type !== undefined && holdsAll(type, live.type);
  return {
    type,
    prior,
    from: live?.name,
    retype,
    converts: retype && !widens && !prior?.known?.undecided,
    nativeType: live && !retype ? live.nativeType : abilities.typeName(type, { flag }),
  };
}

function dataColumn(filled: FilledSlot, { layout, claim, abilities }: ShapeRequest): ShapedColumn {
  const { name, prior } = filled.slot as PlannedSlot;
  const isKey = layout.key.some((column) => column.name === name);
  const wasKey = prior !== undefined && (claim.ledger?.key.includes(prior.name) ?? false);
  return {
    name,
    filled,
    ...continuing(filled.type, prior, abilities),
    nullable:
      prior?.live && isKey === wasKey ? prior.live.nullable : !isKey && (wasKey || (prior?.live?.nullable ?? true)),
    exact: isKey || layout.partition.includes(name),
  };
}

function systemColumn(
  { name, type, role, prior }: SystemColumn,
  { layout, abilities, fills }: ShapeRequest,
): ShapedColumn {
  const flag = role === '_deleted' && type.kind === 'int32';
  return {
    name,
    role,
    flag,
    ...continuing(type, prior, abilities, flag),
    nullable: prior?.live?.nullable ?? NULLABLE_ROLES.includes(role),
    fill: prior?.live ? undefined : fills[role],
    exact: role === '_parentId' || [...layout.entity, ...layout.partition].includes(name),
  };
}

function ledgerEntry({ slot, type, reading, spelling }: FilledSlot, nativeType: string): LedgerColumn {
  const { source, prior } = slot as PlannedSlot;
  return {
    name: slot.name,
    type,
    native_type: nativeType,
    field: slot.field,
    spelling,
    undecided: reading.nothing || undefined,
    source_type: source?.stated && source.type ? formatType(source.type) : prior?.known?.source_type,
  };
}

function indexOf(layout: Layout): TableDefinition['index'] {
  if (layout.entity.length === 0) return undefined;
  if (layout.system._id) return { kind: 'primary', columns: layout.identity };
  return { kind: 'unique', columns: layout.entity, where: layout.system._active?.name };
}

export function shapeTable(request: ShapeRequest): Shape {
  const { spec, claim, plan, filled, layout, abilities } = request;
  const places = new Map<PriorColumn | undefined, number>(plan.priors.map((prior, index) => [prior, index]));
  const place = ({ prior }: ShapedColumn): number => places.get(prior) ?? places.size;
  const columns = [
    ...filled.filter(({ slot }) => !slot.unstored).map((each) => dataColumn(each, request)),
    ...systemColumns(layout).map((column) => systemColumn(column, request)),
  ].sort((a, b) => place(a) - place(b));
  const unused = plan.priors.filter((prior) => prior.live && !columns.some((column) => column.prior === prior));
  const dropped = unused.filter((prior) => prior.role !== undefined || plan.dropped.includes(prior));
  const foreign = unused.filter((prior) => !dropped.includes(prior));

  const flag = layout.system._deleted;
  const { settings } = spec.destination;
  const plainlyFlagged = claim.adopting
    ? flag?.prior !== undefined && !claim.site.table?.view
    : claim.ledger?.legacy === true;
  const convert = settings.kind === 'sqlserver' && settings.convert_legacy_tables === true;
  const legacy = abilities.views && flag !== undefined && plainlyFlagged && claim.site.table !== undefined && !convert;
  const editsStay = ignores(spec, { kind: 'edited_view' });
  const view = abilities.views && flag && !legacy ? { flag: flag.name, editsStay } : undefined;
  const unstored = filled.filter(({ slot }) => slot.unstored).map((each) => ledgerEntry(each, formatType(each.type)));
  return {
    definition: {
      name: spec.table,
      columns: columns.map(({ name, type, nullable, from, retype, fill, exact, flag }) => ({
        name,
        type,
        nullable,
        from,
        retype,
        fill,
        exact,
        flag,
      })),
      dropColumns: dropped.map(({ name }) => name),
      identity: layout.identity,
      index: indexOf(layout),
      view,
    },
    columns,
    dropped,
    foreign,
    legacy,
    ledger: {
      columns: [
        ...columns.map(({ filled, name, type, nativeType, role }) =>
          filled ? ledgerEntry(filled, nativeType) : { name, type, native_type: nativeType, role },
        ),
        // What a table had when it was adopted is no drift.
        ...foreign.flatMap(({ live, known }) =>
          live && (known || claim.adopting) ? { name: live.name, native_type: live.nativeType } : [],
        ),
      ],
      unstored: unstored.length > 0 ? unstored : undefined,
      key: layout.key.map(({ name }) => name),
      cursor: layout.cursor?.name,
      id_spelling: layout.idSpelling,
      has_view: view ? true : undefined,
      legacy: legacy || undefined,
      instances: layout.hasInstances ? [...spec.instances] : undefined,
    },
  };
}
