// The type of PostgreSQL's that stands for each of ours.
import { type DataType, isBits, isPadded } from "./data-type.ts";

export interface PostgresType {
  readonly oid: number;
  /** As in pg_type, such as `int4`. */
  readonly name: string;
  /** Such as `integer`. */
  readonly standardName: string;
}

/** The oid, that of its array, and its name in the standard. */
export const postgresTypes = {
  bool: [16, 1000, "boolean"],
  bytea: [17, 1001, "bytea"],
  name: [19, 1003, "name"],
  int8: [20, 1016, "bigint"],
  int2: [21, 1005, "smallint"],
  int2vector: [22, 1006, "int2vector"],
  int4: [23, 1007, "integer"],
  text: [25, 1009, "text"],
  oid: [26, 1028, "oid"],
  json: [114, 199, "json"],
  float4: [700, 1021, "real"],
  float8: [701, 1022, "double precision"],
  bpchar: [1042, 1014, "character"],
  varchar: [1043, 1015, "character varying"],
  date: [1082, 1182, "date"],
  time: [1083, 1183, "time without time zone"],
  timestamp: [1114, 1115, "timestamp without time zone"],
  timestamptz: [1184, 1185, "timestamp with time zone"],
  interval: [1186, 1187, "interval"],
  timetz: [1266, 1270, "time with time zone"],
  bit: [1560, 1561, "bit"],
  varbit: [1562, 1563, "bit varying"],
  numeric: [1700, 1231, "numeric"],
  record: [2249, 2287, "record"],
  uuid: [2950, 2951, "uuid"],
  jsonb: [3802, 3807, "jsonb"],
  int4range: [3904, 3905, "int4range"],
  numrange: [3906, 3907, "numrange"],
  tsrange: [3908, 3909, "tsrange"],
  tstzrange: [3910, 3911, "tstzrange"],
  daterange: [3912, 3913, "daterange"],
  int8range: [3926, 3927, "int8range"],
} as const;

export type PostgresTypeName = keyof typeof postgresTypes;

/** A kind that is missing here has its own name there, or else is text. */
const names: Partial<Record<DataType["kind"], PostgresTypeName>> = {
  ...{ boolean: "bool", bytes: "bytea", decimal: "numeric", float32: "float4", float64: "float8" },
  ...{ int8: "int2", int16: "int2", int32: "int4", int64: "int8" },
  ...{ uint8: "int2", uint16: "int4", uint32: "int8", uint64: "numeric", bignumeric: "numeric" },
};

function nameOf(type: DataType): PostgresTypeName {
  if (type.kind === "array") return type.alias ?? nameOf(type.element);
  if (isPadded(type)) return "bpchar";
  if (type.kind === "text" && type.maxLength !== undefined) return "varchar";
  if ("alias" in type && type.alias && type.alias !== '"char"') return type.alias;
  return names[type.kind] ?? (type.kind in postgresTypes ? (type.kind as PostgresTypeName) : "text");
}

export function postgresTypeOf(type: DataType): PostgresType {
  const name = nameOf(type);
  const [oid, arrayOid, standardName] = postgresTypes[name];
  return type.kind === "array" && !type.alias
    ? { oid: arrayOid, name: `_${name}`, standardName: `${standardName}[]` }
    : { oid, name, standardName };
}

export function typeOfOid(oid: number): { name: PostgresTypeName; isArray: boolean } | undefined {
  const found = Object.entries(postgresTypes).find(([, [own, array]]) => oid === own || oid === array);
  return found && { name: found[0] as PostgresTypeName, isArray: oid === found[1][1] };
}

/** A length, or a precision and scale, as PostgreSQL packs them. */
export function typeModifierOf(type: DataType): number {
  if (type.kind === "array") return typeModifierOf(type.element);
  if (type.kind === "decimal") return type.trimmed ? -1 : (type.precision << 16) + type.scale + 4;
  if (type.kind === "bignumeric" && type.precision) return (type.precision << 16) + ((type.scale ?? 0) & 0x7ff) + 4;
  if (isBits(type)) return type.length ?? -1;
  if (type.kind === "text") return type.maxLength === undefined ? -1 : type.maxLength + 4;
  return (type.kind.startsWith("time") && "places" in type ? type.places : undefined) ?? -1;
}
