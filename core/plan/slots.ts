import type { Abilities, LiveColumn } from '../destination.ts';
import { Failure, type Problem } from '../diagnostics.ts';
import type { ColumnBlock } from '../generated/config.ts';
import type { LedgerColumn } from '../generated/ledger.ts';
import { type ColumnType, type DeclaredType, formatType, parseType } from '../schema/column-type.ts';
import type { Question } from '../schema/inference.ts';
import { fieldKey } from '../schema/names.ts';
import { hasMorePlaces, holdsAll, storedType } from '../schema/widening.ts';
import { helperName, ITEM_FIELD, PARENT_FIELD, parentField } from '../staging/helper-columns.ts';
import type { Field } from '../staging/input/model.ts';
import type { Slot } from '../staging/slot.ts';
import { didYouMean, quoted, someOf } from '../words.ts';
import type { Claim } from './claim.ts';
import { ignores } from './drift.ts';
import { type ExportSpec, rangeOf, reservedNames, type SystemRole, systemName, systemRoles } from './export-spec.ts';

/** The length of a text key in a unique index, which holds 1,700 bytes. */
const UNIQUE_KEY_LENGTH = 850;

/** A column as the ledger and the live table know it. At least one of them does. */
export interface PriorColumn {
  readonly name: string;
  readonly live?: LiveColumn;
  readonly known?: LedgerColumn;
  readonly role?: SystemRole;
  /** Somebody gave it a native type that sinkform never makes, such as SMALLINT, and that is to be undone. */
  readonly narrowed?: boolean;
}

export interface PlannedSlot extends Slot {
  readonly prior?: PriorColumn;
  /** The field as the source spells it, if this load has it. */
  readonly source?: Field;
  readonly declared: boolean;
}

export interface SlotPlan {
  readonly priors: readonly PriorColumn[];
  readonly slots: readonly PlannedSlot[];
  readonly dropped: readonly PriorColumn[];
  /** The slot's name for each field that the dataset's settings refer to. */
  nameOf(field: string): string | undefined;
}

function priorColumns(spec: ExportSpec, { site, ledger }: Claim, abilities: Abilities): PriorColumn[] {
  if (!site.table) return [];
  const known = new Map((ledger?.columns ?? []).map((column) => [fieldKey(column.name), column]));
  // Flagged rows must never pass for live ones, so an adopted flag counts even where none is wanted.
  const roles: SystemRole[] = ledger ? systemRoles(spec) : [...systemRoles(spec), '_deleted'];
  const taken = new Set(ledger?.columns.map(({ role }) => role));
  const live = site.table.columns.map((column): PriorColumn => {
    const key = fieldKey(column.name);
    const entry = known.get(key);
    known.delete(key);
    const byName =
      entry?.field === undefined
        ? roles.find((role) => !taken.has(role) && fieldKey(systemName(spec, role)) === key)
        : undefined;
    const narrowed =
      column.fits !== undefined &&
      entry?.type !== undefined &&
      entry.native_type !== column.nativeType &&
      entry.native_type === abilities.typeName(entry.type) &&
      !ignores(spec, { kind: 'retyped_column', column: column.name });
    return { name: column.name, live: column, known: entry, role: entry?.role ?? byName, narrowed };
  });
  return [...live, ...[...known.values()].map((column) => ({ name: column.name, known: column, role: column.role }))];
}

/** The fields that say which row is which, and which version wins. */
export function steeringFields({ settings, key }: ExportSpec): { identifying: string[]; others: string[] } {
  const named = (...names: (string | undefined)[]): string[] =>
    names.flatMap((name) => (name === undefined ? [] : fieldKey(name)));
  return {
    identifying: named(...key, settings.cursor, ...(settings.partition_by ?? [])),
    others: named(settings.deleted_when, settings.commit_time),
  };
}

/** Matches a load's fields with the table's columns. */
export function planSlots(
  spec: ExportSpec,
  claim: Claim,
  fields: readonly Field[],
  abilities: Abilities,
  hasRows: boolean,
): SlotPlan {
  return new SlotPlanner(spec, claim, fields, abilities).plan(hasRows);
}

class SlotPlanner {
  readonly #spec: ExportSpec;
  readonly #claim: Claim;
  readonly #abilities: Abilities;
  readonly #fields: ReadonlyMap<string, Field>;
  readonly #priors: PriorColumn[];
  readonly #blocks = new Map<string, { label: string; block: ColumnBlock }>();
  /** From a field's former name to its present one. */
  readonly #renames = new Map<string, string>();
  readonly #reserved: ReadonlySet<string>;
  readonly #problems: Problem[] = [];

