// What a plan tells a vertex about the user's code.
import * as z from "zod/mini";
import { notSupported } from "../errors/codes/compile.ts";
import { type DataType, fieldSchema, isHeldAsText, types } from "../types/data-type.ts";
import { kernelType } from "../types/forms.ts";

/** A value that passes between the kernel and the code. */
export const crossingSchema = z.extend(fieldSchema, {
  /** The code gets a long as a bigint and a decimal as a string, in place of a number. */
  exact: z.optional(z.boolean()),
});
export type Crossing = z.infer<typeof crossingSchema>;

/** Stands for a module where the function is Orrery's own. */
export const builtInModule = "built-in";

/** `module` is a key of the plan's modules. */
const exportSchema = z.object({ module: z.string(), name: z.string() });
export type ExportRef = z.infer<typeof exportSchema>;

/** A scalar function of the kernel that calls the user's. */
export const userFunctionSchema = z.extend(exportSchema, {
  kernelName: z.string(),
  /** An aggregate goes from a list of arguments to its result (`whole`), or by way of saved states (the last three). */
  role: z.enum(["call", "whole", "fold", "merge", "finish"]),
  parameters: z.array(crossingSchema),
  returns: crossingSchema,
});
export type UserFunction = z.infer<typeof userFunctionSchema>;

export const userCallSchema = z.extend(exportSchema, {
  /** For each input, whether the code takes its rows as an array. */
  arrays: z.array(z.boolean()),
  options: z.array(crossingSchema),
  /** A SELECT of one row: the options, in their wire types. */
  optionsSql: z.string(),
});
export type UserCall = z.infer<typeof userCallSchema>;

/** How an extractor is given a file. */
export const contentForms = ["chunks", "bytes", "lines", "text"] as const;
export type ContentForm = (typeof contentForms)[number];

/**
 * Its input has, in this order and in their wire types: each side's columns, the carried ones, the keys as text or
 * numbers, and for a combiner whether the row is of the right side. It fills a table with the carried and produced ones.
 */
export const operatorSchema = z.object({
  call: userCallSchema,
  role: z.enum(["extract", "process", "apply", "reduce", "combine"]),
  sides: z.array(z.array(crossingSchema)),
  carried: z.array(crossingSchema),
  keys: z.array(crossingSchema),
  produced: z.array(crossingSchema),
  /** The ORDER BY that the input's SQL lacks. */
  order: z.string(),
  /** A quicker one, by a hash of the keys, which is then the input's last column. It is right unless two keys share a hash. */
  hashOrder: z.optional(z.string()),
  /** Each call gets one row, so that what is carried belongs to what is yielded. */
  rowByRow: z.optional(z.boolean()),
  /** A row for which it yields nothing is kept, with nulls. */
  outer: z.optional(z.boolean()),
  content: z.optional(z.enum(contentForms)),
});
export type Operator = z.infer<typeof operatorSchema>;

export const jobCodeSchema = z.object({
  /** Packages, by their digests. */
  modules: z.record(z.string(), z.string()),
  /** What lies in the code's working folder, by name: the text, or a path among the stage's resources. */
  resources: z.array(z.object({ name: z.string(), text: z.optional(z.string()), path: z.optional(z.string()) })),
});
export type JobCode = z.infer<typeof jobCodeSchema>;

/** The kernel casts to and from these few types, so that only their layouts in its memory need to be known. */
export function wireType(type: DataType): DataType {
  if (isHeldAsText(type)) return types.text;
  switch (type.kind) {
    case "boolean":
    case "int64":
    case "uint64":
    case "bytes":
      return type;
    case "date":
    case "timestamp":
    case "timestamptz":
      return types.timestamp;
    case "text":
    case "char":
    case "decimal":
    case "time":
    case "interval":
    case "uuid":
      return types.text;
    case "timetz":
      throw notSupported("a time with a zone in user code");
    case "array":
      return { kind: "array", element: wireType(type.element) };
    case "map":
      return { kind: "map", key: wireType(type.key), value: wireType(type.value) };
    case "record":
      return { kind: "record", fields: type.fields.map(({ name, type }) => ({ name, type: wireType(type) })) };
    default:
      return types.float64;
  }
}

export function wireSql(sql: string, type: DataType): string {
  return `CAST(${sql} AS ${kernelType(wireType(type))})`;
}
