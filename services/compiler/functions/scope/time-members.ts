import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { once, raise } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import { microsPer } from "#lib/types/text-sql.ts";
import { literal } from "../../plan/expr.ts";
import { type Check, checked, kernel, lower, message, type Template, total } from "../core/lowering.ts";
import { alias, type Build, type Row, row, rule } from "../core/overloads.ts";
import { formatted } from "./formatting.ts";
import { parseExact } from "./parse-exact.ts";
import { weekdayType } from "./types.ts";

const [earliest, latest] = ["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"];
const microsBeforeEpoch = "62135596800000000";

function inRange(sql: string): string {
  return once(sql, (moment) =>
    checked(
      [
        [
          `${moment} NOT BETWEEN '${earliest}' AND '${latest}'`,
          outOfRange,
          message`${moment} is out of range for DateTime`,
        ],
      ],
      moment,
    ),
  );
}

const micros = kernel("epoch_us");
const span = (microsSql: string): string => `to_microseconds(CAST(${microsSql} AS BIGINT))`;
/** .NET rounds a count of days, hours and so on to whole milliseconds. */
const countOf = (count: string, unit: number): string =>
  span(`CAST(round(${count} * ${unit / 1000}) AS BIGINT) * 1000`);

const later = row("+(timestamp, interval): timestamp", (moment, by) => inRange(`${moment} + ${by}`));
const earlier = row("-(timestamp, interval): timestamp", (moment, by) => inRange(`${moment} - ${by}`));
const between = row("-(timestamp, timestamp): interval", (a, b) => span(`${micros(a)} - ${micros(b)}`));
const sum = row("+(interval, interval): interval", (a, b) => `${a} + ${b}`);
const difference = row("-(interval, interval): interval", (a, b) => `${a} - ${b}`);
const negation = row("-(interval): interval", (length) => `- ${length}`);

export const timeOperators: readonly Row[] = [later, earlier, between, sum, difference, negation];

const units = {
  Day: microsPer.day,
  Hour: microsPer.hour,
  Minute: microsPer.minute,
  Second: microsPer.second,
  Millisecond: microsPer.millisecond,
};
const unitsInNext = { Day: undefined, Hour: 24, Minute: 60, Second: 60, Millisecond: 1000 };

const unitRows = Object.entries(units).flatMap(([unit, size]) => {
  const cycle = unitsInNext[unit as keyof typeof units];
  return [
    row(`timestamp#Add${unit}s(float64): timestamp`, (moment, count) => inRange(`${moment} + ${countOf(count, size)}`)),
    row(`TimeSpan.From${unit}s(float64): interval`, (count) => countOf(count, size)),
    row(`interval#Total${unit}s: float64`, (length) => `${micros(length)} / ${size}`, total),
    row(`interval#${unit}s: int32`, (length) => `${micros(length)} // ${size}${cycle ? ` % ${cycle}` : ""}`, total),
  ];
});

const constructed: Template = (year, month, day, hour = "0", minute = "0", second = "0", milli = "0") => {
  const clock = [hour, minute, second, milli];
  const limits = [23, 59, 59, 999].map((most, index) => ` AND ${clock[index]} BETWEEN 0 AND ${most}`).join("");
  const written = message`${year}-${month}-${day} ${hour}:${minute}:${second}.${milli} is not a valid DateTime`;
  const moment = `TRY(make_timestamp(${year}, ${month}, ${day}, ${hour}, ${minute}, ${second})) + to_milliseconds(${milli})`;
  return `COALESCE(CASE WHEN ${year} BETWEEN 1 AND 9999${limits} THEN ${moment} END, ${raise(outOfRange, written)})`;
};

const fromTicks: Template = (ticks) => inRange(`make_timestamp(${ticks} // 10 - ${microsBeforeEpoch})`);

/** With and without a Kind, which changes nothing. */
function constructors(parameters: string, template: Template): Row[] {
  const form = row(`new DateTime(${parameters}): timestamp`, template);
  return [form, rule(`new DateTime(${parameters}, DateTimeKind)`, (...args) => form.build(...args.slice(0, -1)))];
}

const integers = (count: number): string => Array(count).fill("int32").join(", ");

function spanOf(sizes: readonly number[]): Row {
  const template: Template = (...counts) =>
    span(counts.map((count, index) => `CAST(${count} AS BIGINT) * ${sizes[index]}`).join(" + "));
  return row(`new TimeSpan(${integers(sizes.length)}): interval`, template);
}