  constructor(spec: ExportSpec, claim: Claim, fields: readonly Field[], abilities: Abilities) {
    this.#spec = spec;
    this.#claim = claim;
    this.#abilities = abilities;
    this.#fields = new Map(fields.map((field) => [field.key, field]));
    this.#priors = priorColumns(spec, claim, abilities);
    this.#reserved = new Set(reservedNames(spec).map(fieldKey));
    const fieldsByColumn = new Map([
      ...this.#priors.flatMap(({ name, known }): [string, string][] =>
        known?.field ? [[fieldKey(name), known.field]] : [],
      ),
      ...fields.map(({ key, name }): [string, string] => [fieldKey(this.#columnName(name)), key]),
      ...fields.map(({ key }): [string, string] => [key, key]),
    ]);
    const resolve = (name: string): string => fieldsByColumn.get(fieldKey(name)) ?? fieldKey(name);
    for (const [label, block] of Object.entries(spec.settings.column ?? {})) {
      this.#blocks.set(resolve(label), { label, block });
      if (block.renamed_from !== undefined) this.#renames.set(resolve(block.renamed_from), resolve(label));
    }
    for (const [label, block] of Object.entries(spec.parent?.columns ?? {})) {
      this.#blocks.set(parentField(fieldKey(label)), { label, block });
      if (block.renamed_from !== undefined)
        this.#renames.set(parentField(fieldKey(block.renamed_from)), parentField(fieldKey(label)));
    }
  }

  plan(hasRows: boolean): SlotPlan {
    const { settings, schemaChanges, parent } = this.#spec;
    const { identifying, others } = steeringFields(this.#spec);
    const steering = new Set([...identifying, ...others].map((field) => this.#own(field)));
    const essential = new Set(identifying.map((field) => this.#own(field)));
    const listed = (names: readonly string[] | undefined, field: string): boolean | undefined =>
      names?.some((name) => this.#current(fieldKey(name)) === field);
    const declared = [...this.#blocks].filter(([field, { block }]) => block.type && !field.startsWith(helperName('')));
    const fields = new Set([
      ...this.#priors.flatMap(({ known }) => known?.field ?? []).map((field) => this.#current(field)),
      ...(this.#claim.site.table ? (this.#claim.ledger?.unstored ?? []) : []).flatMap(({ field = '' }) =>
        steering.has(field) ? field : [],
      ),
      ...[...this.#fields.keys()].map((field) => this.#current(field)),
      ...declared.map(([field]) => field),
      ...[...essential].filter((field) => this.#priorOf(field, undefined, field)),
    ]);

    // Bare deletions, and parents without items, say nothing of which columns the source has.
    const isBare =
      (parent !== undefined || this.#fields.has(fieldKey(settings.deleted_when ?? ''))) &&
      [...this.#fields.keys()].every((field) => field.startsWith(helperName('')) || steering.has(this.#current(field)));

    const slots: PlannedSlot[] = [];
    const dropped: PriorColumn[] = [];
    const refused = { added: [] as string[], removed: [] as string[] };
    for (const field of fields) {
      const helper = field.startsWith(helperName(''));
      const slot = this.#slot(field, helper);
      const selected =
        !helper && (essential.has(field) || (listed(settings.select, field) ?? !listed(settings.exclude, field)));
      const isNew =
        slot.prior === undefined && this.#claim.site.table !== undefined && !slot.declared && !essential.has(field);
      const left =
        !helper &&
        slot.prior?.known?.field !== undefined &&
        (!selected || (hasRows && !isBare && !slot.source && !slot.declared && !steering.has(field)));
      if (isNew && selected && schemaChanges.new_columns === 'fail') refused.added.push(slot.name);
      if (left && selected && schemaChanges.removed_columns === 'fail') refused.removed.push(slot.name);
      const drop = left && schemaChanges.removed_columns === 'drop';
      if (drop && slot.prior) dropped.push(slot.prior);
      const stored = selected && !drop && !(isNew && schemaChanges.new_columns === 'ignore');
      if (stored) slots.push(slot);
      else if (left && !drop) slots.push({ ...slot, muted: true, source: undefined });
      if (!stored && (helper || steering.has(field))) slots.push(this.#slot(field, true));
    }
    this.#checkPolicy('new_columns', 'The source has new columns', refused.added);
    this.#checkPolicy('removed_columns', 'Columns have left the source', refused.removed);
    this.#checkNames(slots.filter(({ unstored }) => !unstored));
    if (!parent) this.#checkKnown('select', settings.select, fields);
    const nameOf = (field: string): string | undefined =>
      slots.find((slot) => !slot.muted && slot.field === this.#own(fieldKey(field)))?.name;
    for (const setting of ['key', 'cursor', 'partition_by', 'commit_time'] as const) {
      const missing = [settings[setting] ?? []].flat().filter((name) => nameOf(name) === undefined);
      for (const name of missing) this.#unknownField(setting, name);
    }
    if (this.#problems.length > 0) throw new Failure(this.#problems);
    return { priors: this.#priors, slots, dropped, nameOf };
  }

  #current(field: string): string {
    return this.#renames.get(field) ?? field;
  }

  /** In a nested dataset, the settings' fields are the parent's. */
  #own(field: string): string {
    return this.#current(this.#spec.parent ? parentField(field) : field);
  }

  #columnName(field: string): string {
    const allowed = [...field.trim()].map((character) =>
      character < ' ' || this.#abilities.forbiddenInColumnNames.includes(character) ? '_' : character,
    );
    const name = allowed.join('');
    return this.#reserved.has(fieldKey(name)) ? `${name}_src` : name;
  }

  #slot(field: string, unstored: boolean): PlannedSlot {
    const spec = this.#spec;
    const { label, block } = this.#blocks.get(field) ?? {};
    const formerField = [...this.#renames].find(([former, current]) => current === field && former !== field)?.[0];
    const source = this.#fields.get(field) ?? this.#fields.get(formerField ?? '');
    const spelled = (block?.renamed_from === undefined ? source?.name : undefined) ?? label ?? field;
    const prior = unstored ? this.#unstoredPrior(field) : this.#priorOf(field, formerField, spelled);
    const renamed =
      prior &&
      (this.#reserved.has(fieldKey(prior.name)) ||
        (formerField !== undefined && (prior.known?.field ?? fieldKey(prior.name)) === formerField));
    const name =
      prior && !renamed ? prior.name : this.#columnName(formerField === undefined ? (prior?.name ?? spelled) : spelled);
    const is = (...names: (string | undefined)[]): boolean =>
      names.some((each) => each !== undefined && this.#own(fieldKey(each)) === field);
    const [isKey, isCursor] = [is(...spec.key), is(spec.settings.cursor)];
    const declared = block?.type === undefined ? undefined : parseType(block.type);
    const current = this.#currentType(prior);
    const instant = is(spec.settings.commit_time) || (isCursor && spec.mode === 'history');
    const implied: DeclaredType | undefined =
      field === PARENT_FIELD || field === ITEM_FIELD
        ? { kind: 'int64' }
        : instant && current?.kind !== 'timestamp' && current?.kind !== 'timestamptz'
          ? { kind: 'timestamp' }
          : undefined;
    const question: Question = {
      traits: source ?? {},
      fixed: declared ?? implied ?? this.#restated(prior, source, current),
      format: block?.format,
      current,
      given: prior?.known?.source_type !== undefined,
      settledSpelling: prior?.known?.spelling,
    };
    const { live } = prior ?? {};
    const typeMap = Object.entries(
      declared || isCursor || (unstored && !isKey) ? {} : (spec.destination.settings.type_map ?? {}),
    );
    const indexed = isKey && !systemRoles(spec).includes('_id') && spec.key.length === 1 && spec.instances.length === 0;
    return {
      field,
      formerField,
      name: unstored ? helperName(`field ${field}`) : name,
      title: unstored ? spelled : name,
      unstored,
      question,
      required: isKey ? 'key' : isCursor && spec.mode === 'history' ? 'cursor' : undefined,
      nullsInvalid: spec.settings.on_invalid === 'null',
      typeMap: typeMap.map(([from, to]) => [parseType(from) as DeclaredType, parseType(to) as DeclaredType]),
      fits:
        live?.fits && live.type && !prior?.narrowed
          ? { condition: live.fits, type: live.type, nativeType: live.nativeType }
          : undefined,
      textLength: indexed ? UNIQUE_KEY_LENGTH : undefined,
      range: rangeOf(spec, label === undefined ? (isKey ? 'key' : '') : `column.${label}`),
      prior,
      source,
      declared: declared !== undefined,
    };
  }

  #unstoredPrior(field: string): PriorColumn | undefined {
    const known = this.#claim.site.table && this.#claim.ledger?.unstored?.find((column) => column.field === field);
    if (known) return { name: known.name, known };
    const { ledger, table } = this.#claim.parent ?? {};
    const inherited = ledger
      ? ledger.columns.find((column) => column.field !== undefined && this.#own(column.field) === field)
      : table?.columns
          .map(({ name, type, nativeType }) => ({ name, type, native_type: nativeType }))
          .find(({ name }) => this.#own(fieldKey(name)) === field);
    return inherited && { name: inherited.name, known: inherited };
  }

  #priorOf(field: string, formerField: string | undefined, spelled: string): PriorColumn | undefined {
    const find = (key: string | undefined, name: string): PriorColumn | undefined =>
      this.#priors.find(({ known }) => key !== undefined && known?.field === key) ??
      this.#priors.find(
        (prior) =>
          !prior.role && prior.known?.field === undefined && [key, fieldKey(name)].includes(fieldKey(prior.name)),
      );
    const [own, former] = [
      find(field, this.#columnName(spelled)),
      formerField === undefined ? undefined : find(formerField, formerField),
    ];
    if (own?.live && former?.live && own !== former) {
      this.#problems.push({
        summary: 'A column cannot be renamed',
        detail: `The table has both ${quoted(former.name)} and ${quoted(own.name)}.`,
        remedy: 'Remove renamed_from, or drop one of the columns first.',
        range: this.#spec.range,
      });
    }
    return own ?? former;
  }

  /** A column that somebody narrowed goes back to the ledger's type. */
  #currentType(prior: PriorColumn | undefined): ColumnType | undefined {
    if (
      !prior ||
      (prior.known?.undecided && (prior.live?.nativeType ?? prior.known.native_type) === prior.known.native_type)
    )
      return undefined;
    const [live, known] = [prior.live?.type, prior.known?.type];
    const accepted = ignores(this.#spec, { kind: 'retyped_column', column: prior.name });
    return known && (!live || (holdsAll(known, live) && !accepted)) ? known : live;
  }

  /** The source's metadata gives another type than before, and the column does not hold it. */
  #restated(
    prior: PriorColumn | undefined,
    source: Field | undefined,
    current: ColumnType | undefined,
  ): DeclaredType | undefined {
    const before = prior?.known?.source_type;
    if (!source?.stated || !source.type || !current || before === undefined || before === formatType(source.type))
      return undefined;
    // The metadata that tells an int32 may come only with a table's first rows.
    if (source.type.kind === 'int32' && this.#claim.site.table?.rowCount === 0) return source.type;
    const holds = holdsAll(current, storedType(source.type, this.#abilities)) || hasMorePlaces(current, source.type);
    return holds ? undefined : source.type;
  }

  #checkPolicy(setting: string, summary: string, names: readonly string[]): void {
    if (names.length === 0) return;
    this.#problems.push({
      summary,
      detail: `${someOf(names.map(quoted), 10)}, and ${setting} is "fail".`,
      remedy: `Declare or exclude ${names.length === 1 ? 'it' : 'them'}, or change ${setting}.`,
      range: rangeOf(this.#spec, 'schema_changes'),
    });
  }

  #checkNames(slots: readonly PlannedSlot[]): void {
    const taken = new Map<string, PlannedSlot>();
    for (const slot of slots) {
      const other = taken.get(fieldKey(slot.name));
      taken.set(fieldKey(slot.name), slot);
      const detail = other
        ? `The fields ${quoted(other.source?.name ?? other.field)} and ${quoted(slot.source?.name ?? slot.field)} would both be the column ${quoted(slot.name)}.`
        : slot.name.length > this.#abilities.maxColumnNameLength
          ? `${quoted(slot.name)} is longer than the limit of ${this.#abilities.maxColumnNameLength} characters.`
          : slot.prior?.live && !slot.prior.live.type
            ? `The column ${quoted(slot.name)} is ${slot.prior.live.nativeType}, which sinkform cannot write.`
            : undefined;
      if (detail === undefined) continue;
      const remedy = 'Exclude the field, or give it another name with a column block and renamed_from.';
      this.#problems.push({ summary: 'A field has no usable column', detail, remedy, range: slot.range });
    }
  }

  #checkKnown(setting: string, names: readonly string[] | undefined, fields: ReadonlySet<string>): void {
    if (this.#claim.site.table) return;
    for (const name of names ?? []) if (!fields.has(this.#current(fieldKey(name)))) this.#unknownField(setting, name);
  }

  #unknownField(setting: string, name: string): void {
    const known = [...this.#fields.values()]
      .map((field) => field.name)
      .filter((each) => !each.startsWith(helperName('')));
    this.#problems.push({
      summary: 'No such field',
      detail: `${setting} names ${quoted(name)}, and ${known.length > 0 ? `the files have ${someOf(known.map(quoted), 12)}` : 'the table has no such column'}.`,
      remedy: `${didYouMean(name, known)}If later files will bring it, declare its type in a column block.`,
      range: rangeOf(this.#spec, setting),
    });
  }
}
