import type { LiveColumn } from '../../core/destination.ts';
import { type ColumnType, formatType, parseType } from '../../core/schema/column-type.ts';
import { identifier } from '../../core/staging/sql.ts';
import { isRecord, type Metadata } from './actions.ts';
import { damaged } from './failures.ts';

export type DeltaType =
  | string
  | { readonly type: 'struct'; readonly fields: readonly Field[] }
  | { readonly type: 'array'; readonly elementType: DeltaType }
  | { readonly type: 'map'; readonly keyType: DeltaType; readonly valueType: DeltaType };

export interface Field {
  readonly name: string;
  readonly type: DeltaType;
  readonly nullable: boolean;
  readonly metadata?: Readonly<Record<string, unknown>>;
}

/** A top-level field, and where its values are stored. */
export interface Column extends Field {
  /** Its name in data files, statistics and partition values. */
  readonly physicalName: string;
  /** The DuckDB type of its values as files hold them. */
  readonly storedType: string;
  readonly partition: boolean;
}

export interface Schema {
  readonly mapping: 'none' | 'name' | 'id';
  readonly fields: readonly Field[];
  readonly columns: readonly Column[];
}

export const MAPPING_MODE = 'delta.columnMapping.mode';
export const MAPPING_ID = 'delta.columnMapping.id';
export const PHYSICAL_NAME = 'delta.columnMapping.physicalName';

const MAX_DEPTH = 64;
const MICROSECONDS: ColumnType = { kind: 'timestamp', precision: 6 };

const PRIMITIVES = new Map<string, { stored: string; type: ColumnType; fits?: string }>([
  ['boolean', { stored: 'BOOLEAN', type: { kind: 'bool' } }],
  ['integer', { stored: 'INTEGER', type: { kind: 'int32' } }],
  ['long', { stored: 'BIGINT', type: { kind: 'int64' } }],
  ['double', { stored: 'DOUBLE', type: { kind: 'double' } }],
  ['date', { stored: 'DATE', type: { kind: 'date' } }],
  ['timestamp', { stored: 'TIMESTAMPTZ', type: MICROSECONDS }],
  ['binary', { stored: 'BLOB', type: { kind: 'binary' } }],
  ['string', { stored: 'VARCHAR', type: { kind: 'string' } }],
  ['byte', { stored: 'TINYINT', type: { kind: 'int32' }, fits: '$value BETWEEN -128 AND 127' }],
  ['short', { stored: 'SMALLINT', type: { kind: 'int32' }, fits: '$value BETWEEN -32768 AND 32767' }],
  [
    'float',
    {
      stored: 'FLOAT',
      type: { kind: 'double' },
      fits: 'TRY_CAST($value AS FLOAT)::DOUBLE IS NOT DISTINCT FROM $value',
    },
  ],
  ['timestamp_ntz', { stored: 'TIMESTAMP', type: MICROSECONDS }],
]);

const DELTA_NAMES: Partial<Record<ColumnType['kind'], string>> = {
  bool: 'boolean',
  int32: 'integer',
  int64: 'long',
  timestamp: 'timestamp',
  timestamptz: 'timestamp',
  uuid: 'string',
  json: 'string',
  string: 'string',
};

export const deltaTypeName = (type: ColumnType): string => DELTA_NAMES[type.kind] ?? formatType(type);

function primitive(type: DeltaType): { stored: string; type: ColumnType; fits?: string } | undefined {
  if (typeof type !== 'string') return undefined;
  const decimal = type.startsWith('decimal(') ? parseType(type) : undefined;
  return decimal?.kind === 'decimal'
    ? { stored: formatType(decimal).toUpperCase(), type: decimal }
    : PRIMITIVES.get(type);
}

/** The nearest of sinkform's types. Nested types have none. */
export const columnType = (type: DeltaType): ColumnType | undefined => primitive(type)?.type;

export function typeName(type: DeltaType): string {
  if (typeof type === 'string') return type;
  if (type.type === 'array') return `array<${typeName(type.elementType)}>`;
  if (type.type === 'map') return `map<${typeName(type.keyType)},${typeName(type.valueType)}>`;
  return `struct<${type.fields.map((field) => `${field.name}:${typeName(field.type)}`).join(',')}>`;
}

export function liveColumn({ name, type, nullable, metadata }: Field): LiveColumn {
  const known = primitive(type);
  // Spark keeps the length of a VARCHAR beside the type, and leaves it to writers.
  const [, length] = /^(?:var)?char\((\d+)\)$/.exec(String(metadata?.__CHAR_VARCHAR_TYPE_STRING)) ?? [];
  const fits = length ? `length($value) <= ${length}` : known?.fits;
  return { name, nativeType: typeName(type), nullable, ...(known && { type: known.type }), ...(fits && { fits }) };
}

