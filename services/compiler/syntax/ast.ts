// One syntax tree for both dialects. Where they mean different things by a node, the binder's library decides.
import type { Span } from "#lib/errors/source.ts";

export interface Node {
  readonly span: Span;
}

export interface Name extends Node {
  readonly text: string;
  /** False for SQL's unquoted names, whose text is in lower case and which also match a file's `OrderId`. */
  readonly exact: boolean;
}

export interface TypeName extends Node {
  readonly name: string;
  readonly modifiers: readonly number[];
  /** Of `SQL.ARRAY<T>` and `SQL.MAP<K,V>`. `T[]` is named `[]` and has one. */
  readonly arguments: readonly TypeName[];
  /** SQL's types always are; C#'s where written `T?`. */
  readonly nullable: boolean;
}

export interface OrderItem {
  readonly expr: Expression;
  readonly descending: boolean;
  readonly nulls: "first" | "last" | undefined;
}

export type FrameBound =
  | { readonly kind: "unbounded preceding" | "current row" | "unbounded following" }
  | { readonly kind: "preceding" | "following"; readonly offset: Expression };

export interface Frame extends Node {
  readonly unit: "rows" | "range" | "groups";
  readonly start: FrameBound;
  readonly end: FrameBound;
}

export interface WindowSpec extends Node {
  /** A window of the WINDOW clause that this one extends. */
  readonly base: Name | undefined;
  readonly partitionBy: readonly Expression[];
  readonly orderBy: readonly OrderItem[];
  readonly frame: Frame | undefined;
}

export interface CallExpression extends Node {
  readonly kind: "call";
  readonly name: Name;
  readonly args: readonly Expression[];
  readonly distinct?: boolean;
  readonly orderBy?: readonly OrderItem[];
  readonly filter?: Expression | undefined;
  readonly over?: WindowSpec | undefined;
}

/** `t.column`, `text.Length` or `Math.Abs(x)`: the binder tells them apart. */
export interface MemberExpression extends Node {
  readonly kind: "member";
  readonly receiver: Expression;
  readonly name: Name;
  readonly args: readonly Expression[] | undefined;
}

export interface CaseExpression extends Node {
  readonly kind: "case";
  readonly operand: Expression | undefined;
  readonly arms: readonly { readonly when: Expression; readonly result: Expression }[];
  readonly otherwise: Expression | undefined;
}

/** `left op ANY (query)` or ALL. IN is `= ANY`. */
export interface QuantifiedExpression extends Node {
  readonly kind: "quantified";
  readonly left: Expression;
  readonly symbol: string;
  readonly all: boolean;
  readonly query: Query;
}

export type Expression =
  | CallExpression
  | MemberExpression
  | CaseExpression
  | QuantifiedExpression
  | (Node &
      (
        | { readonly kind: "number" | "string" | "char"; readonly text: string }
        | { readonly kind: "boolean"; readonly value: boolean }
        | { readonly kind: "null" }
        | { readonly kind: "name"; readonly name: Name }
        /** SCOPE's `@day` with its sign, or SQL's `:day` without. */
        | { readonly kind: "variable"; readonly name: string }
        /** AND and OR take any number of operands. */
        | { readonly kind: "operator"; readonly symbol: string; readonly operands: readonly Expression[] }
        | { readonly kind: "is-null"; readonly operand: Expression }
        | { readonly kind: "cast"; readonly operand: Expression; readonly type: TypeName }
        | { readonly kind: "array"; readonly element: TypeName | undefined; readonly items: readonly Expression[] }
        | { readonly kind: "row"; readonly items: readonly Expression[] }
        | { readonly kind: "subquery" | "exists"; readonly query: Query }
      ));

export type SelectItem =
  | (Node & { readonly kind: "star"; readonly qualifier: Name | undefined })
  | (Node & { readonly kind: "item"; readonly expr: Expression; readonly alias: Name | undefined });

export interface Select extends Node {
  readonly kind: "select";
  readonly distinct: boolean;
  readonly distinctOn: readonly Expression[];
  readonly items: readonly SelectItem[];
  readonly from: FromItem | undefined;
  readonly where: Expression | undefined;
  readonly groupBy: readonly Expression[];
  readonly having: Expression | undefined;
  readonly windows: readonly { readonly name: Name; readonly spec: WindowSpec }[];
}

