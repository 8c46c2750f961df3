// Integer arithmetic inside `unchecked(...)`, which keeps the low bits of its result.
import { type DataType, isInteger } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { convert } from "../core/conversions.ts";
import { castTo, lower, total } from "../core/lowering.ts";
import { bitsOf, rangeOf } from "../core/numbers.ts";

const lowBits = (sql: string, type: DataType): string =>
  `(CAST(${sql} AS HUGEINT) & CAST('${2n ** BigInt(bitsOf(type)) - 1n}' AS HUGEINT))`;

export function wrappedSql(sql: string, type: DataType): string {
  const least = `CAST('${rangeOf(type)[0]}' AS HUGEINT)`;
  return castTo(`${lowBits(`CAST(${sql} AS HUGEINT) - ${least}`, type)} + ${least}`, type);
}

export function wrappingCast(value: Expr, type: DataType): Expr {
  return isInteger(value.type) && isInteger(type)
    ? lower("wrap", [value], type, (x) => wrappedSql(x, type), total)
    : value;
}

/** The operator again, given the result that it has when checked. */
export function wrapping(symbol: string, operands: readonly Expr[], result: Expr): Expr {
  const { type } = result;
  if (!isInteger(type) || !/^[-+*]$/.test(symbol)) return result;
  const template = (...sqls: string[]): string => {
    const [right, left = "0"] = sqls.toReversed();
    // Only the product of two ulongs needs all 128 bits.
    if (type.kind === "uint64" && symbol === "*")
      return `(CAST(${left} AS UHUGEINT) * ${right}) % CAST('${2n ** 64n}' AS UHUGEINT)`;
    return wrappedSql(`CAST(${left} AS HUGEINT) ${symbol} ${right}`, type);
  };
  return lower(
    `wrapping ${symbol}`,
    operands.map((operand) => convert(operand, type, "scope")),
    type,
    template,
    total,
  );
}
