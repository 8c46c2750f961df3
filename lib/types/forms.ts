import { quoteName } from "../kernel/sql.ts";
import { type DataType, type RangeKind, rangeKinds, type SimpleKind } from "./data-type.ts";

export type Dialect = "sql" | "scope";

interface Forms {
  readonly kernel: string;
  readonly sql: string;
  readonly scope: string;
  /** Typical bytes per value, for estimates. */
  readonly width: number;
}

const rangeForms = Object.fromEntries(
  rangeKinds.map((kind): [RangeKind, Forms] => [kind, { kernel: "VARCHAR", sql: kind, scope: kind, width: 32 }]),
) as Record<RangeKind, Forms>;

const simpleForms: Record<SimpleKind, Forms> = {
  ...rangeForms,
  null: { kernel: "INTEGER", sql: "unknown", scope: "null", width: 1 },
  boolean: { kernel: "BOOLEAN", sql: "boolean", scope: "bool", width: 1 },
  int8: { kernel: "TINYINT", sql: "tinyint", scope: "sbyte", width: 1 },
  int16: { kernel: "SMALLINT", sql: "smallint", scope: "short", width: 2 },
  int32: { kernel: "INTEGER", sql: "integer", scope: "int", width: 4 },
  int64: { kernel: "BIGINT", sql: "bigint", scope: "long", width: 8 },
  uint8: { kernel: "UTINYINT", sql: "utinyint", scope: "byte", width: 1 },
  uint16: { kernel: "USMALLINT", sql: "usmallint", scope: "ushort", width: 2 },
  uint32: { kernel: "UINTEGER", sql: "uinteger", scope: "uint", width: 4 },
  uint64: { kernel: "UBIGINT", sql: "ubigint", scope: "ulong", width: 8 },
  float32: { kernel: "FLOAT", sql: "real", scope: "float", width: 4 },
  float64: { kernel: "DOUBLE", sql: "double precision", scope: "double", width: 8 },
  char: { kernel: "VARCHAR", sql: "text", scope: "char", width: 4 },
  bytes: { kernel: "BLOB", sql: "bytea", scope: "byte[]", width: 32 },
  date: { kernel: "DATE", sql: "date", scope: "DateTime", width: 4 },
  time: { kernel: "TIME", sql: "time", scope: "TimeSpan", width: 8 },
  // Microseconds since midnight in UTC, which may lie outside that day, and the zone's seconds west. They sort as PostgreSQL's do.
  timetz: { kernel: "STRUCT(utc BIGINT, west INTEGER)", sql: "timetz", scope: "timetz", width: 12 },
  timestamp: { kernel: "TIMESTAMP", sql: "timestamp", scope: "DateTime", width: 8 },
  timestamptz: { kernel: "TIMESTAMPTZ", sql: "timestamptz", scope: "DateTime", width: 8 },
  interval: { kernel: "INTERVAL", sql: "interval", scope: "TimeSpan", width: 16 },
  uuid: { kernel: "UUID", sql: "uuid", scope: "Guid", width: 16 },
  json: { kernel: "VARCHAR", sql: "json", scope: "json", width: 96 },
  jsonb: { kernel: "VARCHAR", sql: "jsonb", scope: "jsonb", width: 96 },
  bignumeric: { kernel: "VARCHAR", sql: "numeric", scope: "bignumeric", width: 48 },
  bit: { kernel: "VARCHAR", sql: "bit", scope: "bit", width: 24 },
  varbit: { kernel: "VARCHAR", sql: "varbit", scope: "varbit", width: 24 },
};

function formsOf(type: DataType): Forms {
  switch (type.kind) {
    case "text":
      return {
        kernel: "VARCHAR",
        sql:
          type.maxLength && type.alias !== '"char"'
            ? `${type.padded ? "char" : "varchar"}(${type.maxLength})`
            : (type.enumeration?.name ?? type.alias ?? (type.padded ? "bpchar" : "text")),
        scope: "string",
        width: 24,
      };
    case "decimal": {
      const digits = `(${type.precision},${type.scale})`;
      const sql = type.trimmed ? "numeric" : `numeric${digits}`;
      return { kernel: `DECIMAL${digits}`, sql, scope: "decimal", width: type.precision > 18 ? 16 : 8 };
    }
    case "array": {
      const { kernel, sql, scope, width } = formsOf(type.element);
      return { kernel: `${kernel}[]`, sql: `${sql}[]`, scope: `SQL.ARRAY<${scope}>`, width: 4 * width };
    }
    case "map": {
      const [key, value] = [formsOf(type.key), formsOf(type.value)];
      return {
        kernel: `MAP(${key.kernel}, ${value.kernel})`,
        sql: `map(${key.sql}, ${value.sql})`,
        scope: `SQL.MAP<${key.scope}, ${value.scope}>`,
        width: 4 * (key.width + value.width),
      };
    }
    case "record": {
      const fields = type.fields.map(({ name, type }) => ({ name, ...formsOf(type) }));
      return {
        kernel: `STRUCT(${fields.map((field) => `${quoteName(field.name)} ${field.kernel}`).join(", ")})`,
        sql: `record(${fields.map((field) => `${field.name} ${field.sql}`).join(", ")})`,
        scope: "record",
        width: fields.reduce((total, field) => total + field.width, 0),
      };
    }
    default: {
      const forms = simpleForms[type.kind];
      const sizes = type.precision ? `${type.precision},${type.scale}` : type.length;
      return sizes ? { ...forms, sql: `${forms.sql}(${sizes})` } : type.alias ? { ...forms, sql: type.alias } : forms;
    }
  }
}

export function kernelType(type: DataType): string {
  return formsOf(type).kernel;
}

/** The type as users of a dialect write it. */
export function typeName(type: DataType, dialect: Dialect = "sql"): string {
  return formsOf(type)[dialect];
}

export function typicalWidth(type: DataType): number {
  return formsOf(type).width;
}

/** Whether the kernel holds both alike, so that their values compare and hash alike. */
export function sameKernelType(a: DataType, b: DataType): boolean {
  return kernelType(a) === kernelType(b);
}

/** Tells apart the types that the kernel holds alike, but that print or compare differently. */
export function typeKey(type: DataType): string {
  const { kernel, sql, scope } = formsOf(type);
  if (scope.includes("bignumeric")) return `big${sql}`;
  return /\bjson|\bchar\(|\bbpchar|(?:bit|range)\b/.test(sql) ? sql : kernel;
}
