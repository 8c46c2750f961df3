// An index has a segment for each large file of its table. A file without one is simply scanned, so none is ever wrong.
import * as z from "zod/mini";
import { type Field, types } from "../types/data-type.ts";
import { fileVersionSchema } from "../volume/volume.ts";

/** `columns` are ids. */
export const indexSchema = z.object({
  id: z.string(),
  name: z.string(),
  columns: z.array(z.int()),
  comment: z.optional(z.string()),
  /** Set for one that is partial, on expressions or no tree. It has no segments. `names` are what its texts call `columns`. */
  written: z.optional(
    z.object({
      method: z.string(),
      keys: z.array(z.string()),
      where: z.optional(z.string()),
      names: z.array(z.string()),
      isUnique: z.boolean(),
    }),
  ),
});
export type Index = z.infer<typeof indexSchema>;

export const segmentVersion = 1;

/** A Parquet file of keys and locations, sorted by key. Its footer is the root, and its row groups are the leaves. */
export const segmentSchema = z.extend(fileVersionSchema, {
  format: z.literal(segmentVersion),
  index: z.string(),
  of: fileVersionSchema,
});
export type Segment = z.infer<typeof segmentSchema>;

/** A location is the number of a block of this many rows. */
export const blockRows = 2048;

/** A file of one row group is read as fast as a leaf. */
export const leastIndexedRows = 122_881;

export function segmentFields(keys: readonly Pick<Field, "type">[]): Field[] {
  return [
    ...keys.map(({ type }, at) => ({ name: `k${at}`, type, nullable: true })),
    { name: "block", type: types.int32, nullable: true },
  ];
}
