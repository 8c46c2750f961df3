// Tables and rows that were dropped or replaced, and can still be restored.
import * as z from "zod/mini";
import { partitionSchema, tableSchema } from "./table.ts";

export const trashMs = 7 * 86_400_000;

export const trashedRowsSchema = z.object({
  id: z.string(),
  /** Milliseconds since 1970. */
  time: z.number(),
  cause: z.enum(["dropped", "overwritten", "truncated"]),
  /** As it was then. With `partition`, it has only that one's files. */
  table: tableSchema,
  partition: z.optional(partitionSchema),
});
export type TrashedRows = z.infer<typeof trashedRowsSchema>;

export function hasExpired({ time }: TrashedRows, now: number): boolean {
  return time + trashMs <= now;
}
