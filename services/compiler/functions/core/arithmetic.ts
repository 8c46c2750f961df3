// Operators on numbers whose types the dialect has already promoted.
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { once } from "#lib/kernel/sql.ts";
import { isInteger } from "#lib/types/data-type.ts";
import type { Dialect } from "#lib/types/forms.ts";
import type { Expr } from "../../plan/expr.ts";
import { asDecimal } from "./conversions.ts";
import { addDecimals, decimalRemainder, multiplyDecimals } from "./decimal.ts";
import { divideDecimals, nonZero } from "./decimal-division.ts";
import { type Check, checked, isGiven, lower, lowerPlain, message, type Template, total } from "./lowering.ts";
import { bitsOf, isUnsigned } from "./numbers.ts";

export type ArithmeticSymbol = "+" | "-" | "*" | "/" | "%";

export function isArithmetic(symbol: string): symbol is ArithmeticSymbol {
  return /^[-+*/%]$/.test(symbol);
}

/** Both operands are exact, and at least one is a decimal. */
export function decimalArithmetic(symbol: ArithmeticSymbol, left: Expr, right: Expr, dialect: Dialect): Expr {
  const [a, b] = [asDecimal(left), asDecimal(right)];
  if (symbol === "*") return multiplyDecimals(a, b, dialect === "scope");
  if (symbol === "/") return divideDecimals(a, b, dialect === "scope");
  return symbol === "%" ? decimalRemainder(a, b) : addDecimals(symbol, a, b);
}

/** Both operands have one integer or floating type. */
export function arithmetic(symbol: ArithmeticSymbol, a: Expr, b: Expr, dialect: Dialect): Expr {
  const divides = symbol === "/" || symbol === "%";
  if (isInteger(a.type)) {
    const safe = divides && b.kind === "literal" && isGiven(b) && b.value !== "0" && b.value !== "-1";
    if (symbol === "%" && !safe && dialect === "sql" && !isUnsigned(a.type)) {
      // The kernel finds the least integer's remainder by -1 through a quotient that overflows.
      return lower(symbol, [a, b], a.type, (x, y) => `${x} % CASE WHEN ${y} = -1 THEN 1 ELSE ${y} END`);
    }
    const infix = symbol === "/" ? "//" : symbol;
    return lowerPlain(symbol, [a, b], a.type, ([x, y]) => `(${x} ${infix} ${y})`, { total: safe });
  }
  if (dialect === "scope") {
    return lowerPlain(`ieee ${symbol}`, [a, b], a.type, ([x, y]) => `(${x} ${symbol} ${y})`, total);
  }
  const template: Template = (x, y) => {
    const factors = symbol === "*" ? [x, y] : symbol === "/" ? [x] : undefined;
    return withinRange(`${x} ${symbol} ${y}`, [x, y], message`${x} ${`'${symbol}'`} ${y}`, factors);
  };
  const checks = (dividend: string, divisor: string): Check[] => {
    const [isZero, ...error] = nonZero(divisor);
    return [[`${isZero} AND NOT isnan(${dividend})`, ...error]];
  };
  return lower(symbol, [a, b], a.type, template, divides ? { checks } : {});
}

/** PostgreSQL lets a float become infinite only from infinity. With `factors`, it becomes 0 only from that or their 0. */
export function withinRange(result: string, operands: readonly string[], shown: string, factors?: string[]): string {
  const finite = operands.map((operand) => ` AND isfinite(${operand})`).join("");
  const nonzero = factors?.map((factor) => ` AND ${factor} <> 0`).join("");
  return once(result, (value) => {
    const checks: Check[] = [[`isinf(${value})${finite}`, outOfRange, message`overflow in ${shown}`]];
    if (factors) checks.push([`${value} = 0${nonzero}${finite}`, outOfRange, message`underflow in ${shown}`]);
    return checked(checks, value);
  });
}

export function negate(value: Expr): Expr {
  return lower("negate", [value], value.type, (x) => `- ${x}`, { total: !isInteger(value.type) });
}

export function bitwise(symbol: "&" | "|" | "xor", a: Expr, b: Expr): Expr {
  return lower(symbol, [a, b], a.type, (x, y) => (symbol === "xor" ? `xor(${x}, ${y})` : `${x} ${symbol} ${y}`), total);
}

export function complement(value: Expr): Expr {
  return lower("~", [value], value.type, (x) => `~ ${x}`, total);
}

/** In both dialects the count wraps at the width, and bits that leave are lost. The kernel would refuse either. */
export function shift(symbol: "<<" | ">>", value: Expr, count: Expr): Expr {
  const bits = bitsOf(value.type);
  const half = isUnsigned(value.type) ? 0n : 1n << BigInt(bits - 1);
  const template: Template = (x, n) => {
    const steps = `CAST(${n} & ${Math.max(bits, 32) - 1} AS TINYINT)`;
    if (symbol === ">>") return `CAST(${x} AS ${bits < 64 ? "BIGINT" : "HUGEINT"}) >> ${steps}`;
    return `((${x} * (CAST(1 AS HUGEINT) << ${steps}) + ${half}) & ${(1n << BigInt(bits)) - 1n}) - ${half}`;
  };
  return lower(symbol, [value, count], value.type, template, total);
}
