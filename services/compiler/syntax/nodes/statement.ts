import type { ModuleReference, ResourceStatement } from "../user-code.ts";
import type { Expression, Name, Node, TypeName } from "./expression.ts";
import type { Output } from "./files.ts";
import type { FileReference, Query } from "./query.ts";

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

export type SqlStatement = Query | CreateTable | Insert | DropTable | ModuleReference;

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

export type ScopeStatement = Declare | Assignment | Output | ModuleReference | ResourceStatement;
