import * as z from "zod/mini";
import { catalogChangeSchema } from "./change.ts";
import { tableFileSchema } from "./table.ts";

export const tableWriteSchema = z.object({
  name: z.string(),
  tableId: z.string(),
  /** Of the definition that the rows were made for. Unset is 0. */
  revision: z.optional(z.int()),
  /** Set to replace the table's rows, which must still be at this version. */
  replacesVersion: z.optional(z.int()),
  files: z.array(tableFileSchema),
});
export type TableWrite = z.infer<typeof tableWriteSchema>;

/**
 * The renames that put a committed job's files in place in a plain folder. All paths start at the root, so that the
 * folder can be moved. Each move and removal names a path in a staging folder, on the file system of its file.
 */
export const intentSchema = z.object({
  moves: z.array(z.object({ from: z.string(), to: z.string() })),
  removals: z.array(z.object({ from: z.string(), to: z.string() })),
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
