import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { type Expr, isLiteral, literal, type Reducer, trueLiteral } from "../../plan/expr.ts";
import { caseWhen, isNull, kernelReducer } from "../../plan/operations.ts";
import { settle } from "../core/coercion.ts";
import { convert } from "../core/conversions.ts";
import { letValue } from "../core/lambda.ts";
import { constant } from "../core/literals.ts";
import { castTo, lower, total } from "../core/lowering.ts";
import { recordField, recordOf } from "../core/nested.ts";
import {
  aggregateTable,
  averageExact,
  averageFloat,
  collecting,
  commonAggregates,
  commonWindows,
  countOf,
  picking,
  type ReducerRow,
  selfMerging,
  statistic,
  sumExact,
  sumFloat,
} from "../core/reducers.ts";
import type { Reduce } from "../library.ts";
import { mapOfPairsSql } from "./construction.ts";
import { scopeRules } from "./types.ts";

const asDouble = (value: Expr): Expr => convert(value, types.float64, "scope");

/** Partial sums are wider than a long, so that overflow does not depend on how the rows are divided. */
function sumIntegers(reduce: Reduce, value: Expr): Expr {
  const sum = sumExact(reduce, value);
  return convert(sum, value.type.kind === "uint64" ? types.float64 : types.int64, "scope");
}

function averageIntegers(reduce: Reduce, value: Expr): Expr {
  if (value.type.kind === "uint64") return averageFloat(reduce, asDouble(value));
  const [sum, rows] = [sumExact(reduce, value), countOf(reduce, value)];
  const dividend = (sql: string): string => (sum.type.kind === "decimal" ? `CAST(${sql} AS HUGEINT)` : sql);
  return lower("truncated mean", [sum, rows], types.int64, (s, n) => `${dividend(s)} // nullif(${n}, 0)`, total);
}

const mapOfPairs: Reducer = {
  name: "map_agg",
  emit: ([key, value], apply, type) =>
    castTo(mapOfPairsSql(apply("list", [`{'key': ${key}, 'value': ${value}}`])), type),
};

function mapAgg(reduce: Reduce, ...args: Expr[]): Expr {
  const [key, value] = args.map((arg) => settle(arg, "scope"));
  const type: DataType = { kind: "map", key: present(key).type, value: present(value).type };
  return reduce(mapOfPairs, [present(key), present(value)], type);
}

/** The arguments are the fraction, then the key of WITHIN GROUP and whether it descends. */
function percentile(kernelFunction: string): ReducerRow[1] {
  return (reduce, fractionArg, value, descending) => {
    const fraction = Number(constant(fractionArg, "the fraction of a percentile"));
    if (!(fraction >= 0 && fraction <= 1)) throw invalidQuery("the fraction of a percentile must be from 0 to 1");
    // The kernel counts a negative fraction from the greatest value.
    const signed = isLiteral(descending, true) ? -fraction || 1 : fraction;
    const emit: Reducer["emit"] = (args, apply, type) => castTo(apply(kernelFunction, [...args, String(signed)]), type);
    return reduce({ name: `${kernelFunction} ${signed}`, emit }, [value], value.type);
  };
}

const greatest = selfMerging("max", { ignoresDuplicates: true });

/** Of rows that tie, the greatest value wins, so that the result does not depend on how rows are divided. */
function argMax(reduce: Reduce, by: Expr, value: Expr): Expr {
  const pair = letValue(settle(by, "scope"), (key) => {
    const both = recordOf([
      ["by", key],
      ["value", settle(value, "scope")],
    ]);
    return caseWhen([[isNull(key), literal(null, both.type)]], both);
  });
  return recordField(reduce(greatest, [pair], pair.type), "value");
}

const endOfGroup = (name: string): ReducerRow => [
  `${name.toUpperCase()}(any)`,
  picking(kernelReducer(name, { orderSensitive: true }), "scope"),
];

const upperCased = ([signature, build]: ReducerRow): ReducerRow => [
  signature.replace(/^\w+/, (name) => name.toUpperCase()),
  build,
];
const statistics = { VAR: "var_samp", VARP: "var_pop", STDEV: "stddev_samp", STDEVP: "stddev_pop" };

const aggregates: readonly ReducerRow[] = [
  ...commonAggregates(scopeRules).map(upperCased),
  [
    "COUNTIF(boolean)",
    (reduce, condition) => countOf(reduce, caseWhen([[condition, trueLiteral]], literal(null, types.boolean))),
  ],
  ["SUM(integer)", sumIntegers],
  ["SUM(decimal)", sumExact],
  ["SUM(float64)", sumFloat],
  ["AVG(integer)", averageIntegers],
  ["AVG(decimal)", (reduce, value) => averageExact(reduce, value, "scope")],
  ["AVG(float64)", averageFloat],
  ...Object.entries(statistics).flatMap(([name, same]) =>
    ["float64", "decimal"].map(
      (kind): ReducerRow => [`${name}(${kind})`, (reduce, value) => statistic(same)(reduce, asDouble(value))],
    ),
  ),
  ["MAP_AGG(any, any)", mapAgg],
  ["LIST(any)", collecting("scope")],
  ["ARGMAX(any, any)", argMax],
  endOfGroup("first"),
  endOfGroup("last"),
  ...["float64", "decimal"].map(
    (kind): ReducerRow => [
      `PERCENTILE_CONT(float64, ${kind}, boolean)`,
      (reduce, fraction, value, descending) =>
        percentile("quantile_cont")(reduce, fraction, asDouble(value), descending),
    ],
  ),
  ["PERCENTILE_DISC(float64, any, boolean)", percentile("quantile_disc")],
];

const windows: readonly ReducerRow[] = commonWindows(scopeRules)
  .filter(([signature]) => !signature.startsWith("nth_value"))
  .map(upperCased);

export const scopeAggregates = aggregateTable(scopeRules, aggregates, windows);
