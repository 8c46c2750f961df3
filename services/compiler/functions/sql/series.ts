// generate_series. One of numbers is known by its length and its nth value, so that it need never be held whole.
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { lambdaName, quoteText } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { caseWhen } from "../../plan/operations.ts";
import { largestRowCount } from "../../plan/plan.ts";
import { unify } from "../core/coercion.ts";
import { convert, toLocal } from "../core/conversions.ts";
import { letValues } from "../core/lambda.ts";
import { type Check, castTo, lower, type Template, total } from "../core/lowering.ts";
import { digitsOf, standardDecimal } from "../core/numbers.ts";
import { type Row, rule } from "../core/overloads.ts";
import { currentZone } from "../core/session.ts";
import { sqlRules } from "./types.ts";

export interface Series {
  /** A bigint, and a literal where the arguments are. */
  readonly length: Expr;
  /** From 0. */
  at(index: Expr): Expr;
}

const known = new WeakMap<Expr, Series>();

/** Set for the arrays that generate_series gives. */
export function seriesOf(array: Expr): Series | undefined {
  return known.get(array);
}

const zeroStep = (isZero: string): Check => [isZero, outOfRange, quoteText("a series cannot have a step of zero")];

function literalLength(args: readonly Expr[]): Expr | undefined {
  const [start, stop, step] = args.map((arg) =>
    arg.kind === "literal" && /^-?\d+$/.test(arg.value ?? "") ? BigInt(arg.value ?? "") : undefined,
  );
  if (start === undefined || stop === undefined || !step) return undefined;
  const length = (stop - start) * step < 0n ? 0n : (stop - start) / step + 1n;
  return literal(String(length < largestRowCount ? length : largestRowCount), types.int64);
}

function numbers(first: Expr, last: Expr, by: Expr = literal(1, types.int32)): Expr {
  const args = unify([first, last, by], "generate_series", sqlRules);
  const [start = first, , step = by] = args;
  const { type } = start;
  const { scale } = digitsOf(type);
  const wide = (sql: string): string => `CAST(${sql} AS ${scale > 0 ? `DECIMAL(38, ${scale})` : "HUGEINT"})`;
  const units = (sql: string): string =>
    scale > 0 ? `CAST(replace(CAST(${sql} AS VARCHAR), '.', '') AS HUGEINT)` : wide(sql);
  const count: Template = (from, to, stride) =>
    `CASE WHEN ${stride} > 0 AND ${from} <= ${to} OR ${stride} < 0 AND ${from} >= ${to}
      THEN least((${units(to)} - ${units(from)}) // ${units(stride)} + 1, ${largestRowCount}) ELSE 0 END`;
  const checks = (from: string, to: string, stride: string): Check[] => [
    zeroStep(`${stride} = 0 AND ${from} IS NOT NULL AND ${to} IS NOT NULL`),
  ];
  const length = literalLength(args) ?? lower("series length", args, types.int64, count, { checks, strict: false });
  // No series of integers lives long enough for its index to overflow a bigint, but a long stride may.
  const isNarrow = type.kind === "int32" || (step.kind === "literal" && step.value === "1" && type.kind === "int64");
  const value: Template = (from, stride, index) =>
    isNarrow ? `${from} + ${stride} * ${index}` : `${wide(from)} + ${wide(stride)} * ${index}`;
  const index = lambdaName();
  const all: Template = (from, stride, size) =>
    `list_transform(range(${size}), lambda ${index}: ${castTo(value(from, stride, index), type)})`;
  const array = lower("series", [start, step, length], arrayOf(type), all);
  known.set(array, { length, at: (at) => lower("series value", [start, step, at], type, value, total) });
  return array;
}

/** Each is the one before it plus the step, so a month after February 28 is March 28. */
function moments(type: DataType): (...args: Expr[]) => Expr {
  return (...args) =>
    lower("series", args, arrayOf(type), (from, to, step) => `generate_series(${from}, ${to}, ${step})`, {
      checks: (_from, _to, step) => [zeroStep(`${step} = INTERVAL 0 SECOND`)],
    });
}

/** Days and months are counted on the clocks of the session's zone. */
function instants(from: Expr, to: Expr, step: Expr): Expr {
  if (currentZone() === 0) return moments(types.timestamptz)(from, to, step);
  return letValues([from, to, step], (first, last, stride) => {
    const byClock = lower(
      "by the clock",
      [stride],
      types.boolean,
      (i) => `year(${i}) <> 0 OR month(${i}) <> 0 OR day(${i}) <> 0`,
      total,
    );
    const local = moments(types.timestamp)(toLocal(first), toLocal(last), stride);
    return caseWhen(
      [[byClock, convert(local, arrayOf(types.timestamptz), "sql")]],
      moments(types.timestamptz)(first, last, stride),
    );
  });
}

export const seriesFunctions: readonly Row[] = [
  ...["int32", "int64", "decimal"].map((type) => rule(`generate_series(${type}, ${type}, ${type}?)`, numbers)),
  rule("generate_series(decimal, bignumeric, decimal?)", (first, last, by) =>
    numbers(first, convert(last, standardDecimal, "sql"), by),
  ),
  // Dates and quoted bounds give instants, as in PostgreSQL. Of two forms that fit alike, the earlier is taken.
  rule("generate_series(timestamptz, timestamptz, interval)", instants),
  rule("generate_series(timestamp, timestamp, interval)", moments(types.timestamp)),
  ...["date, timestamptz", "timestamptz, date", "date, date"].map((bounds) =>
    rule(`generate_series(${bounds}, interval)`, (from, to, step) =>
      instants(convert(from, types.timestamptz, "sql"), convert(to, types.timestamptz, "sql"), step),
    ),
  ),
];
