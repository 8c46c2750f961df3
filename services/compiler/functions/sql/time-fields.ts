// extract, date_part and date_trunc.

import { unknownName } from "#lib/errors/codes/compile.ts";
import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { once, quoteText, raise } from "#lib/kernel/sql.ts";
import { decimal, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { clockMicros, microsPer, timeOfMicros } from "#lib/types/text-sql.ts";
import { spellingsOf, unitNamed } from "#lib/types/time-units.ts";
import {
  asPlace,
  instantSql,
  localSql,
  moscow,
  moscowStandard,
  offsetSql,
  ownClockSql,
  type Zone,
  zoneNamed,
} from "#lib/types/zones.ts";
import type { Expr } from "../../plan/expr.ts";
import { convert } from "../core/conversions.ts";
import { letValues } from "../core/lambda.ts";
import { constant } from "../core/literals.ts";
import { castTo, kernel, lower, message, type Template, total } from "../core/lowering.ts";
import { standardDecimal, tenTo } from "../core/numbers.ts";
import { type Row, row, rule } from "../core/overloads.ts";
import { currentZone, inZone } from "../core/session.ts";
import { atZone } from "./time-functions.ts";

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
  ...parts("month", "day", "quarter", "week", "dow", "isodow", "doy", "century", "millennium"),
  decade: whole((value) => `floor(year(${value}) / 10)`),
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

const julianEpoch = 2_440_588;

const timestampFields: Choices<Field> = {
  ...dayFields,
  ...clockFields,
  julian: {
    units: (moment) =>
      `(CAST(epoch_us(${moment}) AS HUGEINT) + ${julianEpoch} * ${microsPer.day}) * ${tenTo(14)} // ${microsPer.day / 100}`,
    precision: 26,
    scale: 16,
  },
};

type Choices<T> = Readonly<Record<string, T>>;

function seenAs(choices: Choices<Field>, local: Template): Choices<Field> {
  const entries = Object.entries(choices);
  return Object.fromEntries(
    entries.map(([name, field]) => [name, { ...field, units: (sql) => once(local(sql), field.units) }]),
  );
}

const offsetFields = (east: Template): Choices<Field> => ({
  timezone: whole(east),
  timezone_hour: whole((sql) => `${east(sql)} // 3600`),
  timezone_minute: whole((sql) => `${east(sql)} // 60 % 60`),
});

const instantFields = (zone: Zone): Choices<Field> => ({
  ...seenAs(timestampFields, (instant) => localSql(instant, zone)),
  ...offsetFields((instant) => offsetSql(instant, zone)),
  epoch: clockFields.epoch,
});

const fields: Choices<Choices<Field>> = {
  date: {
    ...dayFields,
    julian: { units: (day) => `epoch(${day}) // 86400 + ${julianEpoch}`, precision: 10, scale: 0 },
    epoch: { units: kernel("epoch"), precision: 18, scale: 0 },
  },
  timestamp: timestampFields,
  time: clockFields,
  timetz: {
    ...seenAs(clockFields, (time) => timeOfMicros(ownClockSql(time))),
    ...offsetFields((time) => `-(${time}).west`),
    epoch: epoch((time) => `(${time}).utc`),
  },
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

function choose<T>(field: Expr, choices: Choices<T>, of: Expr): readonly [string, T] {
  const written = constant(field, "the field of a date or time").toLowerCase();
  const name = unitNamed(written) ?? written;
  const choice = Object.hasOwn(choices, name) ? choices[name] : undefined;
  if (choice) return [name, choice];
  throw unknownName(`${typeName(of.type)} field`, written).hinting(didYouMean(written, Object.keys(choices)));
}

/** For a field that is not a constant. */
function chosenByRow<T>(
  field: string,
  choices: Choices<T>,
  of: Expr,
  body: (name: string, choice: T) => string,
): string {
  const arms = Object.entries(choices).map(
    ([name, choice]) => `WHEN lower(${field}) IN (${spellingsOf(name).map(quoteText)}) THEN ${body(name, choice)}`,
  );
  const unknown = raise(invalidValue, message`there is no ${quoteText(typeName(of.type))} field "${field}"`);
  return `CASE ${arms.join(" ")} ELSE ${unknown} END`;
}

const isConstant = (field: Expr): boolean => field.kind === "literal" && field.value !== null;
const zoneOf = ({ type }: Expr): Zone => (type.kind === "timestamptz" ? currentZone() : 0);
const fieldsOf = (value: Expr): Choices<Field> => fields[value.type.kind] ?? instantFields(zoneOf(value));

/** Of an infinite date, the fields that only grow are infinite, and the others null. */
function mayBeInfinite(name: string, { type }: Expr): boolean {
  return (
    /^(?:date$|timestamp)/.test(type.kind) && /^(?:epoch|year|isoyear|decade|century|millennium|julian)$/.test(name)
  );
}

function extract(field: Expr, value: Expr): Expr {
  const [name, { units, precision, scale }] = choose(field, fieldsOf(value), value);
  const template: Template = (sql) =>
    scale === 0 ? units(sql) : `CAST(${units(sql)} AS DECIMAL(${precision},0)) * ${tenTo(-scale)}`;
  const infinite = quoteText(`the ${name} of an infinite date is no numeric; date_part gives it as a double`);
  const type = scale === standardDecimal.scale ? standardDecimal : decimal(precision, scale);
  return lower(
    inZone(name, zoneOf(value)),
    [value],
    type,
    template,
    mayBeInfinite(name, value) ? { checks: (sql) => [[`isinf(${sql})`, outOfRange, infinite]] } : total,
  );
}

function datePart(field: Expr, value: Expr): Expr {
  const choices = fieldsOf(value);
  const part = (sql: string, name: string, { units, scale }: Field): string => {
    const finite = `(${units(sql)}) / 1e${scale}`;
    if (!mayBeInfinite(name, value)) return finite;
    return `CASE WHEN isinf(${sql}) THEN ${castTo(`CAST(${sql} AS VARCHAR)`, types.float64)} ELSE ${finite} END`;
  };
  if (!isConstant(field)) {
    const template: Template = (unit, sql) =>
      `CASE WHEN ${sql} IS NOT NULL THEN ${chosenByRow(unit, choices, value, (...choice) => part(sql, ...choice))} END`;
    return lower(inZone("date_part", zoneOf(value)), [field, value], types.float64, template);
  }
  const [name, choice] = choose(field, choices, value);
  return lower(inZone(name, zoneOf(value)), [value], types.float64, (sql) => part(sql, name, choice), total);
}

const truncations = (units: string): Choices<Template> =>
  Object.fromEntries(units.split(" ").map((unit) => [unit, (value) => `date_trunc('${unit}', ${value})`]));
const plainUnits = "year quarter month day hour minute second millisecond microsecond";

/** Decades begin in a year that ends in 0, but centuries in one that ends in 01. */
const everyYears =
  (count: number, first: number): Template =>
  (moment) =>
    `CASE WHEN isfinite(${moment}) THEN CAST(make_date(CAST(floor((year(${moment}) - ${first}) / ${count}) AS BIGINT) * ${count} + ${first}, 1, 1) AS TIMESTAMP) ELSE ${moment} END`;

const intervalTruncations = truncations(`${plainUnits} decade century millennium`);
const momentTruncations: Choices<Template> = {
  ...truncations(`${plainUnits} week`),
  decade: everyYears(10, 0),
  century: everyYears(100, 1),
  millennium: everyYears(1000, 1),
};

/** Within a day the instant keeps its offset, so that the hour which is repeated in autumn stays two hours. */
function instantTruncations(zone: Zone): Choices<Template> {
  const zoned = (name: string, truncated: Template, instant: string): string =>
    once(localSql(instant, zone), (local) =>
      typeof zone === "string" && /hour|minute|second/.test(name)
        ? `COALESCE(make_timestamptz(epoch_us(${instant}) - epoch_us(${local}) + epoch_us(${truncated(local)})), ${instant})`
        : instantSql(truncated(local), zone),
    );
  return Object.fromEntries(
    Object.entries(momentTruncations).map(([name, truncated]) => [name, (instant) => zoned(name, truncated, instant)]),
  );
}

function truncate(field: Expr, value: Expr, zone = zoneOf(value)): Expr {
  const { kind } = value.type;
  const choices =
    kind === "timestamptz" ? instantTruncations(zone) : kind === "interval" ? intervalTruncations : momentTruncations;
  if (!isConstant(field)) {
    const template: Template = (unit, sql) =>
      `CASE WHEN ${sql} IS NOT NULL THEN ${chosenByRow(unit, choices, value, (_, truncated) => truncated(sql))} END`;
    return lower(inZone("date_trunc", zone), [field, value], value.type, template);
  }
  const [name, template] = choose(field, choices, value);
  return lower(inZone(`start of ${name}`, zone), [value], value.type, template, total);
}

/** For a zone that each row gives. */
function truncateInZone(field: Expr, instant: Expr, name: Expr): Expr {
  const place: Template = (sql) => `CASE WHEN upper(${sql}) = '${moscowStandard}' THEN '${moscow}' ELSE ${sql} END`;
  const zone = lower("as a place", [name], types.text, place, total);
  const local = atZone(zone, instant);
  const start = truncate(field, local);
  if (!/hour|minute|second/.test(choose(field, momentTruncations, instant)[0])) return atZone(zone, start);
  const template: Template = (moment, from, to) =>
    `COALESCE(make_timestamptz(epoch_us(${moment}) - epoch_us(${from}) + epoch_us(${to})), CAST(${to} AS TIMESTAMPTZ))`;
  return lower("same offset", [instant, local, start], types.timestamptz, template);
}

export const fieldFunctions: readonly Row[] = [
  ...["timestamp", "timestamptz", "date", "time", "timetz", "interval"].map((kind) =>
    rule(`extract(text, ${kind})`, extract),
  ),
  ...["timestamp", "timestamptz", "time", "timetz", "interval"].map((kind) =>
    rule(`date_part(text, ${kind})`, datePart),
  ),
  ...["year", "quarter", "month", "day"].map((name) => row(`${name}(timestamp): int32`, kernel(name), total)),
  ...["timestamp", "interval"].map((kind) =>
    rule(`date_trunc(text, ${kind})`, (field, value) => truncate(field, value)),
  ),
  rule("date_trunc(text, timestamptz, text?)", (field, instant, zone) =>
    zone && !isConstant(zone)
      ? letValues([instant, zone], (moment, name) => truncateInZone(field, moment, name))
      : truncate(field, instant, zone && asPlace(zoneNamed(constant(zone, "the time zone of date_trunc")))),
  ),
  rule("date_trunc(text, date)", (field, day) => truncate(field, convert(day, types.timestamptz, "sql"))),
];
