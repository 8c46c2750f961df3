import * as z from "zod/mini";
import { fieldSchema } from "../types/data-type.ts";
import { entryFields, homeSchema } from "./names.ts";
import { routineSchema, userTypeSchema } from "./user-defined.ts";

export const objectKinds = [
  "database",
  "schema",
  "view",
  "function",
  "procedure",
  "type",
  "package",
  "module",
  "data type",
  "routine",
] as const;
export type ObjectKind = (typeof objectKinds)[number];

export const boundSchema = z.object({
  /** `source` is the query's own name for it. */
  columns: z.array(z.extend(fieldSchema, { source: z.string(), comment: z.optional(z.string()) })),
  /** The names of the tables and views that it uses, and the keys of other objects. */
  uses: z.array(z.string()),
  /** Where it looks for names without a schema. */
  path: z.array(homeSchema),
  /** By what its text calls them, those that were renamed since: the name now, and each column's name now and then, if it was there. */
  renamed: z.optional(
    z.record(z.string(), z.object({ name: z.string(), columns: z.array(z.tuple([z.string(), z.string()])) })),
  ),
});
export type Bound = z.infer<typeof boundSchema>;

/** All that the catalog holds besides tables. A schema is named `database.schema`, and is its own home. */
export const catalogObjectSchema = z.object({
  ...entryFields,
  kind: z.enum(objectKinds),
  /** A module's package, or the statement that created it, which is parsed again at each use. */
  definition: z.optional(z.object({ language: z.enum(["scope", "sql", "package"]), text: z.string() })),
  /** Of a view in SQL, whose text is only its query: what that meant when the view was made. */
  bound: z.optional(boundSchema),
  /** Of a view, whose own conditions, or all, the rows that are written through it must meet. */
  checkOption: z.optional(z.enum(["LOCAL", "CASCADED"])),
  dataType: z.optional(userTypeSchema),
  routine: z.optional(routineSchema),
  comment: z.optional(z.string()),
});
export type CatalogObject = z.infer<typeof catalogObjectSchema>;

/** Each kind has names of its own, except that a view and a table cannot share one. */
export function objectKey({ kind, name }: Pick<CatalogObject, "kind" | "name">): string {
  return `${kind} ${name}`;
}
