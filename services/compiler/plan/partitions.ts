// Expressions for the stored partition of a row.
import { present } from "#lib/errors/assert.ts";
import { once, quoteText } from "#lib/kernel/sql.ts";
import type { Partitioning } from "#lib/plan/clustering.ts";
import { types } from "#lib/types/data-type.ts";
import { bucketSql, type Key, keyClass, rangeKeySql } from "#lib/types/partition-keys.ts";
import { argsOf, type Call, type Column, call, type Expr, type Operation } from "./expr.ts";
import { widenOperation } from "./operations.ts";
import type { Scan } from "./plan.ts";

/** Takes off the conversions that leave a key in its partition. */
export function withoutWidening(expr: Expr): Expr {
  const [inner] = argsOf(expr, widenOperation) ?? [];
  return inner && keyClass(inner.type) === keyClass(expr.type) ? withoutWidening(inner) : expr;
}

/** The columns that a scan is partitioned by, if it reads them all. */
export function keyColumnsOf({ clustering, reads }: Scan): Column[] | undefined {
  const keys = clustering?.partitioning?.keys.map((key) => reads.find(({ field }) => field === key)?.column);
  return keys?.every((key) => key !== undefined) ? keys : undefined;
}

function keysOf(sql: readonly string[], { args }: Call): Key[] {
  return args.map(({ type }, index) => ({ sql: present(sql[index]), type }));
}

const rangeKey: Operation = { name: "range_key", total: true, emit: (args, self) => rangeKeySql(keysOf(args, self)) };

export function rangeKeyOf(keys: readonly Expr[]): Expr {
  return call(rangeKey, keys, types.bytes);
}

/** A binary search that finds one bit a round for all rows at once. Nested CASEs take four times as long on 500 ranges. */
function searchSql(key: string, bounds: readonly string[], step = 1): string {
  if (step > bounds.length) return "0";
  const middles = bounds.filter((_, index) => (index + 1) % (2 * step) === step);
  const list = `[${middles.join(", ")}]`;
  return once(
    searchSql(key, bounds, 2 * step),
    (found) => `(2 * ${found} + CAST(COALESCE(${key} >= ${list}[${found} + 1], false) AS INTEGER))`,
  );
}

/** The bounds of ranges must be known. */
export function storedPartitionOf(keys: readonly Expr[], { kind, partitions, bounds }: Partitioning): Expr {
  const emit: Operation["emit"] = (args, self) =>
    kind === "hash"
      ? bucketSql(keysOf(args, self), partitions)
      : once(rangeKeySql(keysOf(args, self)), (key) =>
          searchSql(
            key,
            present(bounds).map((bound) => `unhex(${quoteText(bound)})`),
          ),
        );
  const name = kind === "hash" ? `bucket_of_${partitions}` : `range_of_${partitions}`;
  return call({ name, total: true, emit }, keys, types.int32);
}

/** How many of the rising numbers are no greater than the value. */
export function rankAmong(value: Expr, numbers: readonly number[]): Expr {
  const emit: Operation["emit"] = ([sql]) => once(present(sql), (key) => searchSql(key, numbers.map(String)));
  return call({ name: `rank_among_${numbers.length}`, total: true, emit }, [value], types.int32);
}
