import type { TableDefinition } from "#lib/catalog/table.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import type { ModuleReference, ResourceStatement } from "../user-code.ts";
import type {
  AlterTable,
  CreateObject,
  DeclareObject,
  DropObject,
  ObjectName,
  PartitionValues,
  RoutineCall,
  TableLayout,
} from "./catalog.ts";
import type { AssignedPlace, ChangedTable, OnConflict } from "./change.ts";
import type { Expression, Name, Node, TypeName } from "./expression.ts";
import type { Output } from "./files.ts";
import type { FileReference, Query } from "./query.ts";
import type {
  ConstraintDefinition,
  Division,
  FormatOption,
  LikeClause,
  PartitionBound,
  PartitionSpec,
  SqlColumn,
  TableChange,
} from "./sql-statement.ts";

/** `CLUSTERED BY ... SORTED BY ... INTO ...`. Without keys, the rows are only sorted. */
export interface ClusterClause extends Node {
  readonly method: "hash" | "range" | undefined;
  readonly keys: readonly Name[];
  readonly sortedBy: readonly { readonly name: Name; readonly descending: boolean }[];
  readonly into: Expression | undefined;
}

export interface CreateTable extends Node, TableLayout {
  readonly kind: "create-table";
  readonly name: ObjectName;
  readonly external: boolean;
  readonly ifNotExists: boolean;
  readonly temporary?: boolean;
  readonly replaces?: boolean;
  readonly columns: readonly SqlColumn[];
  /** Written with `()`, so that it has no columns. */
  readonly isBare?: boolean;
  /** SQL's. One with a type is a further column, and one without names a column. */
  readonly partitionColumns?: readonly SqlColumn[] | undefined;
  readonly constraints?: readonly ConstraintDefinition[];
  readonly division?: Division | undefined;
  readonly partitionOf?:
    | { readonly parent: ObjectName; readonly bound: PartitionBound; readonly changes: readonly TableChange[] }
    | undefined;
  readonly likes?: readonly LikeClause[];
  readonly comment?: string | undefined;
  /** What the files told when it was first made. With it, they are not looked at. */
  readonly inferred?: Readonly<Record<string, unknown>> | undefined;
  /** What U-SQL's descriptions say of a layout that SQL gives. */
  readonly declaredIndex?: TableDefinition["index"];
  /** WITH NO DATA. */
  readonly empty?: boolean;
  readonly using: Name | undefined;
  readonly options: readonly FormatOption[];
  readonly location: FileReference | undefined;
  readonly clustered: ClusterClause | undefined;
  readonly query: Query | undefined;
}

export interface Insert extends Node, ChangedTable {
  readonly kind: "insert";
  /** OVERRIDING SYSTEM VALUE or OVERRIDING USER VALUE. */
  readonly overriding?: "system" | "user" | undefined;
  /** Set where some of `columns` are only parts of a column. */
  readonly places?: readonly AssignedPlace[] | undefined;
  /** UPSERT: each row replaces the one that has its primary key. */
  readonly replaces?: boolean;
  readonly onConflict?: OnConflict | undefined;
  readonly overwrite: boolean;
  readonly columns: readonly Name[];
  readonly partition?: PartitionValues | undefined;
  readonly spec?: PartitionSpec | undefined;
  /** Where the items of VALUES begin that were written as DEFAULT. */
  readonly defaults?: ReadonlySet<number>;
  /** ON INTEGRITY VIOLATION: what becomes of rows that fit no partition. */
  readonly strays?: PartitionValues | "ignore" | undefined;
  readonly query: Query;
}

export interface DropTable extends Node {
  readonly kind: "drop-table";
  readonly names: readonly ObjectName[];
  readonly ifExists: boolean;
  readonly cascade?: boolean;
  readonly purge?: boolean;
}

export interface Declare extends Node {
  readonly kind: "declare";
  readonly name: Name;
  readonly external: boolean;
  readonly type: TypeName | undefined;
  readonly value: Expression;
}

export interface Assignment extends Node {
  readonly kind: "assignment";
  /** Classic SCOPE may leave the result to the next statement. */
  readonly name: Name | undefined;
  readonly query: Query;
}

/** What is an error only where it is reached. */
export interface Refused extends Node {
  readonly kind: "refused";
  readonly error: OrreryError;
}

/** ELSE has no condition. */
export interface Branch {
  readonly condition: Expression | Refused | undefined;
  readonly body: readonly ScopeStatement[];
}

export interface Use extends Node {
  readonly kind: "use";
  readonly isSchema: boolean;
  readonly name: ObjectName;
}

export interface Setting extends Node {
  readonly kind: "setting";
  readonly name: Name;
  readonly value: Expression;
}

export interface ImportPackage extends RoutineCall {
  readonly kind: "import";
  readonly alias: Name | undefined;
}

export type ScopeStatement =
  | Declare
  | Assignment
  | Output
  | ModuleReference
  | ResourceStatement
  | Refused
  | Use
  | Setting
  | ImportPackage
  | CreateTable
  | DropTable
  | AlterTable
  | Insert
  | CreateObject
  | DeclareObject
  | DropObject
  | (Omit<Declare, "kind"> & { readonly kind: "reassign" })
  | (RoutineCall & { readonly kind: "procedure-call" })
  | (Node &
      (
        | { readonly kind: "if"; readonly branches: readonly Branch[] }
        | { readonly kind: "results"; readonly names: readonly Name[]; readonly call: RoutineCall }
        | { readonly kind: "return" }
        | { readonly kind: "raise"; readonly fatal: boolean; readonly message: Expression }
        /** Without an alias it opens a namespace, and all that we have are open. */
        | { readonly kind: "using"; readonly alias: Name | undefined; readonly type: TypeName }
        | { readonly kind: "export"; readonly exported: Declare | ModuleReference }
        | { readonly kind: "export-rowset"; readonly name: Name }
      ));
