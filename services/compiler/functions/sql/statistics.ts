// Variance, covariance and regression. Parts merge by their counts and means: sums of squares would lose their digits.

import { notSupported } from "#lib/errors/codes/compile.ts";
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { once } from "#lib/kernel/sql.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { eachOf } from "#lib/types/text-sql.ts";
import type { Expr, Reducer } from "../../plan/expr.ts";
import { convert, unlessNull } from "../core/conversions.ts";
import { castTo, lower, nullAware, type Template, total } from "../core/lowering.ts";
import { averageFloat, countOf, type ReducerRow } from "../core/reducers.ts";
import type { Reduce } from "../library.ts";
import { exactVariance } from "./exact-variance.ts";

type Kind = "pop" | "samp";

/** The count of pairs, the mean of each side, and their covariance. */
const state: DataType = {
  kind: "record",
  fields: ["n", "x", "y", "spread"].map((name) => ({ name, type: types.float64 })),
};

const packed = (n: string, x: string, y: string, spread: string): string =>
  castTo(`struct_pack(n := ${n}, x := ${x}, y := ${y}, spread := ${spread})`, state);

function merging(kind: Kind): Reducer {
  const lost = Number(kind === "samp");
  const merged = (parts: string): string => {
    const sum = (of: (part: string) => string): string => `list_sum(${eachOf(parts, of)})`;
    const weighted = (side: string): string =>
      `${sum((part) => `${part}.n * ${part}.${side}`)} / ${sum((part) => `${part}.n`)}`;
    return once(packed(`COALESCE(${sum((part) => `${part}.n`)}, 0)`, weighted("x"), weighted("y"), "NULL"), (all) => {
      const products = sum(
        (part) =>
          `COALESCE(${part}.spread * (${part}.n - ${lost}), 0) + ${part}.n * (${part}.x - ${all}.x) * (${part}.y - ${all}.y)`,
      );
      return packed(
        `${all}.n`,
        `${all}.x`,
        `${all}.y`,
        `CASE WHEN ${all}.n > ${lost} THEN ${products} / (${all}.n - ${lost}) END`,
      );
    });
  };
  const reducer: Reducer = {
    name: `merged_${kind}`,
    orderSensitive: true,
    emit: (args, apply) => once(apply("list", args), merged),
    merge: () => reducer,
  };
  return reducer;
}

/** A double rounded to 16 bits, by Veltkamp's splitting. */
const leadingBits: Template = (x) => `(${x} * ${2 ** 37 + 1} - (${x} * ${2 ** 37 + 1} - ${x}))`;

/** The kernel fails on infinity, which still shows in a mean. */
const zeroUnless: Template = (fits, x, value) => `CASE WHEN ${fits} THEN ${value} WHEN ${x} IS NOT NULL THEN 0 END`;

/** The variance of one value, or the covariance of two that are null together. */
function spread(reduce: Reduce, kind: Kind, ...values: Expr[]): Expr {
  const name = `${values.length === 1 ? "var" : "covar"}_${kind}`;
  const emit: Reducer["emit"] = (args, apply) => {
    const means = args.map((arg) => apply("avg", [arg]));
    // The kernel's running mean loses digits where values lie close together. Those that begin alike drop that part.
    const best = (chosen: readonly string[]): string => {
      const arg = args[chosen.length];
      if (arg === undefined) return apply(name, chosen);
      const [least = "", most = ""] = ["min", "max"].map((end) => apply(end, [arg]));
      return `CASE WHEN ${leadingBits(least)} = ${leadingBits(most)} AND abs(${most}) < 1e149
        THEN ${best([...chosen, zeroUnless(`abs(${arg}) < 1e150`, arg, `${arg} - ${leadingBits(arg)}`)])}
        ELSE ${best([...chosen, zeroUnless(`isfinite(${arg})`, arg, arg)])} END`;
    };
    return packed(apply("count", args.slice(0, 1)), means[0] ?? "", means.at(-1) ?? "", best([]));
  };
  const moments = reduce({ name, orderSensitive: true, emit, merge: () => merging(kind) }, values, state);
  const template: Template = (sql) => `(${sql}).spread + 0 * (${sql}).x + 0 * (${sql}).y`;
  return lower("spread", [moments], types.float64, template, {
    checks: (sql) => [[`isinf((${sql}).spread)`, outOfRange, `'overflow in ${name}'`]],
  });
}

