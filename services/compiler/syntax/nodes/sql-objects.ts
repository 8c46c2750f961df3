// The statements for SQL's sequences, functions and types.

import type { Routine } from "#lib/catalog/user-defined.ts";
import type { Span } from "#lib/errors/source.ts";
import type { CreateObject, ObjectName } from "./catalog.ts";
import type { Name, Node, TypeName } from "./expression.ts";
import type { SqlStatement } from "./sql-statement.ts";

/** Null stands for NO MINVALUE, a bare RESTART, OWNED BY NONE and their like. */
export interface SequenceOptions {
  readonly type?: TypeName;
  readonly start?: string;
  readonly step?: string;
  readonly min?: string | null;
  readonly max?: string | null;
  readonly cache?: string;
  readonly cycles?: boolean;
  readonly restart?: string | null;
  readonly owner?: ObjectName | null;
}

export interface TypedName {
  readonly name: Name;
  readonly type: TypeName;
}

export interface RoutineParameter {
  readonly name: Name | undefined;
  readonly type: TypeName;
  readonly mode: "IN" | "OUT" | "INOUT" | "VARIADIC";
  readonly default?: Span | undefined;
}

export type RoutineTraits = Partial<Pick<Routine, "strict" | "volatility">>;

export interface CreateFunction extends Pick<Routine, "givesRows" | "strict" | "volatility"> {
  readonly action: "create function";
  readonly replaces: boolean;
  readonly parameters: readonly RoutineParameter[];
  readonly returns: TypeName | undefined;
  /** The text of a body in quotes, or where the query or the expression of RETURN lies. */
  readonly body: string | { readonly span: Span; readonly isQuery: boolean };
}

/** `lenient` stands for IF [NOT] EXISTS. */
export type TypeChange =
  | {
      readonly what: "add label";
      readonly label: string;
      readonly lenient: boolean;
      readonly beside?: string;
      readonly isAfter?: boolean;
    }
  | { readonly what: "rename label"; readonly label: string; readonly to: string }
  | { readonly what: "default"; readonly default: Span | undefined }
  | { readonly what: "nullable"; readonly nullable: boolean }
  | { readonly what: "add check"; readonly name: Name | undefined; readonly check: Span; readonly isTrusted?: boolean }
  | { readonly what: "drop check"; readonly name: Name; readonly lenient: boolean }
  | { readonly what: "rename check"; readonly name: Name; readonly to: Name }
  | { readonly what: "validate"; readonly name: Name };

export interface NamedObject {
  readonly name: ObjectName;
  /** Of a function. */
  readonly parameters?: readonly RoutineParameter[] | undefined;
}

export type ObjectAction =
  | { readonly action: "refresh"; readonly isEmpty: boolean }
  | { readonly action: "rename index"; readonly to: Name; readonly lenient: boolean }
  | {
      readonly action: "create sequence" | "alter sequence";
      readonly options: SequenceOptions;
      readonly temporary: boolean;
      readonly lenient: boolean;
    }
  | CreateFunction
  | { readonly action: "create enum"; readonly labels: readonly string[] }
  | { readonly action: "create composite"; readonly members: readonly TypedName[] }
  | { readonly action: "create domain"; readonly type: TypeName; readonly changes: readonly TypeChange[] }
  | { readonly action: "alter type"; readonly change: TypeChange }
  | { readonly action: "create schema"; readonly schema: CreateObject; readonly elements: readonly SqlStatement[] }
  | {
      readonly action: "alter";
      readonly sort: "function" | "type" | "domain" | "schema" | "index";
      readonly parameters?: NamedObject["parameters"];
      readonly change:
        | { readonly move: { readonly action: "rename" | "schema"; readonly to: ObjectName } }
        | { readonly comment: string | undefined }
        | { readonly traits: RoutineTraits };
    };

export type ObjectStatement = Node & { readonly kind: "object"; readonly command: string } & (
    | (ObjectAction & { readonly name: ObjectName })
    | {
        readonly action: "drop";
        readonly sort: "materialized view" | "sequence" | "function" | "type" | "domain";
        readonly objects: readonly NamedObject[];
        readonly ifExists: boolean;
        readonly cascade: boolean;
      }
  );
