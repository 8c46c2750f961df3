import * as z from "zod/mini";
import { fieldSchema } from "../types/data-type.ts";
import { entryFields, homeSchema } from "./names.ts";

export const objectKinds = [
  "database",
  "schema",
  "view",
  "function",
  "procedure",
  "type",
  "package",
  "module",
] as const;
export type ObjectKind = (typeof objectKinds)[number];

/** All that the catalog holds besides tables. A schema is named `database.schema`, and is its own home. */
export const catalogObjectSchema = z.object({
  ...entryFields,
  kind: z.enum(objectKinds),
  /** A module's package, or the statement that created it, which is parsed again at each use. */
  definition: z.optional(z.object({ language: z.enum(["scope", "sql", "package"]), text: z.string() })),
  /** Of a view in SQL, whose text is only its query: what that meant when the view was made. */
  bound: z.optional(
    z.object({
      /** `source` is the query's own name for it. */
      columns: z.array(z.extend(fieldSchema, { source: z.string() })),
      /** The ids of the tables and views that it names. */
      uses: z.array(z.string()),
      /** Where it looks for names without a schema. */
      path: z.array(homeSchema),
    }),
  ),
  comment: z.optional(z.string()),
});
export type CatalogObject = z.infer<typeof catalogObjectSchema>;

/** Each kind has names of its own, except that a view and a table cannot share one. */
export function objectKey({ kind, name }: Pick<CatalogObject, "kind" | "name">): string {
  return `${kind} ${name}`;
}