const same: Build = (value) => value;
const validYear = (year: string): Check[] => [
  [`${year} NOT BETWEEN 1 AND 9999`, outOfRange, message`the year ${year} is out of range`],
];
const shortFormats = { ShortDate: "d", LongDate: "D", ShortTime: "t", LongTime: "T" };

export const timeMembers: readonly Row[] = alias(
  [
    ...[3, 6, 7].flatMap((count) => constructors(integers(count), constructed)),
    ...constructors("int64", fromTicks),
    rule("new DateTime()", () => literal(earliest, types.timestamp)),
    rule("DateTime.MinValue", () => literal(earliest, types.timestamp)),
    rule("DateTime.MaxValue", () => literal(latest, types.timestamp)),
    rule("DateTime.ParseExact(text, text, CultureInfo, DateTimeStyles?)", parseExact),
    rule("DateTime.ParseExact(text, text[], CultureInfo, DateTimeStyles)", parseExact),
    rule("DateTime.SpecifyKind(timestamp, DateTimeKind)", same),
    // Before its epoch, the fraction is still a time of day.
    row("DateTime.FromOADate(float64): timestamp", (days) =>
      inRange(`TIMESTAMP '1899-12-30' + ${countOf(`(trunc(${days}) + abs(${days} - trunc(${days})))`, microsPer.day)}`),
    ),
    row("DateTime.IsLeapYear(int32): boolean", (year) => `day(last_day(make_date(${year}, 2, 1))) = 29`, {
      checks: validYear,
    }),
    row(
      "DateTime.DaysInMonth(int32, int32): int32",
      (year, month) => `day(last_day(make_date(${year}, ${month}, 1)))`,
      {
        checks: validYear,
      },
    ),
    ...["Year", "Month", "Day", "Hour", "Minute", "Second", "DayOfYear"].map((part) =>
      row(`timestamp#${part}: int32`, kernel(part.toLowerCase()), total),
    ),
    row("timestamp#Millisecond: int32", (moment) => `millisecond(${moment}) % 1000`, total),
    rule("timestamp#DayOfWeek", (moment) => lower("DayOfWeek", [moment], weekdayType, kernel("dayname"), total)),
    rule("timestamp#IsDaylightSavingTime()", () => literal(false, types.boolean)),
    row("timestamp#Date: timestamp", (moment) => `date_trunc('day', ${moment})`, total),
    row("timestamp#TimeOfDay: interval", (moment) => span(micros(`CAST(${moment} AS TIME)`))),
    row("timestamp#Ticks: int64", (moment) => `(${micros(moment)} + ${microsBeforeEpoch}) * 10`),
    row("timestamp#AddMonths(int32): timestamp", (moment, count) => inRange(`${moment} + to_months(${count})`)),
    row("timestamp#AddYears(int32): timestamp", (moment, count) => inRange(`${moment} + to_years(${count})`)),
    row("timestamp#AddTicks(int64): timestamp", (moment, ticks) =>
      inRange(`${moment} + ${span(`floor(${ticks} * 0.1)`)}`),
    ),
    rule("timestamp#Add(interval)", later.build),
    rule("timestamp#Subtract(interval)", earlier.build),
    rule("timestamp#Subtract(timestamp)", between.build),
    rule("timestamp#ToUniversalTime()", same),
    ...Object.entries(shortFormats).map(([name, format]) =>
      rule(`timestamp#To${name}String()`, (moment) => formatted(moment, format)),
    ),
    ...unitRows,
    spanOf([units.Hour, units.Minute, units.Second]),
    spanOf(Object.values(units).slice(0, 4)),
    spanOf(Object.values(units)),
    ...["new TimeSpan", "TimeSpan.FromTicks"].map((name) =>
      row(`${name}(int64): interval`, (ticks) => span(`${ticks} // 10`), total),
    ),
    rule("TimeSpan.Zero", () => literal("00:00:00", types.interval)),
    ...Object.entries(units).map(([unit, size]) =>
      rule(`TimeSpan.TicksPer${unit}`, () => literal(size * 10, types.int64)),
    ),
    row("interval#Ticks: int64", (length) => `${micros(length)} * 10`),
    row("interval#Duration(): interval", (length) => span(`abs(${micros(length)})`)),
    rule("interval#Negate()", negation.build),
    rule("interval#Add(interval)", sum.build),
    rule("interval#Subtract(interval)", difference.build),
  ],
  { ToLocalTime: "ToUniversalTime" },
);
