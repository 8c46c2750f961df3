// The kernel holds a range as the text that PostgreSQL prints for it in UTC.
import { quoteText, routineSql } from "../kernel/sql.ts";
import type { WrittenRange } from "../routines/range/text.ts";
import type { RangeKind } from "./data-type.ts";

export function rangePartSql(text: string, part: keyof WrittenRange): string {
  return routineSql("rangePart", text, quoteText(part));
}

/** From the printed bounds, which are null where they are missing. */
export function rangeSql(kind: RangeKind, lower: string, upper: string, brackets: string): string {
  return routineSql("range", quoteText(kind), `COALESCE(${lower}, '')`, `COALESCE(${upper}, '')`, brackets);
}
