import type { UserCall } from "../user-code.ts";
import type { Expression, Name, Node, TypeName } from "./expression.ts";
import type { Query } from "./query.ts";
import type { ClusterClause } from "./statement.ts";

export interface ColumnDefinition {
  readonly name: Name;
  readonly type: TypeName;
}

export interface Option {
  readonly name: Name;
  readonly value: Expression;
}

/** `Extractors.Csv(skipFirstNRows: 1)` */
export interface FormatCall extends Node {
  readonly name: string;
  readonly options: readonly Option[];
}

export interface Extract extends Node {
  readonly kind: "extract";
  readonly columns: readonly ColumnDefinition[];
  readonly paths: readonly Expression[];
  readonly sparse: boolean;
  readonly using: FormatCall | UserCall;
}

export interface Output extends Node {
  readonly kind: "output";
  readonly query: Query;
  readonly path: Expression;
  readonly using: FormatCall | UserCall | StreamClauses;
}

/** What follows the path of an `OUTPUT ... TO SSTREAM`. */
export interface StreamClauses extends ClusterClause {
  readonly reference: Expression | undefined;
  readonly expiry: Expression | undefined;
}
