import * as z from "zod/mini";

/** Hints for the optimiser. No result may depend on them. */
export const columnStatisticsSchema = z.object({
  /** Bounds on a number line: a number itself, or the days since 1970 of a date or timestamp. */
  min: z.optional(z.number()),
  max: z.optional(z.number()),
  distinct: z.optional(z.number()),
  nulls: z.optional(z.number()),
});
export type ColumnStatistics = z.infer<typeof columnStatisticsSchema>;

export const statisticsSchema = z.object({
  rows: z.number(),
  /** One entry per field, in order. */
  columns: z.array(columnStatisticsSchema),
});
export type Statistics = z.infer<typeof statisticsSchema>;
