import type { Span } from "#lib/errors/source.ts";
import type { CSharpExpression } from "./csharp.ts";
import type { Query } from "./query.ts";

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
  /** In SQL, the parts of the name, in case it is one of the user's. */
  readonly parts?: readonly Name[];
  readonly modifiers: readonly number[];
  /** Of `SQL.ARRAY<T>` and `SQL.MAP<K,V>`. `T[]` is named `[]` and has one. */
  readonly arguments: readonly TypeName[];
  /** Of a record, whose `arguments` are their types. */
  readonly fieldNames?: readonly string[];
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
  readonly exclude?: "current row" | "group" | "ties" | undefined;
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
  readonly typeArguments?: readonly TypeName[] | undefined;
  readonly distinct?: boolean;
  /** The last argument is an array of arguments. */
  readonly variadic?: boolean;
  /** The keys of `WITHIN GROUP (ORDER BY ...)`. */
  readonly within?: readonly OrderItem[] | undefined;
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
  readonly typeArguments?: readonly TypeName[] | undefined;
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
  | CSharpExpression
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
        /** A row IS NULL if all its fields are, and IS NOT NULL unless any is. */
        | { readonly kind: "is-null"; readonly operand: Expression; readonly ofAnyField?: boolean }
        | { readonly kind: "cast"; readonly operand: Expression; readonly type: TypeName }
        | { readonly kind: "array"; readonly element: TypeName | undefined; readonly items: readonly Expression[] }
        | { readonly kind: "row"; readonly items: readonly Expression[] }
        | { readonly kind: "subquery" | "exists" | "array-subquery"; readonly query: Query }
      ));
