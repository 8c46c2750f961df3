import * as z from "zod/mini";
import { entryFields } from "./names.ts";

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
  definition: z.optional(z.object({ language: z.enum(["scope", "package"]), text: z.string() })),
});
export type CatalogObject = z.infer<typeof catalogObjectSchema>;

/** Each kind has names of its own, except that a view and a table cannot share one. */
export function objectKey({ kind, name }: Pick<CatalogObject, "kind" | "name">): string {
  return `${kind} ${name}`;
}
