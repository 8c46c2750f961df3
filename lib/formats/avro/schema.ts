// Avro's schemas, and the types that they stand for.
import { notSupported } from "../../errors/codes/compile.ts";
import { type DataType, decimal, types } from "../../types/data-type.ts";
import { Damage } from "../blocks/bytes.ts";
import { unionType } from "../blocks/values.ts";

const primitives = {
  null: types.text,
  boolean: types.boolean,
  int: types.int32,
  long: types.int64,
  float: types.float32,
  double: types.float64,
  bytes: types.bytes,
  string: types.text,
};

/** A record that holds itself makes a cycle. */
export type Schema =
  | { readonly kind: keyof typeof primitives; readonly type: DataType; readonly unitMicros?: number }
  | { readonly kind: "fixed"; readonly type: DataType; readonly size: number }
  | { readonly kind: "enum"; readonly symbols: readonly string[] }
  | { readonly kind: "array" | "map"; readonly item: Schema }
  | { readonly kind: "union"; readonly branches: readonly Schema[] }
  | { readonly kind: "record"; readonly fields: { name: string; schema: Schema; hasDefault: boolean }[] };

const maxDepth = 100;
/** A named type may be used many times, so a short schema can stand for a huge type. */
const maxTypes = 100_000;
const unitsOfMicros: Readonly<Record<string, number>> = { millis: 1000, micros: 1, nanos: 1e-3 };

const damaged = (detail: string): Damage => new Damage(`its schema ${detail}`);

function listIn(value: unknown): Record<string, unknown>[] {
  if (!Array.isArray(value) || value.includes(null)) throw damaged("lacks a list of fields or symbols");
  return value;
}

/** One that does not fit its base is ignored, as the specification says. */
function logicalType(
  base: string,
  { logicalType: name, precision, scale = 0 }: Record<string, unknown>,
): { type: DataType; unitMicros?: number } | undefined {
  if (name === "date" && base === "int") return { type: types.date };
  if (name === "decimal" && /^(?:bytes|fixed)$/.test(base) && Number.isInteger(precision) && Number.isInteger(scale)) {
    const [digits, places] = [Number(precision), Number(scale)];
    return digits >= 1 && digits <= 38 && places >= 0 && places <= digits
      ? { type: decimal(digits, places) }
      : undefined;
  }
  const [, kind, unit = ""] = /^(time|timestamp|local-timestamp)-(millis|micros|nanos)$/.exec(String(name)) ?? [];
  if (!kind || base !== (name === "time-millis" ? "int" : "long")) return undefined;
  const type = kind === "time" ? types.time : kind === "timestamp" ? types.timestamptz : types.timestamp;
  return { type, unitMicros: unitsOfMicros[unit] as number };
}

export function parseSchema(text: string): Schema {
  const named = new Map<string, Schema>();
  const parse = (given: unknown, space: string, depth: number): Schema => {
    if (depth > maxDepth) throw damaged(`is nested more than ${maxDepth} deep`);
    if (Array.isArray(given))
      return { kind: "union", branches: given.map((branch) => parse(branch, space, depth + 1)) };
    const own = (typeof given === "object" && given !== null ? given : { type: given }) as Record<string, unknown>;
    const { type: kind } = own;
    if (typeof kind === "object" && kind !== null) return parse(kind, space, depth + 1);
    if (typeof kind !== "string") throw damaged("lacks a type");
    if (Object.hasOwn(primitives, kind)) {
      const base = kind as keyof typeof primitives;
      return { kind: base, type: primitives[base], ...logicalType(base, own) };
    }
    if (kind === "array" || kind === "map")
      return { kind, item: parse(kind === "map" ? own.values : own.items, space, depth + 1) };
    const fullName = String(own.name).includes(".") ? String(own.name) : `${own.namespace ?? space}.${own.name}`;
    const define = <T extends Schema>(schema: T): T => {
      named.set(fullName, schema);
      return schema;
    };
    if (kind === "enum") return define({ kind, symbols: listIn(own.symbols).map(String) });
    if (kind === "fixed" && Number.isInteger(own.size))
      return define({ kind, size: Number(own.size), type: logicalType(kind, own)?.type ?? types.bytes });
    if (kind === "record" || kind === "error") {
      const record = define<Extract<Schema, { kind: "record" }>>({ kind: "record", fields: [] });
      for (const field of listIn(own.fields)) {
        if (typeof field.name !== "string") throw damaged("has a field without a name");
        const schema = parse(field.type, fullName.slice(0, fullName.lastIndexOf(".")), depth + 1);
        record.fields.push({ name: field.name, schema, hasDefault: (field.default ?? null) !== null });
      }
      return record;
    }
    const found = named.get(`${space}.${kind}`) ?? named.get(kind) ?? named.get(`.${kind}`);
    if (!found) throw damaged(`has the unknown type ${JSON.stringify(kind)}`);
    return found;
  };
  try {
    return parse(JSON.parse(text), "", 0);
  } catch (error) {
    throw error instanceof SyntaxError ? damaged("is not JSON") : error;
  }
}

