// The expressions that only SCOPE has, and the statements of a lambda's block.
import type { Expression, Name, Node, TypeName } from "./expression.ts";

export interface LambdaParameter {
  /** Several names are the fields of one record, as which a LINQ query carries its variables. */
  readonly names: readonly Name[];
  readonly type?: TypeName | undefined;
}

export interface Lambda extends Node {
  readonly kind: "lambda";
  readonly parameters: readonly LambdaParameter[];
  readonly body: readonly BlockStatement[];
}

export interface BlockBranch extends Node {
  readonly kind: "branch";
  readonly condition: Expression;
  readonly whenTrue: readonly BlockStatement[];
  readonly whenFalse: readonly BlockStatement[];
}

export type BlockStatement =
  | BlockBranch
  | (Node &
      (
        | {
            readonly kind: "local";
            readonly name: Name;
            readonly type: TypeName | undefined;
            readonly value: Expression | undefined;
          }
        | { readonly kind: "set-local"; readonly name: Name; readonly value: Expression }
        /** The value of `throw` is its message. */
        | { readonly kind: "return" | "throw" | "evaluate"; readonly value: Expression }
      ));

/** `new T(args) { items }` of a collection or another generic type. An item in braces is a `row`. */
export interface Creation extends Node {
  readonly kind: "creation";
  readonly type: TypeName;
  readonly args: readonly Expression[];
  readonly items: readonly Expression[] | undefined;
}

/** `out n`, or with a type or `var`, which declares it. */
export interface OutArgument extends Node {
  readonly kind: "out";
  readonly name: Name;
  readonly declares: boolean;
}

export type CSharpExpression =
  | Lambda
  | Creation
  | OutArgument
  | (Node &
      (
        | { readonly kind: "named-argument"; readonly name: Name; readonly value: Expression }
        | { readonly kind: "invocation"; readonly callee: Expression; readonly args: readonly Expression[] }
        | { readonly kind: "object"; readonly fields: readonly { readonly name: Name; readonly value: Expression }[] }
        /** `a?.b.c`. In `access`, `name` stands for the receiver. */
        | {
            readonly kind: "null-conditional";
            readonly receiver: Expression;
            readonly name: Name;
            readonly access: Expression;
          }
        | { readonly kind: "default" | "typeof"; readonly type: TypeName }
        | { readonly kind: "is" | "as"; readonly operand: Expression; readonly type: TypeName }
        | { readonly kind: "checked" | "unchecked"; readonly operand: Expression }
        /** SQL's `=` or `<>`. It is an error only when bound, since a branch of IF that is not taken may hold one. */
        | { readonly kind: "sql-comparison"; readonly symbol: string; readonly at: Node["span"] }
      ));
