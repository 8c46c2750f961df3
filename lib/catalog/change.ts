import * as z from "zod/mini";
import { placeSchema } from "./names.ts";
import { catalogObjectSchema, objectKinds } from "./object.ts";
import { partitionSchema, tableDefinitionSchema } from "./table.ts";

const ofTable = { name: z.string(), tableId: z.string() };

/** The files that a job saw in a table or partition. Since files are only added at the end, these two tell any change. */
const seenSchema = z.object({ count: z.int(), last: z.optional(z.string()) });
export type SeenFiles = z.infer<typeof seenSchema>;

export const catalogChangeSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("create-table"), table: tableDefinitionSchema, ifNotExists: z.boolean() }),
  z.object({ kind: z.literal("drop-table"), ...ofTable, ifExists: z.boolean() }),
  z.object({ kind: z.literal("rename-table"), ...ofTable, to: placeSchema }),
  /** Its revision is one more than that of the definition which it replaces. */
  z.object({ kind: z.literal("alter-table"), table: tableDefinitionSchema }),
  z.object({ kind: z.literal("add-partition"), ...ofTable, partition: partitionSchema, ifNotExists: z.boolean() }),
  z.object({ kind: z.literal("drop-partition"), ...ofTable, partition: partitionSchema, ifExists: z.boolean() }),
  z.object({ kind: z.literal("truncate"), ...ofTable, partition: z.optional(partitionSchema), seen: seenSchema }),
  z.object({
    kind: z.literal("create"),
    object: catalogObjectSchema,
    ifPresent: z.enum(["fail", "keep", "replace"]),
  }),
  /** A database takes all that is in it along. A schema must be empty. */
  z.object({
    kind: z.literal("drop"),
    object: z.object({ kind: z.enum(objectKinds), name: z.string(), id: z.string() }),
    ifExists: z.boolean(),
  }),
]);
export type CatalogChange = z.infer<typeof catalogChangeSchema>;
