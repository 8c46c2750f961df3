import { once, quoteText } from "#lib/kernel/sql.ts";
import { decimal, maxDecimalPrecision, types } from "#lib/types/data-type.ts";
import { clockMicros } from "#lib/types/text-sql.ts";
import { type Expr, isLiteral, type Reducer } from "../../plan/expr.ts";
import { exactSum } from "../../plan/operations.ts";
import { convert } from "../core/conversions.ts";
import { constant } from "../core/literals.ts";
import { lower, type Template, total } from "../core/lowering.ts";
import { tenTo } from "../core/numbers.ts";
import {
  aggregateTable,
  averageExact,
  averageFloat,
  commonAggregates,
  commonWindows,
  countOf,
  giving,
  type ReducerRow,
  selfMerging,
  statistic,
  sumExact,
  sumFloat,
} from "../core/reducers.ts";
import type { Reduce } from "../library.ts";
import { sqlOperator } from "./operators.ts";
import { sqlRules } from "./types.ts";

/** The kernel cannot sum intervals, so months, days and microseconds share the digits of one number. */
function sumIntervals(reduce: Reduce, value: Expr): Expr {
  const [perDay, perMonth, packedType] = [tenTo(20), tenTo(30), decimal(maxDecimalPrecision, 0)];
  const pack: Template = (i) =>
    `(year(${i}) * 12 + month(${i})) * ${perMonth} + day(${i}) * ${perDay} + ${clockMicros(i)}`;
  const nearest = (n: string, unit: string): string => `(${n} + sign(${n}) * (${unit} // 2)) // ${unit}`;
  const unpack: Template = (sum) =>
    once(`CAST(${sum} AS HUGEINT)`, (all) =>
      once(nearest(all, perDay), (days) =>
        once(
          nearest(days, tenTo(10)),
          (
            months,
          ) => `to_months(CAST(${months} AS INTEGER)) + to_days(CAST(${days} - ${months} * ${tenTo(10)} AS INTEGER))
            + to_microseconds(CAST(${all} - ${days} * ${perDay} AS BIGINT))`,
        ),
      ),
    );
  const sum = reduce(exactSum, [lower("pack", [value], packedType, pack)], packedType);
  return lower("unpack", [sum], types.interval, unpack);
}

/** The separator is part of the reducer, since the kernel takes only a constant. */
function stringAgg(reduce: Reduce, text: Expr, separator: Expr): Expr {
  const between = quoteText(isLiteral(separator, null) ? "" : constant(separator, "the separator of string_agg"));
  const emit: Reducer["emit"] = (args, apply) => apply("string_agg", [...args, between]);
  return reduce({ name: `string_agg ${between}`, orderSensitive: true, emit }, [text], types.text);
}

const statistics = { stddev: "stddev_samp", variance: "var_samp" };
const logical = (name: string) => giving(selfMerging(name, { ignoresDuplicates: true }), types.boolean);

const aggregates: readonly ReducerRow[] = [
  ...commonAggregates(sqlRules),
  ["sum(integer)", sumExact],
  ["sum(decimal)", sumExact],
  ["sum(float64)", sumFloat],
  ["sum(float32)", (reduce, value) => convert(sumFloat(reduce, value), types.float32, "sql")],
  ["sum(interval)", sumIntervals],
  ["avg(integer)", (reduce, value) => averageExact(reduce, value, "sql")],
  ["avg(decimal)", (reduce, value) => averageExact(reduce, value, "sql")],
  ["avg(float64)", averageFloat],
  ["avg(interval)", (reduce, value) => sqlOperator("/", [sumIntervals(reduce, value), countOf(reduce, value)])],
  ["bool_and(boolean)", logical("bool_and")],
  ["every(boolean)", logical("bool_and")],
  ["bool_or(boolean)", logical("bool_or")],
  ...["bit_and", "bit_or"].map(
    (name): ReducerRow => [
      `${name}(integer)`,
      (reduce, value) => reduce(selfMerging(name, { ignoresDuplicates: true }), [value], value.type),
    ],
  ),
  ...["stddev_samp", "stddev_pop", "var_samp", "var_pop"].map(
    (name): ReducerRow => [`${name}(float64)`, statistic(name)],
  ),
  ...Object.entries(statistics).map(([name, same]): ReducerRow => [`${name}(float64)`, statistic(same)]),
  ...["covar_samp", "covar_pop"].map((name): ReducerRow => [`${name}(float64, float64)`, statistic(name)]),
  ["corr(float64, float64)", (reduce, y, x) => nullIfUndefined(statistic("corr")(reduce, y, x))],
  ["string_agg(text, text)", stringAgg],
];

function nullIfUndefined(value: Expr): Expr {
  return lower("unless NaN", [value], value.type, (x) => `CASE WHEN NOT isnan(${x}) THEN ${x} END`, total);
}

export const sqlAggregates = aggregateTable(sqlRules, aggregates, commonWindows(sqlRules));
