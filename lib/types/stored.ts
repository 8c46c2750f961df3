// The form of values in shuffle files and internal Parquet. Tables keep it for good, so it may never change.
// A json value is its text, and a jsonb value the one text that lib/routines/json/document.ts prints for it.
import { lambdaName, once, quoteName } from "../kernel/sql.ts";
import { type DataType, types } from "./data-type.ts";

/** Parquet's own interval has no sign and counts milliseconds. */
const storedInterval: DataType = {
  kind: "record",
  fields: [
    { name: "months", type: types.int32 },
    { name: "days", type: types.int32 },
    { name: "micros", type: types.int64 },
  ],
};

export function storedType(type: DataType): DataType {
  switch (type.kind) {
    case "interval":
      return storedInterval;
    case "array":
      return { ...type, element: storedType(type.element) };
    case "map":
      return { ...type, key: storedType(type.key), value: storedType(type.value) };
    case "record":
      return { ...type, fields: type.fields.map(({ name, type }) => ({ name, type: storedType(type) })) };
    default:
      return type;
  }
}

/** Whether Parquet holds the type as it is. */
export function fitsParquet(type: DataType): boolean {
  switch (type.kind) {
    case "array":
      return fitsParquet(type.element);
    case "map":
      return fitsParquet(type.key) && fitsParquet(type.value);
    case "record":
      return type.fields.every((field) => fitsParquet(field.type));
    default:
      return type.kind !== "interval";
  }
}

export function toStored(sql: string, type: DataType): string {
  return convertIntervals(
    sql,
    type,
    (value) => `struct_pack(months := CAST(year(${value}) * 12 + month(${value}) AS INTEGER),
      days := CAST(day(${value}) AS INTEGER),
      micros := hour(${value}) * 3600000000 + minute(${value}) * 60000000 + microsecond(${value}))`,
  );
}

export function fromStored(sql: string, type: DataType): string {
  return convertIntervals(
    sql,
    type,
    (value) => `to_months(${value}['months']) + to_days(${value}['days']) + to_microseconds(${value}['micros'])`,
  );
}

function convertIntervals(sql: string, type: DataType, convert: (interval: string) => string): string {
  if (fitsParquet(type)) return sql;
  const inner = (part: string, partType: DataType): string => convertIntervals(part, partType, convert);
  const unlessNull = (body: (value: string) => string): string =>
    once(sql, (value) => `CASE WHEN ${value} IS NOT NULL THEN ${body(value)} END`);
  const item = lambdaName();
  switch (type.kind) {
    case "array":
      return `list_transform(${sql}, lambda ${item}: ${inner(item, type.element)})`;
    case "map": {
      const entry = `{'key': ${inner(`${item}['key']`, type.key)}, 'value': ${inner(`${item}['value']`, type.value)}}`;
      return `map_from_entries(list_transform(map_entries(${sql}), lambda ${item}: ${entry}))`;
    }
    case "record":
      return unlessNull((value) => {
        const fields = type.fields.map(
          (field, index) =>
            `${quoteName(field.name)} := ${inner(`struct_extract_at(${value}, ${index + 1})`, field.type)}`,
        );
        return `struct_pack(${fields.join(", ")})`;
      });
    default:
      return unlessNull(convert);
  }
}
