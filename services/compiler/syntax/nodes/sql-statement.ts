// The statements that only SQL has.

import type { Constraint, Enforcement, ForeignKey, TableColumn } from "#lib/catalog/table.ts";
import type { Span } from "#lib/errors/source.ts";
import type { SettingChanges } from "#lib/session/settings.ts";
import type { Control } from "#lib/session/transaction.ts";
import type { WireRequest } from "#lib/session/wire.ts";
import type { ModuleReference } from "../user-code.ts";
import type { CreateObject, DropObject, ObjectName } from "./catalog.ts";
import type { Changes } from "./change.ts";
import type { Expression, Name, Node, TypeName } from "./expression.ts";
import type { FileReference, Query } from "./query.ts";
import type { ObjectStatement, SequenceOptions } from "./sql-objects.ts";
import type { CreateTable, DropTable, Insert } from "./statement.ts";

export interface FormatOption {
  readonly name: Name;
  readonly value: string;
}

export interface SqlColumn {
  readonly name: Name;
  /** In CREATE TABLE AS, a column may have none. */
  readonly type: TypeName | undefined;
  /** Where its expression lies. The catalog keeps the text. */
  readonly default?: Span | undefined;
  readonly generated?: Span | undefined;
  readonly comment?: string | undefined;
  readonly counter?: TableColumn["counter"];
}

export interface ConstraintDefinition extends Node, Enforcement, Pick<Constraint, "nullsClash"> {
  readonly name: Name | undefined;
  readonly sort: "primary key" | "unique" | "check" | "foreign key";
  /** For a check, the column that it was written beside, if any. */
  readonly columns: readonly Name[];
  readonly check?: Span;
  /** Without `keys`, the primary key. */
  readonly references?: { readonly table: ObjectName; readonly keys: readonly Name[] } & Pick<
    ForeignKey,
    "onDelete" | "onUpdate" | "matchesFully"
  > & { readonly sets?: readonly Name[] | undefined };
}

export interface Division {
  readonly method: "RANGE" | "LIST";
  readonly keys: readonly Span[];
}

/** Undefined stands for DEFAULT. */
export type PartitionBound =
  { readonly values: readonly Span[] } | { readonly from: readonly Span[]; readonly to: readonly Span[] } | undefined;

export interface LikeClause {
  readonly table: ObjectName;
  /** Such as `DEFAULTS`. */
  readonly including: readonly string[];
  /** How many columns are written before it. */
  readonly position: number;
}

/** `(day = '2027-01-03', shop)`. A column without a value gets it from each row. */
export interface PartitionSpec extends Node {
  readonly items: readonly { readonly name: Name; readonly value: Expression | undefined }[];
}

/** `lenient` stands for IF [NOT] EXISTS. */
export type TableChange = Node &
  (
    | { readonly action: "add column"; readonly column: SqlColumn; readonly lenient: boolean }
    | { readonly action: "drop column"; readonly name: Name; readonly lenient: boolean; readonly cascade: boolean }
    | { readonly action: "rename column"; readonly name: Name; readonly to: Name }
    | { readonly action: "type"; readonly name: Name; readonly type: TypeName; readonly using: Expression | undefined }
    | { readonly action: "nullable"; readonly name: Name; readonly nullable: boolean }
    | { readonly action: "default"; readonly name: Name; readonly default: Span | undefined }
    | { readonly action: "comment"; readonly name: Name | undefined; readonly comment: string | undefined }
    | { readonly action: "add constraint"; readonly constraint: ConstraintDefinition }
    | { readonly action: "drop constraint"; readonly name: Name; readonly lenient: boolean; readonly cascade: boolean }
    | { readonly action: "rename constraint"; readonly name: Name; readonly to: Name }
    | { readonly action: "alter constraint"; readonly name: Name; readonly timing: Enforcement["timing"] }
    | { readonly action: "validate constraint"; readonly name: Name }
    | { readonly action: "add identity"; readonly name: Name; readonly counter: TableColumn["counter"] }
    | {
        readonly action: "alter identity";
        readonly name: Name;
        readonly always: boolean | undefined;
        readonly options: SequenceOptions;
      }
    | { readonly action: "drop identity"; readonly name: Name; readonly lenient: boolean }
    | { readonly action: "drop expression"; readonly name: Name; readonly lenient: boolean }
    /** It would change only how PostgreSQL stores or samples the column or, without a name, the table. */
    | { readonly action: "tune column"; readonly name: Name | undefined }
    | { readonly action: "attach"; readonly member: ObjectName; readonly bound: PartitionBound }
    | { readonly action: "detach"; readonly member: ObjectName }
    | { readonly action: "rename"; readonly to: ObjectName }
    | { readonly action: "schema"; readonly to: ObjectName }
    | { readonly action: "location"; readonly location: FileReference }
    | {
        readonly action: "add partition";
        readonly partition: PartitionSpec;
        readonly location: FileReference | undefined;
        readonly lenient: boolean;
      }
    | {
        readonly action: "drop partition";
        readonly partition: PartitionSpec;
        readonly lenient: boolean;
        readonly purge: boolean;
      }
    | {
        readonly action: "truncate";
        readonly partition: PartitionSpec | undefined;
        readonly restarts: boolean;
        readonly cascade: boolean;
      }
    | { readonly action: "repair" | "rebuild" | "analyze" }
    | { readonly action: "vacuum"; readonly isFull: boolean; readonly purges: boolean }
    | { readonly action: "change feed"; readonly isOn: boolean }
  );

