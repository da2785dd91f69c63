import type { Procedure } from './config/model.ts';
import type { Diagnostic } from './diagnostics.ts';
import type { Ledger, TableName } from './generated/ledger.ts';
import type { ColumnType } from './schema/column-type.ts';
import type { Workbench } from './staging/workbench.ts';

export type { Ledger, TableName };

/**
 * A database or a lakehouse. It knows nothing of modes, cursors or system columns: the core reads the rows it needs,
 * works out exactly what changes, and hands over plain inserts, updates and deletes. Rows cross this interface as
 * DuckDB relations, typed by `engineType`.
 */
export interface Destination {
  /** Which place this is, the same on every machine. Stored only as a digest. */
  readonly identity: string;
  /** Reads every ledger in the destination, and describes their tables and the wanted ones. Writes nothing. */
  inspect(wanted: readonly TableName[], options?: InspectOptions): Promise<Inspection>;
  /** What `commit` would do and what stands in its way. Writes nothing. */
  review(change: TableChange): Promise<Review>;
  /** Rows of the table that `inspect` saw, flagged ones included. Needs read rights only. */
  read(table: LiveTable, request: ReadRequest): Promise<Relation>;
  /** A relation of `digest` and `detail`: the ledger's tombstones whose digest is in `matching`, or all of them. */
  readTombstones(site: Site, matching?: Relation): Promise<Relation>;
  /**
   * Changes definition, rows, tombstones and ledger at once or not at all, and returns the site as it then is.
   * Throws a Conflict if the stored ledger is no longer `site.ledger`, or a write by others got in the way.
   */
  commit(commit: Commit): Promise<Site>;
  /** Drops the table, its view, its tombstones and its ledger. */
  drop(site: Site): Promise<void>;
  /** Runs a procedure and swaps the given ledgers in one transaction. Present where `abilities.procedures`. */
  call?(procedure: Procedure, ledgers: readonly { site: Site; ledger: Ledger }[]): Promise<void>;
  /** Compacts and vacuums. Returns a line about what was done. */
  maintain?(site: Site, options: { retentionHours?: number }): Promise<string>;
  /** Checks reach, login and rights for the given tables, and leaves nothing behind. */
  probe(wanted: readonly TableName[]): Promise<Probe[]>;
  /** Ends an apply: clears what dead runs left behind, and tells other services of new definitions. */
  finish(): Promise<Diagnostic[]>;
  close(): Promise<void>;
}

export interface InspectOptions {
  /** `wanted` reads those tables alone, to refresh them. `all` adds every table without a ledger, for `import`. */
  readonly scope?: 'wanted' | 'all';
}

export interface Inspection {
  readonly abilities: Abilities;
  /** A site for every ledger, and for every wanted name that has a table. */
  readonly sites: readonly Site[];
  /** Tables that could not be read. Each fails the exports that need it, and no others. */
  readonly unreadable: readonly { name: TableName; diagnostics: Diagnostic[] }[];
}

/** What stands under one name. A ledger without a table means that somebody dropped the table. */
export interface Site {
  /** The name that users query, which under a view is the view's. For a wanted table, as it was asked for. */
  readonly name: TableName;
  readonly ledger?: Ledger;
  readonly table?: LiveTable;
}

export interface Abilities {
  /** Fractional digits of a second that a timestamp holds. */
  readonly timestampPrecision: number;
  /** Whether text columns have a length. If not, `string(n)` and `json` are stored as `string`. */
  readonly boundedText: boolean;
  /** Whether `uuid` and `timestamptz` are types of their own. If not, they are stored as `string` and `timestamp`. */
  readonly richTypes: boolean;
  /** Whether `double` holds NaN and the infinities. */
  readonly nonFiniteDoubles: boolean;
  /** Whether kept rows live in `<table>_all` behind a view. */
  readonly views: boolean;
  readonly procedures: boolean;
  /** Characters that become `_` in the names of new columns. */
  readonly forbiddenInColumnNames: string;
  readonly maxColumnNameLength: number;
  readonly maxColumns: number;
  /** Bytes that a primary key and a unique index hold, text counted as UTF-16. Absent where keys are not indexed. */
  readonly keyBytes?: { readonly primary: number; readonly unique: number };
  /** Whether `'a'` and `'a '` are one value to an index. */
  readonly padsText: boolean;
  /** The destination's own name for a type, as `LiveColumn.nativeType` would give it. */
  typeName(type: ColumnType, options?: { flag?: boolean }): string;
}

export interface LiveColumn {
  readonly name: string;
  /** Such as `NVARCHAR(50)` or `long`. */
  readonly nativeType: string;
  /** The narrowest type that holds all its values. Absent for one that sinkform can neither read nor write. */
  readonly type?: ColumnType;
  readonly nullable: boolean;
  /** The destination fills it in an insert that leaves it out: a default, an identity or a computed column. */
  readonly automatic?: boolean;
  /** It takes no written value at all. */
  readonly computed?: boolean;
  /** Where it holds less than `type` does (SMALLINT, VARCHAR, DATETIME): a DuckDB condition on `$value` that fits. */
  readonly fits?: string;
  /** Its comparisons ignore case, accents or the like, so that an index on it merges distinct keys. */
  readonly looseCollation?: boolean;
}

/** Providers may return a subtype that carries their own details: the core hands the same object back. */
export interface LiveTable {
  readonly name: TableName;
  readonly columns: readonly LiveColumn[];
  readonly rowCount: number;
  /** The columns of each primary key and unique index. Absent where the destination has no such thing. */
  readonly uniqueKeys?: readonly (readonly string[])[];
  /** Present where the rows live in `<name>_all`. `actual` is absent if the view is gone. */
  readonly view?: { readonly intact: boolean; readonly expected: string; readonly actual?: string };
  /** Descriptions of others' writes to the rows since the ledger was committed, where the destination can tell. */
  readonly foreignWrites?: readonly string[];
}

