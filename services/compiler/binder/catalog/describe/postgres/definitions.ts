// What pg_catalog's functions print for an index, a constraint and a type.

import { present } from "#lib/errors/assert.ts";
import { postgresTypes, typeOfOid } from "#lib/types/postgres-types.ts";
import { writtenKeys } from "../../../../dump/spelling.ts";
import { quotedIfNeeded } from "../../../../syntax/sql/quoting.ts";
import { type PgClass, type PgConstraint, qualifiedName } from "./objects.ts";

export function keyNames({ columns, index }: PgClass): string[] {
  return index?.written?.keys ?? columns.map(({ name }) => quotedIfNeeded(name));
}

export function indexDefinition(own: PgClass): string {
  const { of, kind, written } = present(own.index);
  return `CREATE ${kind ? "UNIQUE " : ""}INDEX ${quotedIfNeeded(own.name)} ON ${qualifiedName(of, true)} ${written ? writtenKeys(written) : `USING btree (${keyNames(own).join(", ")})`}`;
}

export function constraintDefinition({ kind, check, index }: PgConstraint): string {
  return `${kind.toUpperCase()} (${check?.text ?? keyNames(present(index)).join(", ")})`;
}

export function formatType(oid: number): string {
  const { name, isArray } = present(typeOfOid(oid));
  return postgresTypes[name][2] + (isArray ? "[]" : "");
}
