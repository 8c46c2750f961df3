// SCOPE's operators on what stands to their left in FROM, and its samples.
import type { UserApply } from "../user-code.ts";
import type { Expression, Name, Node, TypeName } from "./expression.ts";
import type { FromItem, QueryBody, Values } from "./query.ts";

interface AfterRowset extends Node {
  readonly left: FromItem;
  readonly alias: Name;
}

/** `CROSS APPLY EXPLODE(tags) AS t(tag)`. Without `columns`, the alias names the one column too. */
export interface Explode extends AfterRowset {
  readonly kind: "explode";
  readonly outer: boolean;
  readonly source: Expression | Values;
  readonly columns: readonly { readonly name: Name; readonly type: TypeName | undefined }[];
}

export interface Pivot extends AfterRowset {
  readonly kind: "pivot";
  readonly aggregate: Expression;
  readonly by: Expression;
  readonly cells: readonly { readonly value: Expression; readonly name: Name }[];
}

export interface Unpivot extends AfterRowset {
  readonly kind: "unpivot";
  readonly includesNulls: boolean;
  readonly value: Name;
  readonly by: Name;
  readonly cells: readonly Expression[];
}

export type Reshaping = Explode | Pivot | Unpivot | UserApply;

export interface Sample extends Node {
  readonly kind: "sample";
  readonly source: QueryBody;
  readonly method: "UNIFORM" | "UNIVERSE" | "DISTINCT";
  readonly keys: readonly Name[];
  readonly share: Expression;
  /** For DISTINCT: how many rows of each key are certain. */
  readonly least: Expression | undefined;
  readonly weight: Name | undefined;
}