export interface SetOperation extends Node {
  readonly kind: "set-operation";
  readonly operator: "union" | "intersect" | "except";
  readonly all: boolean;
  /** Two, or more for a chain of like unions. */
  readonly operands: readonly QueryBody[];
}

export interface Values extends Node {
  readonly kind: "values";
  readonly rows: readonly (Node & { readonly items: readonly Expression[] })[];
}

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
  readonly using: FormatCall;
}

export interface CommonTable {
  readonly name: Name;
  readonly columns: readonly Name[];
  readonly query: Query;
}

export interface Query extends Node {
  readonly kind: "query";
  readonly commonTables: readonly CommonTable[];
  readonly body: QueryBody;
  readonly orderBy: readonly OrderItem[];
  readonly limit: Expression | undefined;
  readonly offset: Expression | undefined;
}

/** A common table, a rowset variable (with its `@`) or a table of the catalog. */
export interface TableReference extends Node {
  readonly kind: "table";
  readonly name: Name;
}

export interface FileReference extends Node {
  readonly kind: "file";
  readonly location: string;
}

/** SCOPE's `SSTREAM "path"`. */
export interface StreamReference extends Node {
  readonly kind: "stream";
  readonly path: Expression;
}

export type QueryBody =
  Select | SetOperation | Values | Extract | Query | TableReference | FileReference | StreamReference;

export type JoinType = "inner" | "left" | "right" | "full" | "left semi" | "right semi" | "left anti" | "right anti";

export interface JoinItem extends Node {
  readonly kind: "join";
  readonly type: JoinType;
  readonly left: FromItem;
  readonly right: FromItem;
  readonly on: Expression | undefined;
  readonly using: readonly Name[] | "natural" | undefined;
}

export interface SourceItem extends Node {
  readonly kind: "source";
  readonly source: QueryBody | JoinItem;
  readonly lateral: boolean;
  readonly alias: Name | undefined;
  readonly columnAliases: readonly Name[];
}

export type FromItem = JoinItem | SourceItem;

/** `CLUSTERED BY ... SORTED BY ... INTO ...`. Without keys, the rows are only sorted. */
export interface ClusterClause extends Node {
  readonly method: "hash" | "range" | undefined;
  readonly keys: readonly Name[];
  readonly sortedBy: readonly { readonly name: Name; readonly descending: boolean }[];
  readonly into: Expression | undefined;
}

export interface CreateTable extends Node {
  readonly kind: "create-table";
  readonly name: Name;
  readonly external: boolean;
  readonly ifNotExists: boolean;
  /** In CREATE TABLE AS, a column may have no type. */
  readonly columns: readonly { readonly name: Name; readonly type: TypeName | undefined }[];
  readonly using: Name | undefined;
  readonly options: readonly { readonly name: Name; readonly value: string }[];
  readonly location: FileReference | undefined;
  readonly clustered: ClusterClause | undefined;
  readonly query: Query | undefined;
}

export interface Insert extends Node {
  readonly kind: "insert";
  readonly table: Name;
  readonly overwrite: boolean;
  readonly columns: readonly Name[];
  readonly query: Query;
}

export interface DropTable extends Node {
  readonly kind: "drop-table";
  readonly names: readonly Name[];
  readonly ifExists: boolean;
}

export type SqlStatement = Query | CreateTable | Insert | DropTable;

export interface Declare extends Node {
  readonly kind: "declare";
  readonly name: Name;
  readonly external: boolean;
  readonly type: TypeName | undefined;
  readonly value: Expression;
}

export interface Assignment extends Node {
  readonly kind: "assignment";
  readonly name: Name;
  readonly query: Query;
}

export interface Output extends Node {
  readonly kind: "output";
  readonly query: Query;
  readonly path: Expression;
  readonly using: FormatCall | StreamClauses;
}

/** What follows the path of an `OUTPUT ... TO SSTREAM`. */
export interface StreamClauses extends ClusterClause {
  readonly reference: Expression | undefined;
  readonly expiry: Expression | undefined;
}

export type ScopeStatement = Declare | Assignment | Output;

/** Calls `visit` on every node under `root`, parents first. */
export function walkSyntax(root: unknown, visit: (node: QueryBody | Expression) => void): void {
  if (typeof root !== "object" || root === null) return;
  if ("kind" in root) visit(root as QueryBody | Expression);
  for (const [key, child] of Object.entries(root)) if (key !== "span") walkSyntax(child, visit);
}
