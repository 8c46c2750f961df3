import * as z from "zod/mini";
import { catalogChangeSchema, seenSchema } from "./change.ts";
import { drawSchema, positionSchema } from "./counter.ts";
import { advanceSchema } from "./progress.ts";
import { analysisSchema, partitionSchema, tableFileSchema } from "./table.ts";
import { segmentSchema } from "./table-index.ts";

export const tableWriteSchema = z.object({
  name: z.string(),
  tableId: z.string(),
  /** Of the definition that the rows were made for. Unset is 0. */
  revision: z.optional(z.int()),
  /** Set to replace the table's rows, which must still be at this version. */
  replacesVersion: z.optional(z.int()),
  /** Partitions whose rows it replaces, which must still be those that it saw. */
  replaced: z.optional(z.array(z.object({ partition: partitionSchema, seen: seenSchema }))),
  /** Set where the replaced rows can be restored. */
  toTrash: z.optional(z.boolean()),
  /** The paths of files that go, which must still be there. They cannot be restored. */
  removed: z.optional(z.array(z.string())),
  /** Partitions that are made unless they exist. */
  added: z.optional(z.array(partitionSchema)),
  analysis: z.optional(analysisSchema),
  /** Set where all that it does is move a counter: by so many values, or to a position. */
  draw: z.optional(z.extend(drawSchema, { to: z.union([z.int(), positionSchema]) })),
  /** The hashes of the keys whose rows it replaces or deletes. With `basedOn`, no one else may have done so after that version. */
  claim: z.optional(z.object({ basedOn: z.optional(z.int()), keys: z.optional(z.array(z.int())) })),
  /** Set where it changes no row. Its files go before the one with this path. */
  compactsFrom: z.optional(z.string()),
  /** Its files are those of a backup. */
  isRestored: z.optional(z.boolean()),
  /** A step of the continuous job whose table this is. */
  advance: z.optional(advanceSchema),
  files: z.array(tableFileSchema),
  segments: z.optional(z.array(segmentSchema)),
});
export type TableWrite = z.infer<typeof tableWriteSchema>;

/**
 * The renames that put a committed job's files in place in a plain folder. All paths start at the root, so that the
 * folder can be moved. Each move and removal names a path in a staging folder, on the file system of its file.
 */
export const intentSchema = z.object({
  moves: z.array(z.object({ from: z.string(), to: z.string() })),
  removals: z.array(z.object({ from: z.string(), to: z.string() })),
  /** Entries of the trash, which the removals have filled. */
  trashed: z.optional(z.array(z.object({ from: z.string(), to: z.string() }))),
  /** Removed in this order once all is in place. The intent is finished when the last of them is gone. */
  stagingFolders: z.array(z.string()),
});
export type Intent = z.infer<typeof intentSchema>;

/** All that one job changes: one record of the log. */
export const transactionSchema = z.object({
  job: z.string(),
  /** Milliseconds since 1970, by the writer's clock. */
  time: z.number(),
  catalogChanges: z.array(catalogChangeSchema),
  tableWrites: z.array(tableWriteSchema),
  /** Retired table files that the writer has deleted. */
  collected: z.array(z.string()),
  intent: z.optional(intentSchema),
});
export type Transaction = z.infer<typeof transactionSchema>;
