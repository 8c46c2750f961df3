// The functions that place stored rows. Files keep their results for good, so a change needs a new `hashVersion`.
import { type DataType, isFloat, isInteger, isNested } from "./data-type.ts";
import { kernelType } from "./forms.ts";

/** The functions are the kernel's. A test holds their values, and fails if a new kernel changes them. */
export const hashVersion = 1;

export interface Key {
  readonly sql: string;
  readonly type: DataType;
}

/** Equal intervals can have different sort keys. */
export function canPartitionBy(type: DataType): boolean {
  return !isNested(type) && type.kind !== "interval";
}

/** The kernel type in which a key is placed: the widest of its kind, so that an int and a long of one value meet. */
export function keyClass(type: DataType): string {
  if (isInteger(type) && type.kind !== "uint64") return "BIGINT";
  if (isFloat(type)) return "DOUBLE";
  return type.kind === "decimal" ? `DECIMAL(38,${type.scale})` : kernelType(type);
}

const widened = ({ sql, type }: Key): string => `CAST(${sql} AS ${keyClass(type)})`;

/** Hashing twice keeps a bucket's keys from sharing the low bits by which the kernel's own hash tables place them. */
export function bucketSql(keys: readonly Key[], buckets: number): string {
  return `CAST(hash(hash(${keys.map(widened).join(", ")})) % ${buckets} AS INTEGER)`;
}

/** Bytes that compare as the keys do. The last, empty text keeps the kernel from packing them into an integer. */
export function rangeKeySql(keys: readonly Key[]): string {
  return `create_sort_key(${[...keys.map(widened), "''"].map((key) => `${key}, 'ASC NULLS LAST'`).join(", ")})`;
}
