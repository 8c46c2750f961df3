// What a mirror covers.
import * as z from "zod/mini";
import type { SavedCatalog } from "../backup/catalog.ts";
import { lastingCatalog } from "../backup/catalog.ts";
import { defaultHome } from "../catalog/names.ts";
import type { CatalogObject } from "../catalog/object.ts";
import type { Table } from "../catalog/table.ts";
import { badUsage } from "../errors/codes/job.ts";
import { normalizePath } from "../volume/path.ts";

export const scopeSchema = z.object({
  folder: z.optional(z.string().check(z.maxLength(4096))),
  database: z.optional(z.string().check(z.maxLength(1024))),
  everyDatabase: z.optional(z.boolean()),
});
export type Scope = z.infer<typeof scopeSchema>;

/** As a user says it. */
export interface Choice {
  readonly folder?: string | undefined;
  readonly into?: string | undefined;
  readonly database?: string | undefined;
  readonly all?: boolean | undefined;
}

/** What is read at the source, and what is written on the far side. */
export function scopesOf({ folder, into, database, all }: Choice): { from: Scope; to: Scope } {
  if (all && (folder ?? into ?? database) !== undefined) throw badUsage("a mirror of all takes no folder or database");
  if (all) return { from: { folder: "/", everyDatabase: true }, to: { folder: "/", everyDatabase: true } };
  // An unset variable in a script must not come to mean the root.
  if ([folder, into, database].includes("")) throw badUsage("a mirror's folder or database has an empty name");
  if (folder !== undefined)
    return {
      from: { folder: normalizePath(folder), database },
      to: { folder: normalizePath(into ?? folder), database },
    };
  if (into !== undefined) throw badUsage("only a folder can be mirrored into another");
  if (database === undefined) throw badUsage("name a folder or a database to mirror, or all");
  return { from: { database }, to: { database } };
}

export function describeScope({ folder, database, everyDatabase }: Scope): string {
  const catalog = everyDatabase ? "every database" : database !== undefined && `the database "${database}"`;
  return [folder, catalog].filter(Boolean).join(" and ");
}

export function describeTerms({ from, to }: { readonly from: Scope; readonly to: Scope }): string {
  return [...new Set([from, to].map(describeScope))].join(" to ");
}

export function hasCatalog({ database, everyDatabase }: Scope): boolean {
  return everyDatabase === true || database !== undefined;
}

function databaseOf(entry: Table | CatalogObject): string {
  return "kind" in entry && entry.kind === "database" ? entry.name : (entry.home ?? defaultHome).database;
}

export function catalogIn(
  scope: Scope,
  {
    tables = [],
    objects = [],
  }: { readonly tables?: readonly Table[]; readonly objects?: readonly CatalogObject[] } = {},
): SavedCatalog {
  const isIn = (entry: Table | CatalogObject): boolean => scope.everyDatabase || databaseOf(entry) === scope.database;
  return hasCatalog(scope) ? lastingCatalog(tables.filter(isIn), objects.filter(isIn)) : { tables: [], objects: [] };
}