const deviation = (variance: Expr): Expr => lower("sqrt", [variance], types.float64, (x) => `sqrt(${x})`, total);

/** What a regression of y on x is computed from, over the rows where neither is null. */
function pairs(reduce: Reduce, first: Expr, second: Expr) {
  const [y, x] = [unlessNull(second, first), unlessNull(first, second)];
  return {
    n: () => countOf(reduce, x),
    x: () => averageFloat(reduce, x),
    y: () => averageFloat(reduce, y),
    xx: () => spread(reduce, "pop", x),
    yy: () => spread(reduce, "pop", y),
    xy: (kind: Kind = "pop") => spread(reduce, kind, x, y),
  };
}

type Ingredient = keyof ReturnType<typeof pairs>;

function regression(name: string, ingredients: readonly Ingredient[], template?: Template): ReducerRow {
  const build = (reduce: Reduce, y: Expr, x: Expr): Expr => {
    if (reduce.isDistinct && ingredients.some((each) => each !== "xy")) throw notSupported(`DISTINCT in ${name}`);
    const parts = ingredients.map((each) => pairs(reduce, y, x)[each]());
    return parts[0] && !template ? parts[0] : lower(name, parts, types.float64, template ?? String, nullAware);
  };
  return [`${name}(float64, float64)`, build];
}

const product: Template = (a, b) => `${a} * ${b}`;

function variances(names: Readonly<Record<string, Kind>>, finish = (variance: Expr) => variance): ReducerRow[] {
  const variance = (reduce: Reduce, kind: Kind, x: Expr): Expr =>
    exactVariance(reduce, x, Number(kind === "samp")) ?? spread(reduce, kind, convert(x, types.float64, "sql"));
  return Object.entries(names).flatMap(([name, kind]) =>
    ["float64", "integer", "decimal"].map(
      (type): ReducerRow => [`${name}(${type})`, (reduce, x) => finish(variance(reduce, kind, x))],
    ),
  );
}

export const statistics: readonly ReducerRow[] = [
  ...variances({ variance: "samp", var_samp: "samp", var_pop: "pop" }),
  ...variances({ stddev: "samp", stddev_samp: "samp", stddev_pop: "pop" }, deviation),
  ["covar_samp(float64, float64)", (reduce, y, x) => pairs(reduce, y, x).xy("samp")],
  regression("covar_pop", ["xy"]),
  regression("regr_count", ["n"]),
  regression("regr_avgx", ["x"]),
  regression("regr_avgy", ["y"]),
  regression("regr_sxx", ["xx", "n"], product),
  regression("regr_syy", ["yy", "n"], product),
  regression("regr_sxy", ["xy", "n"], product),
  regression("corr", ["xy", "xx", "yy"], (xy, xx, yy) => `${xy} / NULLIF(sqrt(${xx} * ${yy}), 0)`),
  regression("regr_slope", ["xy", "xx"], (xy, xx) => `${xy} / NULLIF(${xx}, 0)`),
  regression("regr_intercept", ["xy", "xx", "x", "y"], (xy, xx, x, y) => `${y} - ${x} * ${xy} / NULLIF(${xx}, 0)`),
  regression(
    "regr_r2",
    ["xy", "xx", "yy"],
    (xy, xx, yy) => `CASE WHEN ${xx} = 0 THEN NULL WHEN ${yy} = 0 THEN 1 ELSE ${xy} * ${xy} / (${xx} * ${yy}) END`,
  ),
];
