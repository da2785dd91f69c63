import type { Abilities } from '../destination.ts';
import { type ColumnType, engineType, isText } from '../schema/column-type.ts';
import { spellingOf, spellKey } from '../schema/key-spelling.ts';
import { holdsAll, isInteger, storedType } from '../schema/widening.ts';
import { ITEM_FIELD, PARENT_FIELD } from '../staging/helper-columns.ts';
import type { FilledSlot } from '../staging/slot.ts';
import { identifier } from '../staging/sql.ts';
import { type ExportSpec, type SystemRole, systemName, systemRoles } from './export-spec.ts';
import type { PriorColumn, SlotPlan } from './slots.ts';

export interface Column {
  readonly name: string;
  readonly type: ColumnType;
}

export interface SystemColumn extends Column {
  readonly role: SystemRole;
  readonly prior?: PriorColumn;
}

/** What each column of an export's rows is for. */
export interface Layout {
  /** The stored columns that source fields fill. */
  readonly data: readonly Column[];
  readonly system: Readonly<Partial<Record<SystemRole, SystemColumn>>>;
  /** In a nested dataset, these four are the parent's. */
  readonly key: readonly Column[];
  readonly cursor?: Column;
  readonly deletedWhen?: Column;
  readonly commitTime?: Column;
  /** For a nested dataset. */
  readonly nesting?: { readonly parent: Column; readonly item: Column };
  /** The columns that pick one key's rows. None without a key. */
  readonly entity: readonly string[];
  /** The columns that pick one row. */
  readonly identity: readonly string[];
  /** The columns that pick a partition, where loads replace partitions. */
  readonly partition: readonly string[];
  readonly hasInstances: boolean;
  readonly idSpelling?: string;
}

const ID_TYPE: ColumnType = { kind: 'string', length: 450 };
const URL_TYPE: ColumnType = { kind: 'string', length: 4000 };

/** A system column keeps any type that can serve, since an adopted table's are its own. */
function systemType(
  role: SystemRole,
  live: ColumnType | undefined,
  cursor: Column | undefined,
  abilities: Abilities,
): ColumnType {
  switch (role) {
    case '_deleted':
    case '_active':
      return live && (live.kind === 'bool' || isInteger(live)) ? live : { kind: role === '_active' ? 'bool' : 'int32' };
    case '_updatedAt':
    case '_committedAt':
      return live?.kind === 'timestamp' || live?.kind === 'timestamptz'
        ? live
        : storedType({ kind: 'timestamp' }, abilities);
    case '_start':
    case '_end':
    case '_lsn': {
      const type = cursor?.type ?? ID_TYPE;
      return live && holdsAll(live, type) && engineType(live) === engineType(type) ? live : type;
    }
    default:
      return live && isText(live) ? live : storedType(role === '_url' ? URL_TYPE : ID_TYPE, abilities);
  }
}

export function layoutOf(
  spec: ExportSpec,
  plan: SlotPlan,
  filled: readonly FilledSlot[],
  abilities: Abilities,
): Layout {
  const columns = filled.map(({ slot, type }) => ({ name: slot.name, type, slot }));
  const ofField = (field: string | undefined): Column | undefined => {
    const wanted = field === undefined ? undefined : plan.nameOf(field);
    return columns.find(({ name }) => name === wanted);
  };
  const { settings } = spec;
  const key = spec.key.flatMap((field) => ofField(field) ?? []);
  const cursor = ofField(settings.cursor);
  const system: Partial<Record<SystemRole, SystemColumn>> = {};
  for (const role of systemRoles(spec)) {
    const prior = plan.priors.find((column) => column.role === role);
    const wanted = systemName(spec, role);
    const name = prior && prior.name.toLowerCase() === wanted.toLowerCase() ? prior.name : wanted;
    system[role] = { role, name, prior, type: systemType(role, prior?.live?.type, cursor, abilities) };
  }
  const hasInstances = spec.instances.length > 0;
  const withInstance = (names: string[]): string[] =>
    names.length > 0 && hasInstances && system._instance ? [system._instance.name, ...names] : names;
  // Without an index on `_id`, the key's own columns are quicker to match, and their statistics prune better.
  const byId =
    abilities.keyBytes !== undefined || spec.parent !== undefined || key.some(({ type }) => type.kind === 'double');
  const entity = system._id && byId ? [system._id.name] : withInstance(key.map(({ name }) => name));
  const partitionBy = spec.mode === 'replace' ? (settings.partition_by ?? []) : [];
  const [parent, item] = [PARENT_FIELD, ITEM_FIELD].map((field) => columns.find(({ slot }) => slot.field === field));
  return {
    data: columns.filter(({ slot }) => !slot.unstored),
    system,
    key,
    cursor,
    deletedWhen: ofField(settings.deleted_when),
    commitTime: ofField(settings.commit_time),
    nesting: parent && item && { parent, item },
    entity,
    identity: system._start ? [...entity, system._start.name] : entity,
    partition: withInstance(partitionBy.flatMap((field) => ofField(field)?.name ?? [])),
    hasInstances,
    idSpelling:
      key.length > 0
        ? spellingOf(
            key.map(({ type }) => type),
            hasInstances,
          )
        : undefined,
  };
}

export const systemColumns = (layout: Layout): SystemColumn[] => Object.values(layout.system);

/** Every column that sinkform writes. */
export const writtenColumns = (layout: Layout): Column[] => [...layout.data, ...systemColumns(layout)];

/** SQL that spells a row's key from its key columns. `instance` is SQL for the row's instance. */
export function spelledKey(layout: Layout, instance: string): string {
  const parts = layout.key.map(({ name, type }) => ({ sql: identifier(name), type }));
  return spellKey(layout.hasInstances ? [{ sql: instance, type: ID_TYPE }, ...parts] : parts);
}

/** SQL for the spelled key of a row that has the `entity` columns. */
export const storedKey = (layout: Layout): string =>
  layout.system._id && layout.entity.includes(layout.system._id.name)
    ? identifier(layout.system._id.name)
    : spelledKey(layout, identifier(layout.system._instance?.name ?? ''));