/** The fields of a record, or else the one column `value`. */
export function columnsOf(schema: Schema): { name: string; schema: Schema; hasDefault: boolean }[] {
  return schema.kind === "record" ? schema.fields : [{ name: "value", schema, hasDefault: false }];
}

export const valuedBranches = (branches: readonly Schema[]): Schema[] => branches.filter(({ kind }) => kind !== "null");

/** Undefined for one that holds itself. */
export function typeOf(root: Schema): DataType | undefined {
  let count = 0;
  const convert = (schema: Schema, depth: number): DataType => {
    if (depth > maxDepth || ++count > maxTypes) throw new RangeError();
    switch (schema.kind) {
      case "enum":
        return types.text;
      case "array":
        return { kind: "array", element: convert(schema.item, depth + 1) };
      case "map":
        return { kind: "map", key: types.text, value: convert(schema.item, depth + 1) };
      case "record":
        return {
          kind: "record",
          fields: schema.fields.map(({ name, schema }) => ({ name, type: convert(schema, depth + 1) })),
        };
      case "union": {
        const valued = valuedBranches(schema.branches).map((branch) => convert(branch, depth + 1));
        return valued.length > 1 ? unionType(valued) : (valued[0] ?? types.text);
      }
      default:
        return schema.type;
    }
  };
  try {
    return convert(root, 0);
  } catch {
    return undefined;
  }
}

/** The schema that is written. Everything in it may be null. */
export function schemaOf(root: DataType): unknown {
  let records = 0;
  const nullable = (type: DataType): unknown => ["null", convert(type)];
  const convert = (type: DataType): unknown => {
    switch (type.kind) {
      case "record": {
        const name = records++ === 0 ? "row" : `record${records}`;
        const misnamed = type.fields.find((field) => !/^[A-Za-z_]\w*$/.test(field.name));
        if (misnamed)
          throw notSupported(`the name "${misnamed.name}" in Avro`).hinting(
            "its names have only letters, digits and _",
          );
        return {
          type: "record",
          name,
          fields: type.fields.map(({ name, type }) => ({ name, type: nullable(type), default: null })),
        };
      }
      case "array":
        return { type: "array", items: nullable(type.element) };
      case "map":
        if (type.key.kind !== "text") throw notSupported("a map whose keys are not text in Avro");
        return { type: "map", values: nullable(type.value) };
      case "decimal":
        return { type: "bytes", logicalType: "decimal", precision: type.precision, scale: type.scale };
      case "date":
        return { type: "int", logicalType: "date" };
      case "timestamp":
      case "timestamptz":
        return { type: "long", logicalType: `${type.kind === "timestamp" ? "local-" : ""}timestamp-micros` };
      case "text":
        return "string";
      default:
        return Object.entries(primitives).find(([, own]) => own.kind === type.kind)?.[0] ?? "int";
    }
  };
  return convert(root);
}
