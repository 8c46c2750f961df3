import type { UserQuery } from "../user-code.ts";
import type { ObjectName, RowsetCall } from "./catalog.ts";
import type { Expression, Name, Node, OrderItem, TypeName, WindowSpec } from "./expression.ts";
import type { Extract, StreamSet } from "./files.ts";
import type { Reshaping, Sample } from "./reshaping.ts";

export type SelectItem =
  | (Node & { readonly kind: "star"; readonly qualifier: Name | undefined })
  | (Node & { readonly kind: "item"; readonly expr: Expression; readonly alias: Name | undefined });

export interface Select extends Node {
  readonly kind: "select";
  readonly distinct: boolean;
  /** In classic SCOPE, HAVING sees the aliases and GROUP BY may be implied. */
  readonly classic?: boolean;
  readonly distinctOn: readonly Expression[];
  readonly items: readonly SelectItem[];
  readonly from: FromItem | undefined;
  readonly where: Expression | undefined;
  readonly groupBy: readonly Expression[];
  /** Set unless the one set of keys is `groupBy`. Each lists positions in that. */
  readonly groupingSets?: { readonly sets: readonly (readonly number[])[]; readonly distinct: boolean } | undefined;
  readonly having: Expression | undefined;
  readonly windows: readonly { readonly name: Name; readonly spec: WindowSpec }[];
}

export interface SetOperation extends Node {
  readonly kind: "set-operation";
  readonly operator: "union" | "intersect" | "except";
  readonly all: boolean;
  /** Two, or more for a chain of like unions. */
  readonly operands: readonly QueryBody[];
  /** `open` is set where ON's list ends in `*`. */
  readonly byName?:
    | (Node & {
        readonly outer: boolean;
        readonly on: { readonly names: readonly Name[]; readonly open: boolean } | undefined;
      })
    | undefined;
}

export interface Values extends Node {
  readonly kind: "values";
  readonly rows: readonly (Node & { readonly items: readonly Expression[] })[];
}

export interface CommonTable {
  readonly name: Name;
  readonly columns: readonly Name[];
  readonly query: Query;
  readonly search?: { readonly depthFirst: boolean; readonly keys: readonly Name[]; readonly column: Name } | undefined;
  readonly cycle?: Cycle | undefined;
}

export interface Cycle {
  readonly keys: readonly Name[];
  readonly mark: Name;
  /** The mark of a row that closes a cycle, and of any other. */
  readonly values: readonly Expression[] | undefined;
  readonly path: Name;
}

export interface Query extends Node {
  readonly kind: "query";
  readonly commonTables: readonly CommonTable[];
  readonly recursive?: boolean;
  readonly body: QueryBody;
  readonly orderBy: readonly OrderItem[];
  readonly limit: Expression | undefined;
  readonly offset: Expression | undefined;
  readonly ties?: boolean | undefined;
}

/** A common table, a rowset variable (with its `@`) or a table of the catalog. */
export interface TableReference extends Node {
  readonly kind: "table";
  readonly name: ObjectName;
}

export interface FileReference extends Node {
  readonly kind: "file";
  readonly location: string;
}

/** SCOPE's `SSTREAM "path"`. */
export interface StreamReference extends Node {
  readonly kind: "stream";
  readonly path: Expression | StreamSet;
}

export type QueryBody =
  | Select
  | SetOperation
  | Values
  | Extract
  | Query
  | TableReference
  | RowsetCall
  | FileReference
  | StreamReference
  | UserQuery
  | Sample;

export type JoinType = "inner" | "left" | "right" | "full" | "left semi" | "right semi" | "left anti" | "right anti";

export interface JoinItem extends Node {
  readonly kind: "join";
  readonly type: JoinType;
  readonly left: FromItem;
  readonly right: FromItem;
  readonly on: Expression | undefined;
  readonly using: readonly Name[] | "natural" | undefined;
  /** Names the columns of USING. */
  readonly usingAlias?: Name | undefined;
}

/** `f(x)`, or the several of `ROWS FROM (...)`. */
export interface FunctionSource extends Node {
  readonly kind: "function-source";
  readonly calls: readonly {
    readonly expr: Expression;
    readonly definitions: readonly { readonly name: Name; readonly type: TypeName }[];
  }[];
  readonly ordinality: boolean;
}

export interface TableSample extends Node {
  readonly percent: Expression;
  readonly seed: Expression | undefined;
}

export interface SourceItem extends Node {
  readonly kind: "source";
  readonly source: QueryBody | FunctionSource | Exclude<FromItem, SourceItem>;
  readonly lateral: boolean;
  readonly alias: Name | undefined;
  readonly columnAliases: readonly Name[];
  readonly sample?: TableSample | undefined;
}

export type FromItem = JoinItem | SourceItem | Reshaping;
