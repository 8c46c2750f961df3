import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { once } from "#lib/kernel/sql.ts";
import { firstDay, lastDay } from "#lib/routines/time/calendar.ts";
import { types } from "#lib/types/data-type.ts";
import { clockMicros, microsPer } from "#lib/types/text-sql.ts";
import { instantSql, localSql, ownClockSql, zonedTimeSql } from "#lib/types/zones.ts";
import type { Expr } from "../../plan/expr.ts";
import { toInstant, toLocal } from "../core/conversions.ts";
import { nonZero } from "../core/decimal-division.ts";
import { type Check, lower, message, type Template, type Traits, total } from "../core/lowering.ts";
import { type Build, type Row, row, rule } from "../core/overloads.ts";
import { currentZone, inZone } from "../core/session.ts";
import { allMonths, intervalOf } from "../core/time-limits.ts";

const plus: Template = (a, b) => `${a} + ${b}`;
const minus: Template = (a, b) => `${a} - ${b}`;

function commuting(
  symbol: string,
  left: string,
  right: string,
  result: string,
  template: Template,
  traits?: Traits,
): Row[] {
  const form = row(`${symbol}(${left}, ${right}): ${result}`, template, traits);
  return [form, rule(`${symbol}(${right}, ${left})`, (a, b) => form.build(b, a))];
}

/** The kernel's dates go further both ways than PostgreSQL's. */
function byDays(sign: "+" | "-"): [Template, Traits] {
  const checks = (day: string, count: string): Check[] => [
    [
      `${day} - DATE '1970-01-01' ${sign} ${count} NOT BETWEEN ${firstDay} AND ${lastDay} AND isfinite(${day})`,
      outOfRange,
      message`${day} ${`'${sign}'`} ${count} is out of range for a date`,
    ],
  ];
  return [(day, count) => `${day} ${sign} CAST(${count} AS INTEGER)`, { checks }];
}

const later = row("+(timestamp, interval): timestamp", plus);
const earlier = row("-(timestamp, interval): timestamp", minus);

/** Months and days move the clocks of the session's zone, so a day may have 23 or 25 hours. The rest is elapsed time. */
function moved(sign: "+" | "-"): Build {
  return (instant: Expr, interval: Expr) => {
    const zone = currentZone();
    if (typeof zone === "number") return toInstant((sign === "+" ? later : earlier).build(toLocal(instant), interval));
    const template: Template = (moment, i) => {
      const local = `${localSql(moment, zone)} ${sign} (${intervalOf(allMonths(i), `day(${i})`, "0")})`;
      const day = `CASE WHEN ${allMonths(i)} = 0 AND day(${i}) = 0 THEN ${moment} ELSE ${instantSql(local, zone)} END`;
      return instantSql(`${localSql(day, 0)} ${sign} to_microseconds(${clockMicros(i)})`, 0);
    };
    return lower(inZone(sign, zone), [instant, interval], types.timestamptz, template);
  };
}

/** What is left of a month spills into days, and of a day into the time. */
function scaled(symbol: "*" | "/"): Template {
  const toMicros = (sql: string): string => `round_even((${sql}) * 1e6, 0) / 1e6`;
  const spilt = (i: string, by: string, months: string, days: string): string =>
    once(toMicros(`(${months} - trunc(${months})) * 30`), (monthDays) =>
      once(toMicros(`(${days} - trunc(${days}) + ${monthDays} - trunc(${monthDays})) * 86400`), (seconds) =>
        intervalOf(
          `trunc(${months})`,
          `trunc(${days}) + trunc(${monthDays}) + trunc(${seconds} / 86400)`,
          `round_even(${clockMicros(i)} ${symbol} ${by} + ${seconds} % 86400 * ${microsPer.second}, 0)`,
        ),
      ),
    );
  return (i, by) =>
    once(`${allMonths(i)} ${symbol} ${by}`, (months) =>
      once(`day(${i}) ${symbol} ${by}`, (days) => spilt(i, by, months, days)),
    );
}

export const withinDay = (micros: string): string =>
  `((${micros}) % ${microsPer.day} + ${microsPer.day}) % ${microsPer.day}`;

function aroundTheClock(sign: "+" | "-"): Template {
  return (time, i) => zonedTimeSql(withinDay(`${ownClockSql(time)} ${sign} ${clockMicros(i)}`), `-(${time}).west`);
}

const between = row("-(timestamp, timestamp): interval", minus);

/** Where a quoted literal fits several forms, the first is taken. */
export const timeOperators: readonly Row[] = [
  row("+(interval, interval): interval", plus),
  later,
  rule("+(interval, timestamp)", (interval, moment) => later.build(moment, interval)),
  rule("+(timestamptz, interval)", moved("+")),
  rule("+(interval, timestamptz)", (interval, moment) => moved("+")(moment, interval)),
  ...commuting("+", "date", "int64", "date", ...byDays("+")),
  ...commuting("+", "time", "interval", "time", plus),
  ...commuting("+", "date", "time", "timestamp", plus),
  ...commuting("+", "timetz", "interval", "timetz", aroundTheClock("+")),
  ...commuting("+", "date", "timetz", "timestamptz", (day, time) =>
    instantSql(`${day} + to_microseconds((${time}).utc)`, 0),
  ),
  row("-(date, date): int32", minus, {
    checks: (a, b) => [[`isinf(${a}) OR isinf(${b})`, outOfRange, "'cannot subtract infinite dates'"]],
  }),
  between,
  rule("-(timestamptz, timestamptz)", (a, b) => between.build(toLocal(a, 0), toLocal(b, 0))),
  row("-(time, time): interval", (a, b) => `to_microseconds(epoch_us(${a}) - epoch_us(${b}))`, total),
  row("-(interval, interval): interval", minus),
  row("-(date, int64): date", ...byDays("-")),
  earlier,
  rule("-(timestamptz, interval)", moved("-")),
  row("-(time, interval): time", minus),
  row("-(timetz, interval): timetz", aroundTheClock("-")),
  row("-(interval): interval", (interval) => `- ${interval}`),
  ...commuting("*", "interval", "float64", "interval", scaled("*")),
  row("/(interval, float64): interval", scaled("/"), { checks: (_, by) => [nonZero(by)] }),
];
