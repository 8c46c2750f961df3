import * as z from "zod/mini";
import { crossingSchema, userCallSchema } from "../user-code/plan.ts";

/** Whose spelling values have in a text file: PostgreSQL's or .NET's. */
const spelling = z.enum(["sql", "scope"]);

const textLayout = {
  kind: z.literal("text"),
  delimiter: z.string(),
  /** Unset, rows are read up to CR, LF or CRLF, and written with CRLF. */
  rowDelimiter: z.optional(z.string()),
  quoting: z.boolean(),
  escape: z.optional(z.string()),
  /** An unquoted field with this text is null. */
  nullText: z.optional(z.string()),
  /** A name from encodings.ts. Unset is UTF-8. */
  encoding: z.optional(z.string()),
  /** A char is spelled as its code number. */
  charAsNumber: z.optional(z.boolean()),
  /** Strings have the escapes of hash-escapes.ts. */
  hashEscapes: z.optional(z.boolean()),
};

/** A number's decimal mark, or the order of a date's parts. */
const notationSchema = z.enum([".", ",", "DMY", "MDY", "YMD"]);
export type Notation = z.infer<typeof notationSchema>;

const textReadFormatSchema = z.object({
  ...textLayout,
  spelling,
  skipRows: z.int(),
  /** Unset where the columns come from a header, a last row of totals is refused. */
  skipLastRows: z.optional(z.int()),
  /** After the skipped rows comes a row of names. */
  header: z.optional(z.boolean()),
  /** Set where the columns were named after a header, which every file must then repeat. */
  headerNames: z.optional(z.array(z.string())),
  /** The types were inferred from earlier files, so a value that they would change is refused. */
  inferred: z.optional(z.boolean()),
  /** A file may end every one of its rows with a delimiter. */
  trailingDelimiter: z.optional(z.boolean()),
  /** What is found anew in each file. */
  open: z.optional(z.object({ delimiter: z.boolean(), header: z.boolean() })),
  /** Spaces around a field are no part of it, and a row of only spaces and delimiters is blank. */
  padded: z.optional(z.boolean()),
  decimalMark: z.optional(z.enum([".", ","])),
  dateOrder: z.optional(z.enum(["DMY", "MDY"])),
  /** By field, what was inferred in place of those two. */
  notations: z.optional(z.array(z.nullable(notationSchema))),
  /** Rows with the wrong number of fields are skipped, and invalid values of nullable fields become null. */
  silent: z.optional(z.boolean()),
});
export type TextReadFormat = z.infer<typeof textReadFormatSchema>;

export const readFormatSchema = z.discriminatedUnion("kind", [
  /** Columns are found by name. `internal` files are Orrery's own, in the stored form of lib/types/stored.ts. */
  z.object({ kind: z.literal("parquet"), internal: z.boolean() }),
  textReadFormatSchema,
  z.object({ kind: z.literal("file-list") }),
]);
export type ReadFormat = z.infer<typeof readFormatSchema>;

const textWriteFormatSchema = z.object({
  ...textLayout,
  header: z.boolean(),
  dateTimeFormat: z.optional(z.string()),
  gzip: z.optional(z.boolean()),
});
export type TextWriteFormat = z.infer<typeof textWriteFormatSchema>;

export const writeFormatSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("parquet"), internal: z.boolean() }),
  /** Internal Parquet partitions, and a last part that makes one Parquet file of them. */
  z.object({ kind: z.literal("structured") }),
  textWriteFormatSchema,
  /** The user's outputter, and how it sees the fields. */
  z.object({ kind: z.literal("user"), call: userCallSchema, columns: z.array(crossingSchema) }),
  /** A query's result: a line per row, each a JSON array of nulls and of values as PostgreSQL prints them. */
  z.object({ kind: z.literal("result") }),
]);
export type WriteFormat = z.infer<typeof writeFormatSchema>;

/** Whether the parts that several vertices write make one file when joined end to end. */
export function canConcatenate(format: WriteFormat): boolean {
  return format.kind !== "parquet" && format.kind !== "user";
}

export function isGzipPath(path: string): boolean {
  return /\.gz$/i.test(path);
}
