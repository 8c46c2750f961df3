import * as z from "zod/mini";

/** The kind of each range's bounds. */
export const rangeElements = {
  int4range: "int32",
  int8range: "int64",
  numrange: "bignumeric",
  daterange: "date",
  tsrange: "timestamp",
  tstzrange: "timestamptz",
} as const;

export type RangeKind = keyof typeof rangeElements;

export const rangeKinds = Object.keys(rangeElements) as RangeKind[];

const simpleKinds = [
  "null",
  "boolean",
  "int8",
  "int16",
  "int32",
  "int64",
  "uint8",
  "uint16",
  "uint32",
  "uint64",
  "float32",
  "float64",
  "char",
  "bytes",
  "date",
  "time",
  "timetz",
  "timestamp",
  "timestamptz",
  "interval",
  "uuid",
  "json",
  "jsonb",
  "bignumeric",
  "bit",
  "varbit",
  ...rangeKinds,
] as const;

export type SimpleKind = (typeof simpleKinds)[number];

export interface DecimalType {
  readonly kind: "decimal";
  readonly precision: number;
  readonly scale: number;
  /** The user named no scale (bare NUMERIC, C#'s decimal), so the value prints without trailing zeros. */
  readonly trimmed?: boolean;
}

/** What a cast to a type of time, or a column of it, keeps of a value. */
export interface TimeLimits {
  /** Of the seconds. */
  readonly places?: number;
  /** Of an interval: `day`, `hour to minute`. */
  readonly qualifier?: string;
}

/** Those of a declared `numeric(p, s)` that no decimal holds, and the length of a `bit(n)` or `varbit(n)`.
 * An `alias` is a type of PostgreSQL's that differs from ours only by its name. */
export interface Sizes {
  readonly precision?: number;
  readonly scale?: number;
  readonly length?: number;
  readonly alias?: "oid";
}

/** Of CREATE TYPE ... AS ENUM. Its values are held as their labels. */
export interface Enumeration {
  /** As SQL writes it. */
  readonly name: string;
  readonly labels: string[];
}

/** The types of both dialects. `null` is the type of a bare NULL; `char` is C#'s one character. */
export type DataType =
  | ({ readonly kind: SimpleKind } & TimeLimits & Sizes)
  /** SQL's char(n) is `padded`: it is held without its trailing spaces, and printed with them.
   * Without a length it is a bpchar, where each value is held with its own. */
  | {
      readonly kind: "text";
      readonly maxLength?: number;
      readonly padded?: boolean;
      readonly alias?: "varchar" | "name" | '"char"';
      readonly enumeration?: Enumeration;
    }
  | DecimalType
  /** An `int2vector` of PostgreSQL's catalog has subscripts from 0, and prints with spaces. */
  | { readonly kind: "array"; readonly element: DataType; readonly alias?: "int2vector" }
  | { readonly kind: "map"; readonly key: DataType; readonly value: DataType }
  | { readonly kind: "record"; readonly fields: readonly { readonly name: string; readonly type: DataType }[] };

export const dataTypeSchema: z.ZodMiniType<DataType> = z.lazy(() =>
  z.union([
    z.object({
      kind: z.enum(simpleKinds),
      places: z.optional(z.int()),
      qualifier: z.optional(z.string()),
      precision: z.optional(z.int()),
      scale: z.optional(z.int()),
      length: z.optional(z.int()),
      alias: z.optional(z.literal("oid")),
    }),
    z.object({
      kind: z.literal("text"),
      maxLength: z.optional(z.int()),
      padded: z.optional(z.boolean()),
      alias: z.optional(z.enum(["varchar", "name", '"char"'])),
      enumeration: z.optional(z.object({ name: z.string(), labels: z.array(z.string()) })),
    }),
    z.object({ kind: z.literal("decimal"), precision: z.int(), scale: z.int(), trimmed: z.optional(z.boolean()) }),
    z.object({ kind: z.literal("array"), element: dataTypeSchema, alias: z.optional(z.literal("int2vector")) }),
    z.object({ kind: z.literal("map"), key: dataTypeSchema, value: dataTypeSchema }),
    z.object({ kind: z.literal("record"), fields: z.array(z.object({ name: z.string(), type: dataTypeSchema })) }),
  ]),
);

/** A named column of a file, table or result. */
export const fieldSchema = z.object({ name: z.string(), type: dataTypeSchema, nullable: z.boolean() });
export type Field = z.infer<typeof fieldSchema>;

export const types = Object.fromEntries([...simpleKinds, "text"].map((kind) => [kind, { kind }])) as Readonly<
  Record<SimpleKind | "text", DataType>
>;

export const maxDecimalPrecision = 38;

export function decimal(precision: number, scale: number): DecimalType {
  return { kind: "decimal", precision, scale };
}

export function arrayOf(element: DataType): DataType {
  return { kind: "array", element };
}

export function firstSubscript(type: DataType): 0 | 1 {
  return type.kind === "array" && type.alias ? 0 : 1;
}

export function isInteger(type: DataType): boolean {
  return /^u?int\d+$/.test(type.kind);
}

export function isFloat(type: DataType): boolean {
  return type.kind === "float32" || type.kind === "float64";
}

export function isNumeric(type: DataType): boolean {
  return isInteger(type) || isFloat(type) || type.kind === "decimal";
}

export function isJson(type: DataType): boolean {
  return type.kind === "json" || type.kind === "jsonb";
}

export function isPadded(type: DataType): type is DataType & { readonly kind: "text"; readonly padded: true } {
  return type.kind === "text" && type.padded === true;
}

export function isBpchar(type: DataType): boolean {
  return isPadded(type) && !type.maxLength;
}

export function isBits(type: DataType): type is { readonly kind: "bit" | "varbit" } & Sizes {
  return type.kind === "bit" || type.kind === "varbit";
}

export function isRange(type: DataType): type is { readonly kind: RangeKind } {
  return type.kind in rangeElements;
}

/** It is no text, but the kernel and files hold it as the text that PostgreSQL prints for it. */
export function isHeldAsText(type: DataType): boolean {
  return isJson(type) || isBits(type) || isRange(type) || type.kind === "bignumeric";
}

export function isNested(type: DataType): boolean {
  return type.kind === "array" || type.kind === "map" || type.kind === "record";
}

/** Whether the test holds for the type, or for an element or a field at any depth. */
export function hasPart(type: DataType, test: (part: DataType) => boolean): boolean {
  if (test(type)) return true;
  if (type.kind === "record") return type.fields.some((field) => hasPart(field.type, test));
  return type.kind === "array" && hasPart(type.element, test);
}

export function dimensionsOf(type: DataType): number {
  return type.kind === "array" ? 1 + dimensionsOf(type.element) : 0;
}

/** What an array of any number of dimensions is made of. */
export function innermost(type: DataType): DataType {
  return type.kind === "array" ? innermost(type.element) : type;
}

export function withInnermost(type: DataType, element: DataType): DataType {
  return type.kind === "array" ? arrayOf(withInnermost(type.element, element)) : element;
}

export function hasTimeLimits(type: DataType): type is { readonly kind: SimpleKind } & TimeLimits {
  return "places" in type || "qualifier" in type;
}
