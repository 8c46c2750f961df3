import { notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { once } from "#lib/kernel/sql.ts";
import { decimal, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { clockMicros, microsPer } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { convert } from "../core/conversions.ts";
import { nonZero } from "../core/decimal-division.ts";
import { constant } from "../core/literals.ts";
import { type Check, kernel, lower, message, type Template, total } from "../core/lowering.ts";
import { tenTo } from "../core/numbers.ts";
import { type Build, type Row, row, rule } from "../core/overloads.ts";

const plus: Template = (a, b) => `${a} + ${b}`;
const minus: Template = (a, b) => `${a} - ${b}`;

/** The job's zone is UTC, so a timestamp with a zone computes as one without. */
function zoned(build: Build): Build {
  const unzoned = (arg: Expr): Expr => (arg.type.kind === "timestamptz" ? convert(arg, types.timestamp, "sql") : arg);
  return (...args) => convert(build(...args.map(unzoned)), types.timestamptz, "sql");
}

function commuting(symbol: string, left: string, right: string, result: string, template: Template): Row[] {
  const form = row(`${symbol}(${left}, ${right}): ${result}`, template);
  return [form, rule(`${symbol}(${right}, ${left})`, (a, b) => form.build(b, a))];
}

const later = row("+(timestamp, interval): timestamp", plus);
const earlier = row("-(timestamp, interval): timestamp", minus);

/** Where a quoted literal fits several forms, the first is taken. */
export const timeOperators: readonly Row[] = [
  row("+(interval, interval): interval", plus),
  later,
  rule("+(interval, timestamp)", (interval, moment) => later.build(moment, interval)),
  rule("+(timestamptz, interval)", zoned(later.build)),
  rule("+(interval, timestamptz)", (interval, moment) => zoned(later.build)(moment, interval)),
  ...commuting("+", "date", "int64", "date", (day, count) => `${day} + CAST(${count} AS INTEGER)`),
  ...commuting("+", "time", "interval", "time", plus),
  ...commuting("+", "date", "time", "timestamp", plus),
  row("-(date, date): int32", minus, {
    checks: (a, b) => [[`isinf(${a}) OR isinf(${b})`, outOfRange, "'cannot subtract infinite dates'"]],
  }),
  row("-(timestamp, timestamp): interval", minus),
  row(
    "-(timestamptz, timestamptz): interval",
    (a, b) => `make_timestamp(epoch_us(${a})) - make_timestamp(epoch_us(${b}))`,
  ),
  row("-(time, time): interval", (a, b) => `to_microseconds(epoch_us(${a}) - epoch_us(${b}))`, total),
  row("-(interval, interval): interval", minus),
  row("-(date, int64): date", (day, count) => `${day} - CAST(${count} AS INTEGER)`),
  earlier,
  rule("-(timestamptz, interval)", zoned(earlier.build)),
  row("-(time, interval): time", minus),
  row("-(interval): interval", (interval) => `- ${interval}`),
  ...commuting("*", "interval", "float64", "interval", (interval, factor) => `${interval} * ${factor}`),
  row("/(interval, float64): interval", (interval, by) => `${interval} / ${by}`, { checks: (_, by) => [nonZero(by)] }),
];

interface Field {
  /** The field times 10^scale, as an integer. */
  readonly units: Template;
  readonly precision: number;
  readonly scale: number;
}

const whole = (units: Template): Field => ({ units, precision: 9, scale: 0 });
const parts = (...names: string[]): Record<string, Field> =>
  Object.fromEntries(names.map((name) => [name, whole((value) => `date_part('${name}', ${value})`)]));
const micros: Template = kernel("microsecond");
const epoch = (units: Template): Field => ({ units, precision: 24, scale: 6 });

/** There is no year 0. */
const era = (name: string): Field =>
  whole((value) => once(`${name}(${value})`, (year) => `CASE WHEN ${year} > 0 THEN ${year} ELSE ${year} - 1 END`));

const dayFields = {
  ...parts("month", "day", "quarter", "week", "dow", "isodow", "doy", "decade", "century", "millennium"),
  year: era("year"),
  isoyear: era("isoyear"),
};

const clockFields = {
  ...parts("minute"),
  hour: { units: kernel("hour"), precision: 10, scale: 0 },
  second: { units: micros, precision: 8, scale: 6 },
  millisecond: { units: micros, precision: 8, scale: 3 },
  microsecond: whole(micros),
  epoch: epoch(kernel("epoch_us")),
};

const fields: Readonly<Record<string, Readonly<Record<string, Field>>>> = {
  date: { ...dayFields, epoch: { units: kernel("epoch"), precision: 18, scale: 0 } },
  timestamp: { ...dayFields, ...clockFields },
  time: clockFields,
  interval: {
    ...parts("year", "month", "day", "quarter", "decade", "century", "millennium"),
    ...clockFields,
    // A year counts 365.25 days and a month 30.
    epoch: epoch(
      (i) =>
        `CAST(year(${i}) * 1461 + month(${i}) * 120 + day(${i}) * 4 AS HUGEINT) * ${microsPer.day / 4} + ${clockMicros(i)}`,
    ),
  },
};

function choose<T>(field: Expr, choices: Readonly<Record<string, T>>, of: Expr): readonly [string, T] {
  const written = constant(field, "the field of a date or time").toLowerCase();
  const name = written.replace(/s$/, "");
  const choice = Object.hasOwn(choices, name) ? choices[name] : undefined;
  if (choice) return [name, choice];
  throw unknownName(`${typeName(of.type)} field`, written).hinting(didYouMean(written, Object.keys(choices)));
}

function extract(field: Expr, value: Expr): Expr {
  const [name, { units, precision, scale }] = choose(field, fields[value.type.kind] ?? {}, value);
  const template: Template = (sql) =>
    scale === 0 ? units(sql) : `CAST(${units(sql)} AS DECIMAL(${precision},0)) * ${tenTo(-scale)}`;
  return lower(name, [value], decimal(precision, scale), template, total);
}

function datePart(field: Expr, value: Expr): Expr {
  const [name, { units, scale }] = choose(field, fields[value.type.kind] ?? {}, value);
  return lower(name, [value], types.float64, (sql) => `(${units(sql)}) / 1e${scale}`, total);
}

const plainUnits = [
  "year",
  "quarter",
  "month",
  "day",
  "hour",
  "minute",
  "second",
  "millisecond",
  "microsecond",
  "decade",
];
const truncations = (units: readonly string[]): Record<string, Template> =>
  Object.fromEntries(units.map((unit) => [unit, (value) => `date_trunc('${unit}', ${value})`]));
/** Centuries begin in a year that ends in 01. */
const fromYearOne =
  (unit: string): Template =>
  (moment) =>
    `date_trunc('${unit}', ${moment} - INTERVAL 1 YEAR) + INTERVAL 1 YEAR`;
const momentTruncations = {
  ...truncations([...plainUnits, "week"]),
  century: fromYearOne("century"),
  millennium: fromYearOne("millennium"),
};

function truncate(field: Expr, value: Expr): Expr {
  const [name, template] = choose(
    field,
    value.type.kind === "interval" ? truncations(plainUnits) : momentTruncations,
    value,
  );
  return lower(`start of ${name}`, [value], value.type, template, total);
}

/** PostgreSQL reads abbreviations and offsets by rules of its own, so only the names of places are taken. */
function atZone(zone: Expr, moment: Expr): Expr {
  const name = constant(zone, "a time zone");
  const type = moment.type.kind === "timestamp" ? types.timestamptz : types.timestamp;
  if (/^(?:utc|gmt)$/i.test(name)) return convert(moment, type, "sql");
  if (!name.includes("/"))
    throw notSupported(`the time zone "${name}"`).hinting("name a place, such as 'Europe/Paris'");
  try {
    new Intl.DateTimeFormat("en", { timeZone: name });
  } catch {
    throw unknownName("time zone", name);
  }
  return lower("timezone", [zone, moment], type, kernel("timezone"));
}

const validYear = (year: string): Check => [`${year} < 1`, outOfRange, message`the year ${year} is out of range`];

const bin = row(
  "date_bin(interval, timestamp, timestamp): timestamp",
  (stride, moment, origin) =>
    once(
      `epoch_us(${stride})`,
      (step) =>
        `${moment} - to_microseconds(((epoch_us(${moment}) - epoch_us(${origin})) % ${step} + ${step}) % ${step})`,
    ),
  {
    checks: (stride) => [
      [
        `year(${stride}) <> 0 OR month(${stride}) <> 0 OR epoch_us(${stride}) <= 0`,
        invalidValue,
        message`date_bin needs a positive stride without months, not ${stride}`,
      ],
    ],
  },
);

const makeInterval: Template = (...counts) =>
  ["years", "months", "weeks", "days", "hours", "minutes", "seconds"]
    .slice(0, counts.length)
    .map((unit, index) => `to_${unit}(${index < 4 ? `CAST(${counts[index]} AS INTEGER)` : counts[index]})`)
    .join(" + ");

export const timeFunctions: readonly Row[] = [
  ...["timestamp", "date", "time", "interval"].map((kind) => rule(`extract(text, ${kind})`, extract)),
  ...["timestamp", "time", "interval"].map((kind) => rule(`date_part(text, ${kind})`, datePart)),
  ...["year", "quarter", "month", "day"].map((name) => row(`${name}(timestamp): int32`, kernel(name), total)),
  rule("date_trunc(text, timestamp)", truncate),
  rule("date_trunc(text, timestamptz)", zoned(truncate)),
  rule("date_trunc(text, date)", (field, day) => zoned(truncate)(field, convert(day, types.timestamp, "sql"))),
  rule("date_trunc(text, interval)", truncate),
  bin,
  rule("date_bin(interval, timestamptz, timestamptz)", zoned(bin.build)),
  row("age(timestamp, timestamp): interval", kernel("age")),
  rule("date(any)", (value) => convert(value, types.date, "sql")),
  row("isfinite(timestamp): boolean", kernel("isfinite"), total),
  row("make_date(int64, int64, int64): date", kernel("make_date"), { checks: (year) => [validYear(year)] }),
  row("make_time(int64, int64, float64): time", kernel("make_time")),
  row("make_timestamp(int64, int64, int64, int64, int64, float64): timestamp", kernel("make_timestamp"), {
    checks: (year) => [validYear(year)],
  }),
  row("make_interval(int64, int64?, int64?, int64?, int64?, int64?, float64?): interval", makeInterval),
  row("to_timestamp(float64): timestamptz", kernel("to_timestamp")),
  rule("timezone(text, timestamptz)", atZone),
  rule("timezone(text, timestamp)", atZone),
];