/** DuckDB SQL that can follow FROM and take an alias: a table's name, a table function or a query in brackets. */
export type Relation = string;

export interface ReadRequest {
  /** Live names. The result has these columns, each typed by its `LiveColumn.type`. */
  readonly columns: readonly string[];
  /** Only rows that equal one of these distinct `rows` exactly, in `columns`. NULL matches NULL. */
  readonly matching?: { readonly columns: readonly string[]; readonly rows: Relation; readonly count: number };
  /** Any this many rows will do. A destination may return more. */
  readonly limit?: number;
}

export interface ColumnDefinition {
  readonly name: string;
  readonly type: ColumnType;
  readonly nullable: boolean;
  /** The live column that it continues, under the same name or another. Absent for a new one. */
  readonly from?: string;
  /** The live column changes to `type`: a widening, or any type if it holds only NULLs. Otherwise it stays as it is. */
  readonly retype?: boolean;
  /** For a new column: what the rows already in the table get, as canonical text. NULL if absent. */
  readonly fill?: string;
  /** Identifies rows or partitions, so that its text must compare exactly. */
  readonly exact?: boolean;
  /** An `int32` that is 0 or 1, which may be stored narrower. */
  readonly flag?: boolean;
}

export interface TableDefinition {
  readonly name: TableName;
  /** Live columns that appear neither here nor in `dropColumns` are other people's, and keep their values. */
  readonly columns: readonly ColumnDefinition[];
  readonly dropColumns: readonly string[];
  /** The columns that identify a row. None for a keyless table. */
  readonly identity: readonly string[];
  /** Enforced where the destination can. `where` names a `bool` column: only rows where it is true are unique. */
  readonly index?: {
    readonly kind: 'primary' | 'unique';
    readonly columns: readonly string[];
    readonly where?: string;
  };
  /** Keep the rows in `<name>_all`, behind a view of those whose `flag` column is 0. Needs `abilities.views`. */
  readonly view?: {
    readonly flag: string;
    /** A commit of rows alone leaves a view that somebody edited as it is. */
    readonly editsStay?: boolean;
  };
}

/**
 * What a commit's writes start from. `keep`: the table as it stands, altered in place. `rebuild`: a fresh copy of its
 * rows. `empty`: no rows, though other people's columns keep their values where an inserted row's identity matches.
 */
export type Base = 'keep' | 'rebuild' | 'empty';

export interface TableChange {
  /** If its name differs from the definition's, the table moves. */
  readonly site: Site;
  readonly definition: TableDefinition;
  readonly base: Base;
  /** The writes that may follow, by the new column names. `count` is an upper bound. */
  readonly writes: readonly WriteShape[];
  /** `put` and `remove` have `digest` (64 hex digits), and `put` has `detail` (text). `clear` goes first. */
  readonly tombstones?: { readonly clear?: boolean; readonly put?: Relation; readonly remove?: Relation };
  /** For a destination that logs deletions: a relation of `id`, `version` (text) and `deleted_at` (TIMESTAMPTZ). */
  readonly deletions?: { readonly entity: string; readonly rows: Relation; readonly tablePrefix?: string };
  /** The incoming rows, under the definition's column names, for checks of the destination's own. */
  readonly incoming?: { readonly rows: Relation; readonly columns: readonly string[] };
}

export interface Review {
  /** For each retyped or renamed or dropped column, by its live name: what that costs here. */
  readonly costs: Readonly<Record<string, 'metadata' | 'rewrite' | 'rebuild'>>;
  /** The statements that `commit` will run, taking any cost of `rebuild` into account. */
  readonly statements: readonly string[];
  /** How the work is done, where a reviewer should know. */
  readonly notes: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

export interface WriteShape {
  /** `update` sets the other `columns` of matching rows, and leaves the rest of each row as it is. */
  readonly op: 'insert' | 'update' | 'delete';
  readonly columns: readonly string[];
  /** The columns that pick rows, exactly, with NULL matching NULL. Empty for an insert. */
  readonly match: readonly string[];
  readonly count: number;
}

/** Updates and deletes see the rows from before the commit, and no two of them pick the same row. */
export interface Write extends WriteShape {
  /** Has at least `columns`, typed by the definition. Distinct in `match`. Never empty. */
  readonly rows: Relation;
  /** Local Parquet files that hold exactly these rows and columns, which a destination may store as they are. */
  readonly parquetFiles?: readonly string[];
}

export interface Commit extends Omit<TableChange, 'writes' | 'incoming'> {
  readonly writes: readonly Write[];
  /** Its `serial` is above the old one's, and its `commit_id` settles a commit whose reply was lost. */
  readonly ledger: Ledger;
  /** No commit will start from the site that this one returns, which may therefore leave its table out. */
  readonly last?: boolean;
  readonly onProgress?: (rowsWritten: number) => void;
  /** Checked up to the point of no return. */
  readonly signal?: AbortSignal;
}

export interface Probe {
  /** Such as `reach`, `TLS`, `login` or `write to schema crm`. */
  readonly check: string;
  readonly failure?: Diagnostic;
  readonly detail?: string;
}

/** What every provider is opened with. Opening does no I/O and loads no driver. */
export interface ProviderContext {
  /** The configuration's folder, where relative paths start. */
  readonly folder: string;
  readonly workbench: Workbench;
}
