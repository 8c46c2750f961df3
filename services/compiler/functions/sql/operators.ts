import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { type DataType, isBits, isFloat, isInteger, isNumeric, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import type { Expr } from "../../plan/expr.ts";
import { and, type Comparison, inList, not, or } from "../../plan/operations.ts";
import { arithmetic, bitwise, complement, isArithmetic, negate, shift } from "../core/arithmetic.ts";
import { computeBig, isBig, isConstant } from "../core/big-numeric.ts";
import { comparable, comparePair, inContext } from "../core/coercion.ts";
import { convert, isTextual, toText } from "../core/conversions.ts";
import { isUntyped, textLiteral } from "../core/literals.ts";
import { kernel, lower, lowerPlain, total } from "../core/lowering.ts";
import { commonNumber, isExact } from "../core/numbers.ts";
import { alias, Overloads, row, rule } from "../core/overloads.ts";
import { routine } from "../core/routine.ts";
import { like } from "../core/text.ts";
import { withPadding } from "../core/text-types.ts";
import { arrayOperator, quantified } from "./array-operators.ts";
import { numericArithmetic } from "./big-functions.ts";
import { bitOperators } from "./bit-functions.ts";
import { jsonOperators } from "./json-functions.ts";
import { powers } from "./math-functions.ts";
import { rangeOperators } from "./range-functions.ts";
import { regexMatch, similarTo } from "./regex-functions.ts";
import { timeOperators } from "./time-operators.ts";
import { sqlAssign, sqlRules } from "./types.ts";

const comparisonOf: Readonly<Record<string, Comparison>> = {
  "=": "=",
  "<>": "<>",
  "!=": "<>",
  "<": "<",
  "<=": "<=",
  ">": ">",
  ">=": ">=",
  "IS NOT DISTINCT FROM": "==",
};

/** PostgreSQL has no unsigned or one-byte integers. They compute as the signed type that holds them. */
function promoted(type: DataType): DataType {
  return isInteger(type) && type.kind !== "uint64" ? commonNumber(type, types.int16) : type;
}

function promote(expr: Expr): Expr {
  return convert(expr, promoted(expr.type), "sql");
}

function numericOperator(symbol: string, left: Expr, right: Expr): Expr | undefined {
  const open = (expr: Expr): boolean => isUntyped(expr) || expr.type.kind === "null";
  if (![left, right].every((expr) => isNumeric(expr.type) || isBig(expr.type) || open(expr))) return undefined;
  if (isUntyped(left) && isUntyped(right)) return undefined;
  const known = [left, right].find((expr) => !open(expr))?.type ?? types.int32;
  const typed = [left, right].map((expr) => promote(expr.type.kind === "null" ? convert(expr, known, "sql") : expr));
  const [a = left, b = right] = inContext(typed, sqlRules, () => "");
  const mixesFloat = isFloat(a.type) !== isFloat(b.type);
  if (!mixesFloat && (isBig(a.type) || isBig(b.type)))
    return isArithmetic(symbol) ? numericArithmetic(symbol, a, b) : undefined;
  const type = mixesFloat ? types.float64 : commonNumber(a.type, b.type);
  const both = (): [Expr, Expr] => [convert(a, type, "sql"), convert(b, type, "sql")];
  if (isArithmetic(symbol)) {
    return type.kind === "decimal" ? numericArithmetic(symbol, a, b) : arithmetic(symbol, ...both(), "sql");
  }
  const bitSymbol = symbol === "#" ? "xor" : symbol === "&" || symbol === "|" ? symbol : undefined;
  return bitSymbol && isInteger(type) ? bitwise(bitSymbol, ...both()) : undefined;
}

function prefixOperator(symbol: string, operand: Expr): Expr | undefined {
  const value = promote(operand.type.kind === "null" ? convert(operand, types.int32, "sql") : operand);
  if (symbol === "~") return isInteger(value.type) ? complement(value) : undefined;
  if (!(isNumeric(value.type) || isBig(value.type)) || (symbol !== "-" && symbol !== "+")) return undefined;
  if (symbol === "+") return value;
  if (isBig(value.type)) return computeBig("negate", [value]);
  if (value.type.kind === "decimal" && isConstant(value)) return computeBig("negate", [value], value.type.trimmed);
  return negate(isExact(value.type) ? convert(value, commonNumber(value.type, types.int16), "sql") : value);
}

function concatenation(left: Expr, right: Expr): Expr | undefined {
  const operands = [left, right];
  const isJsonb = ({ type }: Expr): boolean => type.kind === "jsonb";
  if (operands.some(isJsonb) && operands.every((expr) => isJsonb(expr) || isUntyped(expr) || expr.type.kind === "null"))
    return undefined;
  const binary = operands.every((expr) => expr.type.kind === "bytes" || isBits(expr.type) || isUntyped(expr));
  if (binary && !operands.every(isUntyped)) return undefined;
  if (!operands.some(({ type }) => isTextual(type) || type.kind === "null")) return undefined;
  const texts = operands.map((operand) => toText(operand, "sql"));
  return lowerPlain("||", texts, types.text, ([a, b]) => `(${a} || ${b})`, total);
}

function entry(map: Expr, key: Expr): Expr {
  const { key: keyType, value } = map.type.kind === "map" ? map.type : { key: types.null, value: types.null };
  return lower("[]", [map, sqlAssign(key, keyType)], value, (entries, at) => `(${entries})[${at}]`, total);
}

const backslash = textLiteral("\\");

export const tabledOperators = new Overloads(
  alias(
    [
      ...timeOperators,
      ...powers("^"),
      rule("<<(integer, int64)", (value, count) => shift("<<", promote(value), count)),
      rule(">>(integer, int64)", (value, count) => shift(">>", promote(value), count)),
      row("||(bytes, bytes): bytes", (a, b) => `${a} || ${b}`, total),
      rule("LIKE(text, text, text?)", (text, pattern, escaper = backslash) =>
        like("LIKE", withPadding(text), pattern, escaper),
      ),
      rule("ILIKE(text, text, text?)", (text, pattern, escaper = backslash) =>
        like("ILIKE", withPadding(text), pattern, escaper),
      ),
      rule("~(text, text)", (text, pattern) => regexMatch(text, pattern, "")),
      rule("~*(text, text)", (text, pattern) => regexMatch(text, pattern, "i")),
      rule("!~(text, text)", (text, pattern) => not(regexMatch(text, pattern, ""))),
      rule("!~*(text, text)", (text, pattern) => not(regexMatch(text, pattern, "i"))),
      rule("LIKE(bytes, bytes, bytes?)", (bytes, pattern, escaper) => {
        const latin = (value: Expr): Expr => routine("fromEncoding", [value, textLiteral("latin1")], types.text);
        return like("LIKE", latin(bytes), latin(pattern), escaper ? latin(escaper) : backslash);
      }),
      rule("SIMILAR TO(text, text, text?)", (text, pattern, escaper = backslash) => similarTo(text, pattern, escaper)),
      row("^@(text, text): boolean", kernel("starts_with"), total),
      ...jsonOperators,
      ...bitOperators,
      ...rangeOperators,
      rule("[](map, any)", entry),
    ],
    { "~~": "LIKE", "~~*": "ILIKE" },
  ),
  sqlRules,
);

function direct(symbol: string, operands: readonly Expr[]): Expr | undefined {
  const [left, right] = operands;
  const conditions = (): Expr[] => operands.map((operand) => sqlAssign(operand, types.boolean));
  if (symbol === "AND") return and(conditions());
  if (symbol === "OR") return or(conditions());
  if (!left) return undefined;
  if (symbol === "NOT") return not(sqlAssign(left, types.boolean));
  if (!right) return prefixOperator(symbol, left);
  const [, each, quantifier] = /^(.+) (ANY|ALL)$/.exec(symbol) ?? [];
  if (each) return quantified(each, quantifier === "ALL", left, right, sqlOperator);
  if (/^(?:!~~|NOT )/.test(symbol)) return not(sqlOperator(symbol.replace(/^!|^NOT /, ""), operands));
  const ofArrays = arrayOperator(symbol, operands);
  if (ofArrays) return ofArrays;
  if (symbol === "IN") {
    const [value = left, ...list] = comparable(operands, sqlRules);
    return inList(value, list);
  }
  const comparison = comparisonOf[symbol];
  if (comparison) return comparePair(comparison, left, right, sqlRules);
  if (symbol === "||") return concatenation(left, right);
  return /^[-+*/%&|#]$/.test(symbol) ? numericOperator(symbol, left, right) : undefined;
}

export function sqlOperator(symbol: string, operands: readonly Expr[]): Expr {
  const result = direct(symbol, operands);
  if (result) return result;
  if (isArithmetic(symbol) && operands.every(isUntyped)) {
    throw typeMismatch(`the operator ${symbol} cannot tell the type of quoted values`).hinting("cast one of them");
  }
  const form = tabledOperators.find(symbol, operands);
  if (form) return form.build(...tabledOperators.convertArguments(form, operands));
  const given = operands.map(({ type }) => typeName(type)).join(" and ");
  throw typeMismatch(`the operator ${symbol} does not apply to ${given}`).hinting(
    "cast an operand to a type that fits",
  );
}
