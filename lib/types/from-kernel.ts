import { type DuckDBType, DuckDBTypeId } from "@duckdb/node-api";
import { arrayOf, type DataType, decimal, types } from "./data-type.ts";

const simpleTypes: Partial<Record<DuckDBTypeId, DataType>> = {
  [DuckDBTypeId.SQLNULL]: types.null,
  [DuckDBTypeId.BOOLEAN]: types.boolean,
  [DuckDBTypeId.TINYINT]: types.int8,
  [DuckDBTypeId.SMALLINT]: types.int16,
  [DuckDBTypeId.INTEGER]: types.int32,
  [DuckDBTypeId.BIGINT]: types.int64,
  [DuckDBTypeId.UTINYINT]: types.uint8,
  [DuckDBTypeId.USMALLINT]: types.uint16,
  [DuckDBTypeId.UINTEGER]: types.uint32,
  [DuckDBTypeId.UBIGINT]: types.uint64,
  [DuckDBTypeId.FLOAT]: types.float32,
  [DuckDBTypeId.DOUBLE]: types.float64,
  [DuckDBTypeId.VARCHAR]: types.text,
  [DuckDBTypeId.ENUM]: types.text,
  [DuckDBTypeId.BLOB]: types.bytes,
  [DuckDBTypeId.DATE]: types.date,
  [DuckDBTypeId.TIME]: types.time,
  [DuckDBTypeId.TIME_NS]: types.time,
  // Parquet's times with a zone are all in UTC.
  [DuckDBTypeId.TIME_TZ]: types.time,
  [DuckDBTypeId.TIMESTAMP]: types.timestamp,
  [DuckDBTypeId.TIMESTAMP_S]: types.timestamp,
  [DuckDBTypeId.TIMESTAMP_MS]: types.timestamp,
  [DuckDBTypeId.TIMESTAMP_NS]: types.timestamp,
  [DuckDBTypeId.TIMESTAMP_TZ]: types.timestamptz,
  [DuckDBTypeId.INTERVAL]: types.interval,
  [DuckDBTypeId.UUID]: types.uuid,
};

/** Our type for one that the kernel found in a file, if we have one. The kernel can cast to it. */
export function fromKernelType(type: DuckDBType): DataType | undefined {
  switch (type.typeId) {
    case DuckDBTypeId.DECIMAL:
      return decimal(type.width, type.scale);
    case DuckDBTypeId.LIST:
    case DuckDBTypeId.ARRAY: {
      const element = fromKernelType(type.valueType);
      return element && arrayOf(element);
    }
    case DuckDBTypeId.MAP: {
      const [key, value] = [fromKernelType(type.keyType), fromKernelType(type.valueType)];
      return key && value && { kind: "map", key, value };
    }
    case DuckDBTypeId.STRUCT: {
      const fields = type.entryNames.flatMap((name) => {
        const fieldType = fromKernelType(type.typeForEntry(name));
        return fieldType ? [{ name, type: fieldType }] : [];
      });
      return fields.length === type.entryCount ? { kind: "record", fields } : undefined;
    }
    default:
      return simpleTypes[type.typeId];
  }
}
