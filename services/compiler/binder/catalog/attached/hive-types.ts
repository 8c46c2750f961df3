// Hive's names of types, and Spark's JSON for them.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { arrayOf, type DataType, decimal, type SimpleKind, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";

/** The first name of each kind is Hive's own. */
const kinds: Readonly<Record<string, SimpleKind | "text">> = {
  ...{ boolean: "boolean", tinyint: "int8", smallint: "int16", int: "int32", bigint: "int64", float: "float32" },
  ...{ double: "float64", string: "text", binary: "bytes", date: "date", timestamp: "timestamp" },
  ...{ byte: "int8", short: "int16", integer: "int32", long: "int64", timestamp_ntz: "timestamp", varchar: "text" },
};

const maxDepth = 64;

export function typeFromHive(written: string): DataType {
  const tokens =
    written
      .match(/`(?:[^`]|``)*`|[<>(),:]|[^<>(),:]+/g)
      ?.map((token) => token.trim())
      .filter(Boolean)
      .reverse() ?? [];
  const refuse = (): never => {
    throw notSupported(`Hive's type ${written.slice(0, 200)}`);
  };
  const accept = (token: string): boolean => tokens.at(-1) === token && Boolean(tokens.pop());
  const list = <T>(open: string, close: string, item: () => T): T[] => {
    if (!accept(open)) return [];
    const items = [item()];
    while (accept(",")) items.push(item());
    return accept(close) ? items : refuse();
  };
  const parse = (depth: number): DataType => {
    const name = (depth < maxDepth && tokens.pop()?.toLowerCase()) || refuse();
    if (name === "struct") {
      const member = (): { name: string; type: DataType } => {
        const own = (tokens.pop() ?? refuse()).replace(/^`(.*)`$/s, "$1").replaceAll("``", "`");
        return accept(":") ? { name: own, type: parse(depth + 1) } : refuse();
      };
      const fields = list("<", ">", member);
      return fields.length > 0 ? { kind: "record", fields } : refuse();
    }
    const [first, second] = list("<", ">", () => parse(depth + 1));
    if (name === "array") return arrayOf(first ?? refuse());
    if (name === "map") return { kind: "map", key: first ?? refuse(), value: second ?? refuse() };
    const [size, scale = 0] = list("(", ")", () => Number(/^\d{1,5}$/.exec(tokens.pop() ?? "")?.[0] ?? refuse()));
    if (name === "decimal") return (size ?? 10) <= 38 && scale <= (size ?? 10) ? decimal(size ?? 10, scale) : refuse();
    if (name === "char") return { kind: "text", maxLength: size ?? 1, padded: true };
    if (name === "timestamp with local time zone") return types.timestamptz;
    return types[(Object.hasOwn(kinds, name) && kinds[name]) || refuse()];
  };
  const type = parse(0);
  return tokens.length === 0 ? type : refuse();
}

export function typeInHive(type: DataType): string {
  if (type.kind === "array") return `array<${typeInHive(type.element)}>`;
  if (type.kind === "map") return `map<${typeInHive(type.key)},${typeInHive(type.value)}>`;
  if (type.kind === "record")
    return `struct<${type.fields.map((field) => `${hiveName(field.name)}:${typeInHive(field.type)}`)}>`;
  if (type.kind === "decimal") return `decimal(${type.precision},${type.scale})`;
  const found = Object.keys(kinds).find(
    (name) => kinds[name] === (type.kind === "timestamptz" ? "timestamp" : type.kind),
  );
  if (!found) throw notSupported(`a column of type ${typeName(type)} in a Hive metastore`).hinting("cast it to text");
  return found;
}

export function hiveName(name: string): string {
  if (!/^\w+$/.test(name))
    throw notSupported(`the name "${name}" in a Hive metastore`).hinting("use letters, digits and _");
  return name.toLowerCase();
}

export type SparkType =
  | string
  | { readonly type: "array"; readonly elementType: SparkType }
  | { readonly type: "map"; readonly keyType: SparkType; readonly valueType: SparkType }
  | { readonly type: "struct"; readonly fields: readonly { readonly name: string; readonly type: SparkType }[] };

export function typeFromSpark(type: SparkType): DataType {
  if (typeof type === "string") return typeFromHive(type);
  if (type.type === "array") return arrayOf(typeFromSpark(type.elementType));
  if (type.type === "map")
    return { kind: "map", key: typeFromSpark(type.keyType), value: typeFromSpark(type.valueType) };
  if (type.type !== "struct") throw notSupported("a user-defined type of Spark's");
  return {
    kind: "record",
    fields: type.fields.map((field) => ({ name: field.name, type: typeFromSpark(field.type) })),
  };
}
