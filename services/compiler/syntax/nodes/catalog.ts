// The statements that define what the catalog holds.

import type { ObjectKind } from "#lib/catalog/object.ts";
import type { distributionKinds } from "#lib/catalog/table.ts";
import type { Expression, Name, Node, TypeName } from "./expression.ts";
import type { Query } from "./query.ts";
import type { ClusterClause, ScopeStatement } from "./statement.ts";

/** `text` is all of `database.schema.object`. Without `parts`, it has only one. */
export interface ObjectName extends Name {
  readonly parts?: readonly Name[];
  /** ONLY, which leaves out the rows of a table's partitions. */
  readonly only?: boolean;
}

export interface TypedColumn {
  readonly name: Name;
  readonly type: TypeName;
}

/** `keys` are those of the distribution, and `sortedBy` those of the index. */
export interface IndexClause extends ClusterClause {
  readonly name: Name;
  readonly distribution: (typeof distributionKinds)[number];
}

export interface TableLayout {
  readonly index?: IndexClause | undefined;
  readonly partitionedBy?: readonly Name[] | undefined;
}

export interface PartitionValues extends Node {
  readonly values: readonly Expression[];
}

export type Alteration =
  | { readonly action: "add columns"; readonly columns: readonly TypedColumn[] }
  | { readonly action: "drop columns"; readonly columns: readonly Name[] }
  | {
      readonly action: "add partitions" | "drop partitions";
      readonly partitions: readonly PartitionValues[];
      readonly lenient: boolean;
    }
  | { readonly action: "truncate" | "rebuild"; readonly partitions: readonly PartitionValues[] }
  | { readonly action: "rename"; readonly to: ObjectName; readonly ifExists: boolean; readonly ifNotExists: boolean }
  | { readonly action: "index"; readonly layout: TableLayout }
  | {
      readonly action: "create statistics" | "update statistics" | "drop statistics";
      readonly name: Name;
      readonly columns: readonly Name[];
      readonly lenient: boolean;
    };

/** Also TRUNCATE, RENAME, CREATE INDEX and the statements on statistics. `lenient` stands for IF [NOT] EXISTS. */
export type AlterTable = Node & { readonly kind: "alter-table"; readonly table: ObjectName } & Alteration;

/** `TABLE (...)`, or the name of a table type. */
export type RowType = readonly TypedColumn[] | ObjectName;

/** A bare name may be either kind of type, and then both are set. */
export interface Parameter {
  readonly name: Name;
  readonly type: TypeName | undefined;
  readonly rowType: RowType | undefined;
  readonly fallback: Expression | undefined;
}

export interface Routine {
  readonly sort: "function" | "procedure" | "package";
  readonly parameters: readonly Parameter[];
  readonly results: readonly { readonly name: Name; readonly rowType: RowType | undefined }[];
  readonly body: readonly ScopeStatement[];
}

export type Definition =
  | Routine
  | { readonly sort: "view"; readonly query: Query }
  | { readonly sort: "type"; readonly columns: readonly TypedColumn[] };

export interface CreateObject extends Node {
  readonly kind: "create";
  readonly name: ObjectName;
  readonly ifPresent: "fail" | "keep" | "replace";
  readonly definition:
    | Definition
    | { readonly sort: "database" }
    | { readonly sort: "schema" }
    | { readonly sort: "module"; readonly path: string; readonly text?: string };
}

/** `DECLARE FUNCTION @f` and its like, which last for one script. */
export interface DeclareObject extends Node {
  readonly kind: "declare-object";
  readonly name: Name;
  readonly definition: Definition;
}

export interface DropObject extends Node {
  readonly kind: "drop";
  readonly sort: ObjectKind;
  readonly name: ObjectName;
  readonly ifExists: boolean;
}

/** DEFAULT has no value. */
export interface Argument extends Node {
  readonly name: Name | undefined;
  readonly value: Expression | undefined;
}

export interface RoutineCall extends Node {
  readonly name: ObjectName;
  readonly args: readonly Argument[];
}

/** A table function's call, or classic SCOPE's `VIEW "path"` and `IMPORT "path"`. */
export type RowsetCall = { readonly kind: "rowset-call" } & (
  | RoutineCall
  | (Node & { readonly path: Expression; readonly args: readonly Argument[] })
);
