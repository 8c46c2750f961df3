// What timestamp(3) and interval day to minute keep of a value.
import { once } from "#lib/kernel/sql.ts";
import { type DataType, type TimeLimits, types } from "#lib/types/data-type.ts";
import { clockMicros, microsPer, timeOfMicros } from "#lib/types/text-sql.ts";
import { ownClockSql, zonedTimeSql } from "#lib/types/zones.ts";
import type { Expr } from "../../plan/expr.ts";
import { lower } from "./lowering.ts";

type TimeType = TimeLimits & { readonly kind: "time" | "timetz" | "timestamp" | "timestamptz" | "interval" };

export function isTimeType(type: DataType): type is TimeType {
  return /^(?:time|interval)/.test(type.kind);
}

export const allMonths = (interval: string): string => `(year(${interval}) * 12 + month(${interval}))`;

export function intervalOf(months: string, days: string, micros: string): string {
  return `to_months(CAST(${months} AS INTEGER)) + to_days(CAST(${days} AS INTEGER)) + to_microseconds(CAST(${micros} AS BIGINT))`;
}

/** PostgreSQL rounds away from its own epoch, the year 2000. */
const microsTo2000 = 946_684_800_000_000;

export function withinLimits(value: Expr, { kind, places = 6, qualifier = "second" }: TimeType): Expr {
  const last = qualifier.split(" ").at(-1);
  // The kernel's literal for one unit has no smaller ones.
  if ((places === 6 && last === "second") || (value.kind === "literal" && value.value?.endsWith(` ${last}`)))
    return value;
  const step = 10 ** (6 - places);
  const rounded = (sql: string): string =>
    once(sql, (micros) => `(${micros} + sign(${micros}) * ${Math.floor(step / 2)}) // ${step} * ${step}`);
  const template = (sql: string): string => {
    if (kind === "time") return timeOfMicros(rounded(`epoch_us(${sql})`));
    if (kind === "timetz") return zonedTimeSql(rounded(ownClockSql(sql)), `-(${sql}).west`);
    if (kind !== "interval")
      return `CASE WHEN isfinite(${sql}) THEN make_${kind}(${rounded(`epoch_us(${sql}) - ${microsTo2000}`)} + ${microsTo2000}) ELSE ${sql} END`;
    if (last === "year" || last === "month")
      return intervalOf(last === "year" ? `year(${sql}) * 12` : allMonths(sql), "0", "0");
    const unit = last === "hour" || last === "minute" ? microsPer[last] : undefined;
    const clock = last === "day" ? "0" : unit ? `${clockMicros(sql)} // ${unit} * ${unit}` : rounded(clockMicros(sql));
    return intervalOf(allMonths(sql), `day(${sql})`, clock);
  };
  return lower(`to ${last}(${places})`, [value], types[kind], template);
}
