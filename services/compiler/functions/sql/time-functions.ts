import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { once, routineSql } from "#lib/kernel/sql.ts";
import { firstDay } from "#lib/routines/time/calendar.ts";
import { types } from "#lib/types/data-type.ts";
import { clockMicros, microsPer, tryCast } from "#lib/types/text-sql.ts";
import { instantSql, localSql, moscowStandard, zonedTimeSql, zoneNamed } from "#lib/types/zones.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { isConstant } from "../core/big-numeric.ts";
import { unify } from "../core/coercion.ts";
import { convert, toInstant, toLocal } from "../core/conversions.ts";
import { constant } from "../core/literals.ts";
import { type Check, kernel, lower, message, nullAware, type Template, total } from "../core/lowering.ts";
import { type Row, row, rule } from "../core/overloads.ts";
import { localNow, offsetNow } from "../core/session.ts";
import { allMonths, intervalOf } from "../core/time-limits.ts";
import { sqlOperator } from "./operators.ts";
import { withinDay } from "./time-operators.ts";
import { sqlRules } from "./types.ts";

const offsetChecks = (i: string): Check[] => [
  [`${allMonths(i)} <> 0 OR day(${i}) <> 0`, invalidValue, message`the time zone ${i} has months or days`],
];

/** From an instant to the zone's clocks, or back. */
export function atZone(zone: Expr, moment: Expr): Expr {
  const isLocal = moment.type.kind === "timestamp";
  if (zone.kind === "literal" && zone.value !== null)
    return (isLocal ? toInstant : toLocal)(moment, zoneNamed(zone.value));
  const byOffset = (interval: string, sql: string): string =>
    isLocal ? `timezone('UTC', ${sql} - ${interval})` : `timezone('UTC', ${sql}) + ${interval}`;
  const type = isLocal ? types.timestamptz : types.timestamp;
  if (zone.type.kind === "interval") {
    const template: Template = (interval, sql) => byOffset(`to_seconds(epoch_us(${interval}) // 1000000)`, sql);
    return lower("timezone", [zone, moment], type, template, { checks: offsetChecks });
  }
  return lower("timezone", [zone, moment], type, (name, sql) =>
    once(
      routineSql("resolveZone", name),
      (resolved) =>
        `CASE WHEN ${resolved} < 'A' THEN ${byOffset(`to_seconds(${tryCast(resolved, "BIGINT")})`, sql)}
          WHEN ${resolved} = '${moscowStandard}' THEN ${(isLocal ? instantSql : localSql)(sql, moscowStandard)} ELSE timezone(${resolved}, ${sql}) END`,
    ),
  );
}

/** A place counts with its offset at the job's start. */
function timeAtZone(zone: Expr, time: Expr): Expr {
  if (zone.type.kind === "text" && !isConstant(zone)) {
    const now = toInstant(literal(localNow(), types.timestamp));
    return timeAtZone(sqlOperator("-", [atZone(zone, now), toLocal(now, 0)]), time);
  }
  const fixed = zone.type.kind === "text" ? offsetNow(zoneNamed(constant(zone, "the zone of a time"))) : undefined;
  const template: Template = (written, sql) => {
    const east = fixed === undefined ? `(epoch_us(${written}) // 1000000)` : `(${fixed})`;
    return zonedTimeSql(withinDay(`(${sql}).utc + CAST(${east} AS BIGINT) * 1000000`), east);
  };
  const traits = fixed === undefined ? { checks: offsetChecks } : {};
  return lower("timezone", [zone, convert(time, types.timetz, "sql")], types.timetz, template, traits);
}

const validDate = (year: string, month: string, day: string): Check[] => [
  [`${year} = 0 OR ${year} NOT BETWEEN -4714 AND 5874897`, outOfRange, message`there is no year ${year}`],
  [`${year} = -4714 AND (${month}, ${day}) < (11, 24)`, outOfRange, "'dates start on 24 November 4714 BC'"],
];

/** The kernel counts 1 BC as the year 0. */
const ofEra =
  (name: string): Template =>
  (year, ...rest) =>
    kernel(name)(`${year} + CAST(${year} < 0 AS INTEGER)`, ...rest);

const makeTimestamp = row(
  "make_timestamp(int64, int64, int64, int64, int64, float64): timestamp",
  ofEra("make_timestamp"),
  { checks: validDate },
);

function makeInstant(...args: Expr[]): Expr {
  const [local, zone] = [makeTimestamp.build(...args.slice(0, 6)), args[6]];
  // Here, unlike after AT TIME ZONE, a positive offset lies to the east.
  const flipped = (name: string): string =>
    name.replace(/^[+-]/, (sign) => (sign === "+" ? "-" : "+")).replace(/^(.\d\d)(\d\d)$/, "$1:$2");
  if (!zone) return toInstant(local);
  if (zone.kind === "literal" && zone.value) return toInstant(local, zoneNamed(flipped(zone.value)));
  const template: Template = (name) =>
    `CASE WHEN ${name} GLOB '[-+]*' THEN translate(${name}, '+-', '-+') ELSE ${name} END`;
  return atZone(lower("as POSIX has it", [zone], types.text, template, total), local);
}

