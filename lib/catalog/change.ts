import * as z from "zod/mini";
import { drawSchema, positionSchema } from "./counter.ts";
import { placeSchema } from "./names.ts";
import { catalogObjectSchema, objectKinds } from "./object.ts";
import { partitionSchema, tableDefinitionSchema } from "./table.ts";

const ofTable = { name: z.string(), tableId: z.string() };

/** Set where what goes can be restored. */
const toTrash = z.optional(z.boolean());

/** The files that a job saw in a table or partition: how many, and a hash of their paths. */
export const seenSchema = z.object({ count: z.int(), hash: z.optional(z.string()) });
export type SeenFiles = z.infer<typeof seenSchema>;

/** `partitions` are to be dropped. Their values are subjects, so they go by their places in a list `of` so many. */
export const erasedTableSchema = z.object({
  id: z.string(),
  name: z.string(),
  partitions: z.optional(z.object({ at: z.array(z.int()), of: z.int() })),
});
export type ErasedTable = z.infer<typeof erasedTableSchema>;

export const catalogChangeSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("create-table"), table: tableDefinitionSchema, ifNotExists: z.boolean() }),
  z.object({ kind: z.literal("drop-table"), ...ofTable, ifExists: z.boolean(), toTrash }),
  z.object({ kind: z.literal("rename-table"), ...ofTable, to: placeSchema }),
  /** Its revision is one more than that of the definition which it replaces. */
  z.object({ kind: z.literal("alter-table"), table: tableDefinitionSchema }),
  z.object({
    kind: z.literal("add-partition"),
    ...ofTable,
    partition: partitionSchema,
    folder: z.optional(z.string()),
    ifNotExists: z.boolean(),
  }),
  z.object({
    kind: z.literal("drop-partition"),
    ...ofTable,
    partition: partitionSchema,
    ifExists: z.boolean(),
    toTrash,
  }),
  z.object({
    kind: z.literal("truncate"),
    ...ofTable,
    partition: z.optional(partitionSchema),
    seen: seenSchema,
    /** Set where the rows can be restored. */
    cause: z.optional(z.enum(["truncated", "overwritten"])),
  }),
  /** Changes nothing. The job's rows were checked against these files. */
  z.object({ kind: z.literal("expect"), ...ofTable, seen: seenSchema }),
  /** Moves a column's counter. */
  z.extend(drawSchema, { kind: z.literal("draw"), ...ofTable, revision: z.optional(z.int()), to: positionSchema }),
  /** Puts an entry of the trash back as the table `to`. Where that is there, what it replaces goes to the trash. */
  z.object({
    kind: z.literal("restore"),
    entry: z.string(),
    to: placeSchema,
    tableId: z.string(),
    inPlace: z.boolean(),
  }),
  /**
   * Only first in its record. `hold` makes the rest of the record a step of that transaction, after `mark` savepoints.
   * `rollback` takes back the steps from `mark` on. `snapshot` fixes what the transaction reads.
   */
  z.object({
    kind: z.literal("transaction"),
    does: z.enum(["snapshot", "hold", "commit", "rollback"]),
    id: z.string(),
    mark: z.int(),
    began: z.optional(z.number()),
    reader: z.optional(z.string()),
  }),
  z.object({ kind: z.literal("purge"), entries: z.array(z.string()) }),
  /** Only alone in its record. See erasure.ts. */
  z.object({ kind: z.literal("erase"), tables: z.array(erasedTableSchema) }),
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
    toTrash,
  }),
]);
export type CatalogChange = z.infer<typeof catalogChangeSchema>;

export const snapshotWishSchema = z.object({ id: z.string(), began: z.number() });

export function takingSnapshot(wish: z.infer<typeof snapshotWishSchema>, reader?: string): CatalogChange {
  return { kind: "transaction", does: "snapshot", mark: 0, ...wish, reader };
}