export const physicalName = (field: Field, mapped: boolean): string =>
  mapped ? (field.metadata?.[PHYSICAL_NAME] as string) : field.name;

function storedType(type: DeltaType, mapped: boolean): string {
  // `void` has no values, and a variant is never read: its table feature bars writing.
  if (typeof type === 'string') return primitive(type)?.stored ?? 'INTEGER';
  if (type.type === 'array') return `${storedType(type.elementType, mapped)}[]`;
  if (type.type === 'map') return `MAP(${storedType(type.keyType, mapped)}, ${storedType(type.valueType, mapped)})`;
  const members = type.fields.map((f) => `${identifier(physicalName(f, mapped))} ${storedType(f.type, mapped)}`);
  return `STRUCT(${members.join(', ')})`;
}

/** The fields of a type, at every depth. */
export function fieldsWithin(type: DeltaType): Field[] {
  if (typeof type === 'string') return [];
  if (type.type === 'array') return fieldsWithin(type.elementType);
  if (type.type === 'map') return [...fieldsWithin(type.keyType), ...fieldsWithin(type.valueType)];
  return type.fields.flatMap((field) => [field, ...fieldsWithin(field.type)]);
}

const isName = (name: unknown): boolean => typeof name === 'string' && name !== '' && !name.includes('\0');

function isType(type: unknown, mapped: boolean, depth: number): boolean {
  if (typeof type === 'string') return primitive(type) !== undefined || type === 'void' || type === 'variant';
  if (!isRecord(type) || depth > MAX_DEPTH) return false;
  const isInner = (inner: unknown): boolean => isType(inner, mapped, depth + 1);
  if (type.type === 'array') return isInner(type.elementType);
  if (type.type === 'map') return isInner(type.keyType) && isInner(type.valueType);
  const isMapped = (metadata: unknown): boolean =>
    isRecord(metadata) && isName(metadata[PHYSICAL_NAME]) && Number.isSafeInteger(metadata[MAPPING_ID]);
  const isField = (field: unknown): boolean =>
    isRecord(field) && isName(field.name) && isInner(field.type) && (!mapped || isMapped(field.metadata));
  return type.type === 'struct' && Array.isArray(type.fields) && type.fields.every(isField);
}

export function parseSchema(metadata: Metadata, table: string): Schema {
  const mode = metadata.configuration?.[MAPPING_MODE]?.toLowerCase();
  const mapping = mode === 'name' || mode === 'id' ? mode : 'none';
  const mapped = mapping !== 'none';
  let root: { type?: unknown; fields: Field[] } | null;
  try {
    root = JSON.parse(metadata.schemaString);
  } catch (cause) {
    throw damaged(`The schema of ${table} is not complete JSON.`, cause);
  }
  if (root?.type !== 'struct' || !isType(root, mapped, 0))
    throw damaged(`The schema of ${table} is malformed, or has a type that Delta does not define.`);
  const partitions = new Set(metadata.partitionColumns.map((name) => name.toLowerCase()));
  const names = new Set(root.fields.map(({ name }) => name.toLowerCase()));
  const physicalNames = new Set(root.fields.map((field) => physicalName(field, mapped).toLowerCase()));
  if (Math.min(names.size, physicalNames.size) < root.fields.length)
    throw damaged(`The schema of ${table} has two columns of one name.`);
  if (![...partitions].every((name) => names.has(name)))
    throw damaged(`The schema of ${table} lacks one of its partition columns.`);
  // Here and wherever each column is copied: Node 20 is slow to add to an object that starts with a spread.
  const columns = root.fields.map((field) => ({
    name: field.name,
    type: field.type,
    metadata: field.metadata,
    nullable: field.nullable !== false,
    physicalName: physicalName(field, mapped),
    storedType: storedType(field.type, mapped),
    partition: partitions.has(field.name.toLowerCase()),
  }));
  return { mapping, fields: root.fields, columns };
}

/** The same table with only some of its columns, and never with none. */
export function narrowed(schema: Schema, names: readonly string[]): Schema {
  const columns = [...new Set(names)].map((name) => columnNamed(schema, name));
  return { ...schema, columns: columns.length > 0 ? columns : schema.columns.slice(0, 1) };
}

export function columnNamed(schema: Schema, name: string): Column {
  const column = schema.columns.find((candidate) => candidate.name === name);
  if (!column) throw new Error(`The table has no column ${identifier(name)}.`);
  return column;
}
