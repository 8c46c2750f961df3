import * as z from "zod/mini";
import { postgresTableSchema } from "../connectors/postgres/share.ts";
import { stylesSchema } from "../types/styles.ts";
import { crossingSchema, userCallSchema } from "../user-code/plan.ts";
import { codecNames } from "./codecs/names.ts";

/** What files are written with. Those that are read tell their own, by their header or their ending. */
const codec = z.optional(z.enum(codecNames));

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
  codec,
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

/** A number that is too small for its float is read as 0, as .NET reads it, and is no error. */
const underflows = z.optional(z.boolean());

const jsonSchema = z.object({
  kind: z.literal("json"),
  codec,
  underflows,
  /** The one field gets the text of some objects, among them one of every shape. */
  asExamples: z.optional(z.boolean()),
});
export type JsonFormat = z.infer<typeof jsonSchema>;

const orcSchema = z.object({
  kind: z.literal("orc"),
  codec,
  /** Before encoding. */
  stripeBytes: z.optional(z.int()),
  chunkBytes: z.optional(z.int()),
  groupRows: z.optional(z.int()),
});
export type OrcFormat = z.infer<typeof orcSchema>;

/** In hex. All parts of an output share it, so that they can be joined. */
const sync = z.optional(z.string());

const avroSchema = z.object({
  kind: z.literal("avro"),
  codec,
  sync,
  /** The columns that have a default other than null, which a file must therefore not lack. */
  defaulted: z.optional(z.array(z.string())),
});
export type AvroFormat = z.infer<typeof avroSchema>;

const serde = z.optional(z.enum(["text", "binary", "pairs"]));
const hiveRows = {
  codec,
  underflows,
  sync,
  /** Unset, each file is examined. With `pairs`, a SequenceFile's keys and values are the two columns. */
  serde,
  /** That of the table's first file. It is written, and settles what another file leaves open. */
  usualSerde: serde,
  /** Between fields, then between items, then between a key and its value. */
  delimiters: z.array(z.string()),
  nullText: z.string(),
};
const sequenceFileSchema = z.object({
  kind: z.literal("sequencefile"),
  ...hiveRows,
  compressesRecords: z.optional(z.boolean()),
});
const rcFileSchema = z.object({ kind: z.literal("rcfile"), ...hiveRows });
export type HiveFormat = z.infer<typeof sequenceFileSchema | typeof rcFileSchema>;

/** Those that Orrery decodes itself. Each describes both how files are read and how they are written. */
const decodedSchemas = [jsonSchema, orcSchema, avroSchema, sequenceFileSchema, rcFileSchema] as const;
export type DecodedFormat = z.infer<(typeof decodedSchemas)[number]>;

/** The names of exports, which the script that uses a table must have. */
const userFormatSchema = z.object({
  extractor: z.string(),
  outputter: z.optional(z.string()),
  options: z.record(z.string(), z.string()),
});
export type UserFormat = z.infer<typeof userFormatSchema>;

const postgresSchema = z.extend(postgresTableSchema, {
  kind: z.literal("postgres"),
  /** These are set in a plan: an estimate, the fields whose comparisons the server may make, and those that it sends. */
  rows: z.optional(z.number()),
  comparable: z.optional(z.array(z.int())),
  selected: z.optional(z.array(z.int())),
});
export type PostgresFormat = z.infer<typeof postgresSchema>;

export const readFormatSchema = z.discriminatedUnion("kind", [
  /** Columns are found by name. `internal` files are Orrery's own, in the stored form of lib/types/stored.ts. */
  z.object({ kind: z.literal("parquet"), internal: z.boolean(), codec }),
  textReadFormatSchema,
  postgresSchema,
  ...decodedSchemas,
  /** For the user's extractor, which gets runs of whole lines if it is `splittable`. */
  z.object({ kind: z.literal("file-list"), splittable: z.optional(z.boolean()), user: z.optional(userFormatSchema) }),
]);
export type ReadFormat = z.infer<typeof readFormatSchema>;

const textWriteFormatSchema = z.object({
  ...textLayout,
  header: z.boolean(),
  dateTimeFormat: z.optional(z.string()),
  /** Unset is .NET's. In PostgreSQL's, only the fields that need quotes have them. */
  spelling: z.optional(spelling),
  /** In place of the fields' own. */
  headerNames: z.optional(z.array(z.string())),
});
export type TextWriteFormat = z.infer<typeof textWriteFormatSchema>;

export const writeFormatSchema = z.discriminatedUnion("kind", [
  /** `deltas` stores each value as its difference from the last, which suits sorted ones. */
  z.object({
    kind: z.literal("parquet"),
    internal: z.boolean(),
    codec,
    deltas: z.optional(z.boolean()),
    /** Set to write a folder of files of about this size, with the rows in no order. */
    fileBytes: z.optional(z.int()),
  }),
  ...decodedSchemas,
  /** Internal Parquet partitions, and a last part that makes one Parquet file of them. */
  z.object({ kind: z.literal("structured") }),
  textWriteFormatSchema,
  /** The user's outputter, and how it sees the fields. */
  z.object({ kind: z.literal("user"), call: userCallSchema, columns: z.array(crossingSchema), codec }),
  /** A query's result: a line per row, each a JSON array of nulls and of values as PostgreSQL prints them. */
  z.object({ kind: z.literal("result"), timeZone: z.optional(z.string()), styles: z.optional(stylesSchema) }),
]);
export type WriteFormat = z.infer<typeof writeFormatSchema>;
export type UserWriteFormat = Extract<WriteFormat, { kind: "user" }>;

/** Whether the parts that several vertices write make one file when joined end to end. */
export function canConcatenate(format: WriteFormat): boolean {
  return format.kind !== "parquet" && format.kind !== "orc" && format.kind !== "user";
}

export function isDecoded(format: ReadFormat): format is DecodedFormat {
  return !["parquet", "text", "file-list", "postgres"].includes(format.kind);
}
