import { columnsIn } from "../../plan/columns.ts";
import type { Column, Subquery } from "../../plan/expr.ts";
import type { Ids } from "../../plan/program.ts";

/** Fields that hold no column of the subquery's own. */
const borrowed = new Set([
  "source",
  "operation",
  "reducer",
  "type",
  "statistics",
  "clustering",
  "runs",
  "indexes",
  "call",
  "crossing",
  "feedback",
]);

/** The subquery with new ids for its own columns. One expression may mention it twice, as `(a, b) < (c, d)` does `a`. */
export function withOwnColumns(subquery: Subquery, ids: Ids): Subquery {
  const renamed = new Map(columnsIn(subquery));
  const copy = (part: unknown): unknown => {
    if (typeof part !== "object" || part === null) return part;
    if (Array.isArray(part)) return part.map(copy);
    if (!("kind" in part) || part.kind !== "column") {
      return Object.fromEntries(
        Object.entries(part).map(([key, value]) => [key, borrowed.has(key) ? value : copy(value)]),
      );
    }
    const column = part as Column;
    if (!renamed.has(column.id)) renamed.set(column.id, ids.like(column));
    return renamed.get(column.id);
  };
  return copy(subquery) as Subquery;
}
