// The statements that change single rows.
import type { ObjectName } from "./catalog.ts";
import type { Expression, Name, Node } from "./expression.ts";
import type { CommonTable, FileReference, FromItem, Query, SelectItem } from "./query.ts";
import type { Insert } from "./statement.ts";

/** Undefined stands for DEFAULT. */
export type AssignedValue = Expression | undefined;

/** A column, or the part of it that subscripts and field names lead to. */
export interface AssignedPlace {
  readonly name: Name;
  readonly steps: readonly ({ readonly index: Expression } | { readonly field: Name })[];
}

export type SetItem = Node & { readonly places: readonly AssignedPlace[] } & (
    | { readonly values: readonly AssignedValue[] }
    | { readonly query: Query }
  );

export interface ChangedTable {
  readonly table: ObjectName;
  readonly alias?: Name | undefined;
  readonly returning?: readonly SelectItem[] | undefined;
}

export interface UpdateOrDelete extends Node, ChangedTable {
  readonly kind: "update" | "delete";
  readonly assignments: readonly SetItem[];
  /** FROM or USING. */
  readonly from: FromItem | undefined;
  readonly where: Expression | undefined;
}

export interface StreamDelete extends Node {
  readonly kind: "stream-delete";
  readonly stream: FileReference;
  readonly alias: Name | undefined;
  readonly where: Expression | undefined;
}

export interface OnConflict extends Node {
  /** Without these or a constraint, any key. */
  readonly keys: readonly Expression[];
  /** It admits the partial indexes whose condition it includes. */
  readonly among: Expression | undefined;
  readonly constraint: Name | undefined;
  /** Unset for DO NOTHING. */
  readonly assignments: readonly SetItem[] | undefined;
  readonly where: Expression | undefined;
}

export type MergeAction =
  | { readonly action: "update"; readonly assignments: readonly SetItem[] }
  | { readonly action: "delete" | "nothing" }
  | {
      readonly action: "insert";
      readonly columns: readonly Name[];
      readonly overriding: Insert["overriding"];
      readonly values: readonly AssignedValue[];
    };

export type MergeClause = Node &
  MergeAction & { readonly matched: boolean; readonly condition: Expression | undefined };

export interface Merge extends Node, ChangedTable {
  readonly kind: "merge";
  readonly source: FromItem;
  readonly on: Expression;
  readonly clauses: readonly MergeClause[];
}

export interface ChangingTable extends Pick<CommonTable, "name" | "columns"> {
  readonly change: Changes;
}

/** A statement that changes rows in its body or its common tables, and is more than a plain INSERT. */
export interface Changes extends Node {
  readonly kind: "changes";
  readonly command: string;
  readonly commonTables: readonly (CommonTable | ChangingTable)[];
  readonly recursive?: boolean | undefined;
  readonly body: Query | Insert | UpdateOrDelete | StreamDelete | Merge;
}
