import * as z from "zod/mini";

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
  "timestamp",
  "timestamptz",
  "interval",
  "uuid",
] as const;

export type SimpleKind = (typeof simpleKinds)[number];

export interface DecimalType {
  readonly kind: "decimal";
  readonly precision: number;
  readonly scale: number;
  /** The user named no scale (bare NUMERIC, C#'s decimal), so the value prints without trailing zeros. */
  readonly trimmed?: boolean;
}

/** The types of both dialects. `null` is the type of a bare NULL; `char` is C#'s one character. */
export type DataType =
  | { readonly kind: SimpleKind }
  | { readonly kind: "text"; readonly maxLength?: number }
  | DecimalType
  | { readonly kind: "array"; readonly element: DataType }
  | { readonly kind: "map"; readonly key: DataType; readonly value: DataType }
  | { readonly kind: "record"; readonly fields: readonly { readonly name: string; readonly type: DataType }[] };

export const dataTypeSchema: z.ZodMiniType<DataType> = z.lazy(() =>
  z.union([
    z.object({ kind: z.enum(simpleKinds) }),
    z.object({ kind: z.literal("text"), maxLength: z.optional(z.int()) }),
    z.object({ kind: z.literal("decimal"), precision: z.int(), scale: z.int(), trimmed: z.optional(z.boolean()) }),
    z.object({ kind: z.literal("array"), element: dataTypeSchema }),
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

export function isInteger(type: DataType): boolean {
  return /^u?int\d/.test(type.kind);
}

export function isFloat(type: DataType): boolean {
  return type.kind === "float32" || type.kind === "float64";
}

export function isNumeric(type: DataType): boolean {
  return isInteger(type) || isFloat(type) || type.kind === "decimal";
}

export function isNested(type: DataType): boolean {
  return type.kind === "array" || type.kind === "map" || type.kind === "record";
}
