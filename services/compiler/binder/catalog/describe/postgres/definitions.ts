// What pg_catalog's functions print for an index, a constraint and a type.
import { present } from "#lib/errors/assert.ts";
import { postgresTypes, typeOfOid } from "#lib/types/postgres-types.ts";
import { quotedIfNeeded } from "../../../../syntax/sql/quoting.ts";
import { type PgClass, type PgConstraint, qualifiedName } from "./objects.ts";

export function keyNames({ columns }: PgClass): string[] {
  return columns.map(({ name }) => quotedIfNeeded(name));
}

export function indexDefinition(own: PgClass): string {
  const { of, kind } = present(own.index);
  return `CREATE ${kind ? "UNIQUE " : ""}INDEX ${quotedIfNeeded(own.name)} ON ${qualifiedName(of, true)} USING btree (${keyNames(own).join(", ")})`;
}

export function constraintDefinition({ kind, check, index }: PgConstraint): string {
  return `${kind.toUpperCase()} (${check?.text ?? keyNames(present(index)).join(", ")})`;
}

export function formatType(oid: number, modifier: number): string {
  const { name, isArray } = present(typeOfOid(oid));
  const packed = modifier - 4;
  const size = name === "numeric" ? `${packed >> 16},${packed & 0xffff}` : name.startsWith("time") ? modifier : packed;
  const standard: string = postgresTypes[name][2];
  return (modifier < 0 ? standard : standard.replace(/(?= with)|$/, `(${size})`)) + (isArray ? "[]" : "");
}
