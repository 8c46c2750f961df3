import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { once, quoteText } from "#lib/kernel/sql.ts";
import { decimal, maxDecimalPrecision, types } from "#lib/types/data-type.ts";
import { clockMicros, eachOf, joined } from "#lib/types/text-sql.ts";
import type { Expr, Reducer } from "../../plan/expr.ts";
import { exactSum } from "../../plan/operations.ts";
import { convert } from "../core/conversions.ts";
import { checked, kernel, lower, type Template, total } from "../core/lowering.ts";
import { arrayOfItems } from "../core/nested.ts";
import { tenTo } from "../core/numbers.ts";
import {
  aggregateTable,
  averageExact,
  averageFloat,
  collecting,
  commonAggregates,
  commonWindows,
  countOf,
  giving,
  type ReducerRow,
  selfMerging,
  sumExact,
} from "../core/reducers.ts";
import type { Reduce } from "../library.ts";
import { bigAggregates } from "./big-functions.ts";
import { bitAggregates } from "./bit-functions.ts";
import { jsonAggregates } from "./json-builders.ts";
import { sqlOperator } from "./operators.ts";
import { statistics } from "./statistics.ts";
import { sqlRules } from "./types.ts";

/** PostgreSQL lets a sum become infinite only from infinity, which times zero is NaN. */
const finiteSum: Reducer = {
  name: "sum",
  orderSensitive: true,
  merge: () => finiteSum,
  emit([value = ""], apply) {
    const sum = apply("sum", [value]);
    const overflows = `NOT isfinite(${sum}) AND ${apply("sum", [`${value} * 0`])} = 0`;
    return checked([[overflows, outOfRange, "'overflow in a sum of floats'"]], sum);
  },
};

const sumFinite = (reduce: Reduce, value: Expr): Expr => reduce(finiteSum, [value], types.float64);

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

function stringAgg(reduce: Reduce, text: Expr, separator: Expr): Expr {
  if (separator.kind !== "literal") return joinedByOwnSeparators(reduce, text, separator);
  // The separator is part of the reducer, since the kernel takes only a constant.
  const between = quoteText(separator.value ?? "");
  const emit: Reducer["emit"] = (args, apply) => apply("string_agg", [...args, between]);
  return reduce({ name: `string_agg ${between}`, orderSensitive: true, emit }, [text], types.text);
}

/** Each value but the first comes after its own row's separator. */
function joinedByOwnSeparators(reduce: Reduce, text: Expr, separator: Expr): Expr {
  const pairs = collecting("sql")(reduce, arrayOfItems([separator, text], sqlRules));
  const template: Template = (all) =>
    once(`list_filter(${all}, lambda pair: pair[2] IS NOT NULL)`, (given) => {
      const rest = joined(eachOf(`${given}[2:]`, (pair) => `concat(${pair}[1], ${pair}[2])`));
      return `${given}[1][2] || ${rest}`;
    });
  return lower("string_agg", [pairs], types.text, template, total);
}

function joinedBytes(reduce: Reduce, bytes: Expr, separator: Expr): Expr {
  const hex = (value: Expr): Expr => lower("hex", [value], types.text, kernel("hex"), total);
  return lower(
    "unhex",
    [joinedByOwnSeparators(reduce, hex(bytes), hex(separator))],
    types.bytes,
    kernel("unhex"),
    total,
  );
}

const logical = (name: string) => giving(selfMerging(name, { ignoresDuplicates: true }), types.boolean);

const aggregates: readonly ReducerRow[] = [
  ...commonAggregates(sqlRules),
  ["sum(integer)", sumExact],
  ["sum(decimal)", sumExact],
  ["sum(float64)", sumFinite],
  ["sum(float32)", (reduce, value) => convert(sumFinite(reduce, value), types.float32, "sql")],
  ["sum(interval)", sumIntervals],
  ["avg(integer)", (reduce, value) => averageExact(reduce, value, "sql")],
  ["avg(decimal)", (reduce, value) => averageExact(reduce, value, "sql")],
  ["avg(float64)", (reduce, value) => averageFloat(reduce, value, sumFinite(reduce, value))],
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
  ...statistics,
  ...bigAggregates,
  ...bitAggregates,
  ["bit_xor(integer)", (reduce, value) => reduce(selfMerging("bit_xor", {}), [value], value.type)],
  ["string_agg(bytes, bytes)", joinedBytes],
  ...jsonAggregates,
  ["string_agg(text, text)", stringAgg],
];

export const sqlAggregates = aggregateTable(sqlRules, aggregates, commonWindows(sqlRules));