const bin = row(
  "date_bin(interval, timestamp, timestamp): timestamp",
  (stride, moment, origin) =>
    once(
      `epoch_us(${stride})`,
      (step) =>
        `${moment} - to_microseconds(COALESCE(((epoch_us(${moment}) - epoch_us(${origin})) % ${step} + ${step}) % ${step}, 0 * ${step} * epoch_us(${origin})))`,
    ),
  {
    checks: (stride, _, origin) => [
      [`isinf(${origin})`, outOfRange, "'date_bin needs a finite origin'"],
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

/** Carries whole days, whole months or both upwards, and leaves all fields with one sign. */
function justified(name: string, hours: boolean, days: boolean): Row {
  const [perDay, perMonth] = [hours ? microsPer.day : 1, 30 * (hours ? microsPer.day : 1)];
  const template: Template = (i) => {
    const sum = `CAST(${days ? allMonths(i) : 0} AS HUGEINT) * ${perMonth} + CAST(day(${i}) AS HUGEINT) * ${perDay} + ${hours ? clockMicros(i) : 0}`;
    return once(sum, (all) =>
      intervalOf(
        days ? `${all} // ${perMonth}` : allMonths(i),
        `${days ? `${all} % ${perMonth}` : all} // ${perDay}`,
        hours ? `${all} % ${perDay}` : clockMicros(i),
      ),
    );
  };
  return row(`justify_${name}(interval): interval`, template);
}

/** A period includes its start and not its end, unless the two are equal. Of a period with one null, the other is the start. */
function overlaps(...args: Expr[]): Expr {
  const ends = args.map((arg, at) => {
    const start = args[at - 1];
    return at % 2 === 1 && start && arg.type.kind === "interval" ? sqlOperator("+", [start, arg]) : arg;
  });
  const template: Template = (a, b, c, d) => {
    const [first, second] = [`least(${a}, ${b})`, `least(${c}, ${d})`];
    const end = (x: string, y: string): string => `CASE WHEN ${x} > ${y} THEN ${x} WHEN ${x} <= ${y} THEN ${y} END`;
    const startsWithin = (start: string, ownEnd: string, otherEnd: string): string =>
      `CASE WHEN ${start} < ${otherEnd} THEN true WHEN ${otherEnd} IS NOT NULL AND ${ownEnd} IS NOT NULL THEN false END`;
    return `CASE WHEN ${first} > ${second} THEN ${startsWithin(first, end(a, b), end(c, d))}
      WHEN ${first} < ${second} THEN ${startsWithin(second, end(c, d), end(a, b))}
      WHEN ${end(a, b)} IS NOT NULL AND ${end(c, d)} IS NOT NULL THEN true END`;
  };
  return lower("overlaps", unify(ends, "OVERLAPS", sqlRules), types.boolean, template, nullAware);
}

const age = row("age(timestamp, timestamp): interval", kernel("age"), {
  checks: (a, b) => [[`isinf(${a}) OR isinf(${b})`, outOfRange, "'age needs finite timestamps'"]],
});

export const timeFunctions: readonly Row[] = [
  rule("date_bin(interval, timestamptz, timestamptz)", (stride, instant, origin) =>
    toInstant(bin.build(stride, toLocal(instant, 0), toLocal(origin, 0)), 0),
  ),
  bin,
  age,
  rule("age(timestamp)", (moment) => age.build(literal(localNow().slice(0, 10), types.timestamp), moment)),
  rule("date(any)", (value) => convert(value, types.date, "sql")),
  row("isfinite(timestamp): boolean", kernel("isfinite"), total),
  row("isfinite(interval): boolean", (interval) => `${interval} = ${interval}`, total),
  justified("hours", true, false),
  justified("days", false, true),
  justified("interval", true, true),
  row("make_date(int64, int64, int64): date", ofEra("make_date"), { checks: validDate }),
  row("make_time(int64, int64, float64): time", kernel("make_time")),
  makeTimestamp,
  rule("make_timestamptz(int64, int64, int64, int64, int64, float64, text?)", makeInstant),
  row(
    "make_interval(int64?, int64?, int64?, int64?, int64?, int64?, float64?): interval",
    (...counts) => makeInterval(...counts) || "INTERVAL 0 DAY",
  ),
  row(
    "to_timestamp(float64): timestamptz",
    (seconds) =>
      `CASE WHEN isinf(${seconds}) THEN CAST(replace(CAST(${seconds} AS VARCHAR), 'inf', 'infinity') AS TIMESTAMPTZ) ELSE to_timestamp(${seconds}) END`,
    {
      checks: (seconds) => [
        [
          `${seconds} < ${firstDay * 86400} AND isfinite(${seconds})`,
          outOfRange,
          message`${seconds} is out of range for a timestamp`,
        ],
      ],
    },
  ),
  rule("timestamp(date, time)", (day, time) => sqlOperator("+", [day, time])),
  rule("timestamptz(date, time)", (day, time) => toInstant(sqlOperator("+", [day, time]))),
  rule("timestamptz(date, timetz)", (day, time) => sqlOperator("+", [day, time])),
  rule("overlaps(any, any, any, any)", overlaps),
  ...["text", "interval"].flatMap((zone) =>
    ["timestamptz", "timestamp"].map((kind) => rule(`timezone(${zone}, ${kind})`, atZone)),
  ),
  ...["text", "interval"].flatMap((zone) =>
    ["timetz", "time"].map((kind) => rule(`timezone(${zone}, ${kind})`, timeAtZone)),
  ),
  rule("timezone(text, date)", (zone, day) => atZone(zone, convert(day, types.timestamptz, "sql"))),
];
