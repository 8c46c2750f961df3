import * as z from "zod/mini";

/** Whose spelling values have in a text file: PostgreSQL's or .NET's. */
const spelling = z.enum(["sql", "scope"]);

export const readFormatSchema = z.discriminatedUnion("kind", [
  /** Columns are found by name. `internal` files are Orrery's own, in the stored form of lib/types/stored.ts. */
  z.object({ kind: z.literal("parquet"), internal: z.boolean() }),
  z.object({ kind: z.literal("text"), spelling, delimiter: z.string(), quoting: z.boolean(), skipRows: z.int() }),
]);
export type ReadFormat = z.infer<typeof readFormatSchema>;

export const writeFormatSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("parquet"), internal: z.boolean() }),
  z.object({ kind: z.literal("text"), delimiter: z.string(), quoting: z.boolean(), header: z.boolean() }),
  /** A query's result: a line per row, each a JSON array of nulls and of values as PostgreSQL prints them. */
  z.object({ kind: z.literal("result") }),
]);
export type WriteFormat = z.infer<typeof writeFormatSchema>;

/** Whether the parts that several vertices write make one file when joined end to end. */
export function canConcatenate(format: WriteFormat): boolean {
  return format.kind !== "parquet";
}