/** ALTER TABLE, and the statements that do the same to several tables. No table at all means every one. */
export interface ChangeTables extends Node {
  readonly kind: "change-tables";
  readonly command: string;
  readonly tables: readonly ObjectName[];
  readonly ifExists: boolean;
  readonly changes: readonly TableChange[];
}

export interface CreateView extends Node, Pick<CreateObject, "name" | "ifPresent"> {
  readonly kind: "create-view";
  readonly command: string;
  readonly temporary: boolean;
  readonly recursive: boolean;
  readonly checkOption: "LOCAL" | "CASCADED" | undefined;
  readonly materialized?: { readonly isEmpty: boolean } | undefined;
  readonly columns: readonly Name[];
  /** What the query meant when the view was first made. With it, the query is only parsed. */
  readonly inferred?: unknown;
  readonly query: Span;
}

export interface DropObjects extends Node, Pick<DropObject, "sort" | "ifExists"> {
  readonly kind: "drop-objects";
  readonly names: readonly ObjectName[];
  readonly cascade: boolean;
}

export interface CreateIndex extends Node {
  readonly kind: "create-index";
  readonly name: Name | undefined;
  readonly table: ObjectName;
  readonly method: string;
  /** Columns, and where expressions lie. */
  readonly keys: readonly (Name | Span)[];
  readonly where: Span | undefined;
  readonly unique: boolean;
  readonly nullsClash: boolean;
  readonly ifNotExists: boolean;
}

export interface DropIndexes extends Node, Pick<DropObjects, "names" | "ifExists"> {
  readonly kind: "drop-index";
}

export interface Reindex extends Node {
  readonly kind: "reindex";
  readonly name: ObjectName;
  readonly isTable: boolean;
}

export interface FileFormat {
  readonly using: Name | undefined;
  readonly options: readonly FormatOption[];
  readonly location: FileReference;
}

/** COPY TO a file, or Tajo's INSERT INTO LOCATION. */
export interface Export extends Node, FileFormat {
  readonly kind: "export";
  readonly mode: "file" | "add" | "overwrite";
  readonly query: Query;
  /** Of `COPY table (columns)`. */
  readonly columns?: readonly Name[];
}

export interface Import extends Node, FileFormat {
  readonly kind: "import";
  readonly table: ObjectName;
  readonly columns: readonly Name[];
}

/** A cursor's statement, or a COPY with the client. */
export interface WireStatement extends Node {
  readonly kind: "wire";
  readonly command: string;
  readonly request: WireRequest;
  /** Whose rows the client gets. */
  readonly query?: Query;
  /** Where the client's rows go. */
  readonly table?: ObjectName;
  readonly columns?: readonly Name[];
}

export interface Restore extends Node {
  readonly kind: "restore";
  readonly table: ObjectName;
  readonly partition: PartitionSpec | undefined;
  readonly entry: string | undefined;
  readonly as: ObjectName | undefined;
}

export interface Purge extends Node {
  readonly kind: "purge";
  /** Unset for the whole trash. */
  readonly table: ObjectName | undefined;
}

/** SET, RESET, USE, BEGIN and their like. */
export interface SessionStatement extends Node {
  readonly kind: "session";
  readonly command: string;
  readonly changes: SettingChanges;
  readonly control?: Control;
  readonly dropsTemporary?: boolean;
}

export interface Prepare extends Node {
  readonly kind: "prepare";
  readonly name: Name;
  readonly types: readonly TypeName[];
  readonly statement: Query | Insert | Changes | Export;
}

export interface Execute extends Node {
  readonly kind: "execute";
  readonly command: "SELECT";
  readonly name: Name;
  readonly args: readonly Expression[];
}

export interface Deallocate extends Node {
  readonly kind: "deallocate";
  /** Unset for ALL. */
  readonly name: Name | undefined;
}

export type Show = Node & { readonly kind: "show" } & (
    | { readonly what: "setting"; readonly name: string }
    | { readonly what: "all" | "databases" | "trash" }
    | { readonly what: "schemas"; readonly database: ObjectName | undefined }
    | { readonly what: "functions"; readonly pattern: Expression | undefined }
    | { readonly what: "tables"; readonly schema: ObjectName | undefined }
    | { readonly what: "columns" | "partitions" | "indexes" | "definition"; readonly table: ObjectName }
  );

export interface Explain extends Node {
  readonly kind: "explain";
  readonly analyze: boolean;
  readonly verbose: boolean;
  readonly statement: Exclude<SqlStatement, Explain>;
}

export type SqlStatement =
  | Query
  | CreateTable
  | Insert
  | Changes
  | DropTable
  | ModuleReference
  | CreateObject
  | DropObject
  | ChangeTables
  | CreateView
  | ObjectStatement
  | DropObjects
  | CreateIndex
  | DropIndexes
  | Reindex
  | Export
  | Import
  | WireStatement
  | Restore
  | Purge
  | SessionStatement
  | Prepare
  | Execute
  | Deallocate
  | Show
  | Explain;
