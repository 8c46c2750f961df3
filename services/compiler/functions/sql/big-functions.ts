// The operators, functions and aggregates of numerics that are computed digit by digit.
import { routineSql } from "#lib/kernel/sql.ts";
import type { NumericOperation } from "#lib/routines/numeric/routines.ts";
import { types } from "#lib/types/data-type.ts";
import { type Expr, literal, type Reducer } from "../../plan/expr.ts";
import { caseWhen, compare } from "../../plan/operations.ts";
import { type ArithmeticSymbol, decimalArithmetic } from "../core/arithmetic.ts";
import { computeBig, isBig, isConstant, toBig, trimmedSql } from "../core/big-numeric.ts";
import { losesConstant } from "../core/coercion.ts";
import { convert } from "../core/conversions.ts";
import { lower, type Template, total } from "../core/lowering.ts";
import { commonDecimal, digitsOf, standardScale, wholeDigits } from "../core/numbers.ts";
import { type Build, type Row, row, rule } from "../core/overloads.ts";
import { countOf, type ReducerRow } from "../core/reducers.ts";
import type { Reduce } from "../library.ts";

const isBare = ({ type }: Expr): boolean => type.kind === "decimal" && type.trimmed === true;

/** A constant that would move a column's digits out of a decimal. */
function isExtreme(expr: Expr): boolean {
  const size = isConstant(expr) ? Math.abs(Number(expr.value)) : 0;
  return size >= 1e20 || (size > 0 && size < 1e-9);
}

/** An ordinary quotient of constants has the places of one of columns, so that the two can be equal. */
function constantQuotient(a: Expr, b: Expr): Expr | undefined {
  const exact = computeBig("/", [a, b]);
  if (!isConstant(exact)) return undefined;
  const isOrdinary = exact.type.kind === "decimal" && exact.type.scale <= 20 && wholeDigits(exact.type) <= 16;
  if (!isOrdinary || [a, b].some(({ type }) => digitsOf(type).scale > standardScale)) return exact;
  return computeBig("quotient", [a, b, literal(standardScale, types.int32)]);
}

/** Both operands are exact, and one is no integer. The kernel's decimals do it, unless they would lose a constant. */
export function numericArithmetic(symbol: ArithmeticSymbol, a: Expr, b: Expr): Expr {
  if (isBig(a.type) || isBig(b.type)) return computeBig(symbol, [a, b]);
  const [x, y] = [digitsOf(a.type), digitsOf(b.type)];
  if (isConstant(a) && isConstant(b)) {
    const known = symbol === "/" ? constantQuotient(a, b) : computeBig(symbol, [a, b], isBare(a) || isBare(b));
    if (known && isConstant(known)) return known;
  }
  const result = decimalArithmetic(symbol, a, b, "sql");
  const loses =
    symbol === "*" || symbol === "/"
      ? [a, b].some(isExtreme) && (symbol === "/" || digitsOf(result.type).scale < x.scale + y.scale)
      : losesConstant([a, b], commonDecimal(x, y));
  return loses ? computeBig(symbol, [a, b]) : result;
}

/** Exact for constants and for a bare numeric. Columns of a declared scale are many rows' data, and get a double's speed. */
export function elementary(name: NumericOperation, inDoubles: Build): Build {
  return (...args) =>
    args.every(isConstant) || args.some(isBare)
      ? computeBig(name, args)
      : inDoubles(...args.map((arg) => convert(arg, types.float64, "sql")));
}

export function big(signature: string, name?: NumericOperation): Row {
  const form: Row = rule(signature.replaceAll("N", "bignumeric"), (...args) =>
    computeBig(name ?? (form.name as NumericOperation), args),
  );
  return form;
}

const scaleOf: Template = (text) =>
  `CASE WHEN NOT regexp_matches(${text}, '[NI]') THEN strlen(split_part(${text}, '.', 2)) END`;

export const bigFunctions: readonly Row[] = [
  ...["abs", "sign", "floor", "ceil", "sqrt", "exp", "ln", "log10"].map((name) => big(`${name}(N)`)),
  ...["div", "gcd", "lcm", "log"].map((name) => big(`${name}(N, N)`)),
  ...["round", "trunc"].map((name) => big(`${name}(N, int64?)`)),
  big("log(N)", "log10"),
  big("mod(N, N)", "%"),
  rule("width_bucket(bignumeric, bignumeric, bignumeric, int64)", (...args) =>
    convert(computeBig("width_bucket", args), types.int32, "sql"),
  ),
  row("scale(bignumeric): int32", scaleOf, total),
  row("min_scale(bignumeric): int32", (text) => scaleOf(trimmedSql(text)), total),
  row("trim_scale(bignumeric): bignumeric", trimmedSql, total),
];

const adding: Reducer = {
  name: "sum of numerics",
  emit: (args, apply) => routineSql("numericSum", apply("string_agg", [...args, "' '"])),
  merge: () => adding,
};

const sumOf = (reduce: Reduce, value: Expr): Expr => reduce(adding, [value], types.bignumeric);

function spread(name: "variance" | "stddev", lost: number): ReducerRow[1] {
  return (reduce, value) => {
    // Under DISTINCT the squares of x and -x must stay two values.
    const square = lower(
      "square",
      [value, computeBig("*", [value, value])],
      types.bignumeric,
      (x, xx) => `CASE WHEN prefix(${x}, '-') THEN '+' ELSE '' END || ${xx}`,
    );
    const [count, least] = [countOf(reduce, value), literal(lost, types.int64)];
    const result = toBig(computeBig(name, [count, sumOf(reduce, value), sumOf(reduce, square), least]));
    return caseWhen([[compare(">", count, least), result]], literal(null, result.type));
  };
}

export const bigAggregates: readonly ReducerRow[] = [
  ["sum(bignumeric)", sumOf],
  ["avg(bignumeric)", (reduce, value) => computeBig("/", [sumOf(reduce, value), countOf(reduce, value)])],
  ...["variance", "var_samp", "var_pop", "stddev", "stddev_samp", "stddev_pop"].map(
    (name): ReducerRow => [
      `${name}(bignumeric)`,
      spread(name.startsWith("var") ? "variance" : "stddev", Number(!name.endsWith("pop"))),
    ],
  ),
];
