import type { UserCall } from "../user-code.ts";
import type { RowType } from "./catalog.ts";
import type { Expression, Name, Node, TypeName } from "./expression.ts";
import type { Query } from "./query.ts";
import type { ClusterClause } from "./statement.ts";

export interface ColumnDefinition {
  readonly name: Name;
  readonly type: TypeName;
}

export type FileProperty = "URI" | "LENGTH" | "CREATED" | "MODIFIED";

export type ExtractColumn =
  ColumnDefinition | { readonly name: Name; readonly property: FileProperty } | { readonly rowType: RowType };

export interface Option {
  readonly name: Name | undefined;
  readonly value: Expression;
}

/** `Extractors.Csv(skipFirstNRows: 1)` */
export interface FormatCall extends Node {
  /** Unset where USING is left out. */
  readonly name: string | undefined;
  readonly options: readonly Option[];
}

export interface StreamRange {
  readonly name: Name;
  readonly from: Expression;
  readonly to: Expression;
  readonly step: Expression | undefined;
  /** Whether the statement also uses the name as a column's. */
  readonly isColumn: boolean;
}

export interface StreamSet extends Node {
  readonly folder: Expression;
  readonly pattern: Expression;
  readonly ranges: readonly StreamRange[];
  readonly sparse: boolean;
}

export interface Extract extends Node {
  readonly kind: "extract";
  /** Whether the files say what columns they hold, so that `columns` has only virtual ones. */
  readonly open: boolean;
  readonly columns: readonly ExtractColumn[];
  readonly paths: readonly (Expression | StreamSet)[];
  readonly sparse: boolean;
  readonly using: FormatCall | UserCall;
}

export interface Output extends Node {
  readonly kind: "output";
  readonly query: Query;
  readonly path: Expression;
  readonly expiration: Expression | undefined;
  readonly using: FormatCall | UserCall | StreamClauses;
}

/** What follows the path of an `OUTPUT ... TO SSTREAM`. */
export interface StreamClauses extends ClusterClause {
  readonly reference: Expression | undefined;
  readonly expiry: Expression | undefined;
}
