import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { isFloat, isInteger, isNested, isNumeric, types } from "#lib/types/data-type.ts";
import { canFail, type Expr, falseLiteral, isLiteral, trueLiteral } from "../../plan/expr.ts";
import {
  and,
  type Comparison,
  caseWhen,
  coalesce,
  compare,
  inList,
  isNull,
  not,
  or,
  widenOperation,
} from "../../plan/operations.ts";
import { arithmetic, bitwise, complement, decimalArithmetic, isArithmetic, negate, shift } from "../core/arithmetic.ts";
import { comparable, comparePair, inContext, unify } from "../core/coercion.ts";
import { convert } from "../core/conversions.ts";
import { constant } from "../core/literals.ts";
import { isGiven, lower, message, nullAware } from "../core/lowering.ts";
import { arrayOfItems, isInstance } from "../core/nested.ts";
import { bitsOf } from "../core/numbers.ts";
import { Overloads, rule } from "../core/overloads.ts";
import { concatenate, like } from "../core/text.ts";
import { indexers } from "./collection-members.ts";
import { combinedOptions } from "./enumerations.ts";
import { formatted } from "./formatting.ts";
import { timeOperators } from "./time-members.ts";
import { scopeAssign, scopeName, scopeRules, weekdayNumber } from "./types.ts";

const orFalse = (condition: Expr): Expr => coalesce(condition, falseLiteral);

/** What is narrower than an int computes as one. */
function promote(expr: Expr): Expr {
  const { type } = expr;
  const small = type.kind === "char" || type.kind === "null" || (isInteger(type) && bitsOf(type) < 32);
  return small ? convert(expr, types.int32, "scope") : expr;
}

function numericOperator(symbol: string, left: Expr, right: Expr): Expr | undefined {
  const promoted = [promote(left), promote(right)];
  if (!promoted.every(({ type }) => isNumeric(type))) return undefined;
  const [a = left, b = right] = inContext(promoted, scopeRules, () => "");
  const type = scopeRules.commonNumber(a.type, b.type);
  if (!type) return undefined;
  const both = (): [Expr, Expr] => [convert(a, type, "scope"), convert(b, type, "scope")];
  if (isArithmetic(symbol)) {
    return type.kind === "decimal" ? decimalArithmetic(symbol, a, b, "scope") : arithmetic(symbol, ...both(), "scope");
  }
  const bitSymbol = symbol === "^" ? "xor" : symbol === "&" || symbol === "|" ? symbol : undefined;
  return bitSymbol && isInteger(type) ? bitwise(bitSymbol, ...both()) : undefined;
}

function prefixOperator(symbol: string, operand: Expr): Expr | undefined {
  if (symbol === "!" || symbol === "NOT") return not(scopeAssign(operand, types.boolean));
  const value = promote(operand);
  if (symbol === "~") return isInteger(value.type) ? complement(value) : undefined;
  if (!isNumeric(value.type)) return undefined;
  if (symbol === "+") return value;
  if (symbol !== "-" || value.type.kind === "uint64") return undefined;
  return negate(value.type.kind === "uint32" ? convert(value, types.int64, "scope") : value);
}

function mayBeNaN(expr: Expr): boolean {
  if (!isFloat(expr.type)) return false;
  if (expr.kind === "literal") return /nan/i.test(expr.value ?? "");
  return expr.kind !== "call" || expr.operation.name !== widenOperation.name || expr.args.some(mayBeNaN);
}

function isPlain(expr: Expr): boolean {
  return expr.kind === "call" ? expr.operation.name === widenOperation.name && expr.args.every(isPlain) : true;
}

/** The kernel makes NaN equal to itself and greater than all else; in C# every comparison with it is false. */
function comparison(symbol: Comparison, left: Expr, right: Expr): Expr {
  if (symbol === "==" && [left, right].some((side) => isLiteral(side, null))) {
    return isNull(isLiteral(left, null) ? right : left);
  }
  if (isInstance(left.type, "Type") && isInstance(right.type, "Type"))
    return comparison(symbol, formatted(left), formatted(right));
  if (isNested(left.type)) throw typeMismatch(`${scopeName(left.type)} values cannot be compared`);
  if (symbol !== "==" && [left, right].some(weekdayNumber)) {
    return comparison(symbol, weekdayNumber(left) ?? left, weekdayNumber(right) ?? right);
  }
  const compared = comparePair(symbol, left, right, scopeRules);
  const definite = symbol === "==" ? compared : orFalse(compared);
  const [a = left, b = right] = compared.kind === "call" ? compared.args : [];
  const suspect =
    symbol === "=="
      ? mayBeNaN(a) && mayBeNaN(b)
        ? ([a, b].find(isPlain) ?? a)
        : undefined
      : symbol.startsWith(">")
        ? a
        : b;
  if (!suspect || !mayBeNaN(suspect)) return definite;
  // Beside a column the comparison stays in view of scans and joins. Anything else must be evaluated once.
  if (isPlain(suspect)) {
    return and([definite, lower("is not NaN", [suspect], types.boolean, (x) => `isnan(${x}) IS NOT TRUE`, nullAware)]);
  }
  const infix = symbol === "==" ? "IS NOT DISTINCT FROM" : symbol;
  const template = (x: string, y: string): string =>
    `(${x} ${infix} ${y}) IS TRUE AND isnan(${suspect === a ? x : y}) IS NOT TRUE`;
  return lower(`ieee ${symbol}`, [a, b], types.boolean, template, nullAware);
}

/** Never null: null equals null, and nothing else. */
function among(operands: readonly Expr[]): Expr {
  const [value = falseLiteral, ...items] = comparable(operands, scopeRules);
  const isListed = (item: Expr): boolean => isGiven(item) && !mayBeNaN(item);
  const [listed, others] = [items.filter(isListed), items.filter((item) => !isListed(item))];
  if (others.length === 0) return orFalse(inList(value, listed));
  if (isPlain(value) && others.length <= 100) {
    const equalities = others.map((item) => comparison("==", value, item));
    return or(listed.length > 0 ? [orFalse(inList(value, listed)), ...equalities] : equalities);
  }
  const list = arrayOfItems(items, scopeRules);
  const template = (x: string, all: string): string =>
    `list_position(${all}, ${x}) IS NOT NULL${isFloat(value.type) ? ` AND isnan(${x}) IS NOT TRUE` : ""}`;
  return lower("among", [value, list], types.boolean, template, nullAware);
}

/** U-SQL's LIKE also knows `[a-f]` and `[^a-f]`. */
function bracketsAsRegex(pattern: string, escaper: string): string {
  const quote = (char: string): string => (/[\w\s]/.test(char) || char > "~" ? char : `\\${char}`);
  const chars = [...pattern];
  let source = "";
  for (let at = 0; at < chars.length; at++) {
    const char = chars[at] ?? "";
    const close = char === "[" ? chars.indexOf("]", at + 2) : -1;
    if (char === escaper) source += quote(chars[++at] ?? char);
    else if (close > 0) {
      const inner = chars.slice(at + 1, close);
      const special = (each: string, index: number): boolean => each === "-" || (each === "^" && index === 0);
      source += `[${inner.map((each, index) => (special(each, index) ? each : quote(each))).join("")}]`;
      at = close;
    } else source += char === "%" ? ".*" : char === "_" ? "." : quote(char);
  }
  return `(?s)${source}`;
}

function scopeLike(text: Expr, pattern: Expr, escaper?: Expr): Expr {
  const escapeText = escaper && convert(escaper, types.text, "scope");
  if (pattern.kind !== "literal") {
    const plain = lower("without brackets", [pattern], types.text, (p) => p, {
      checks: (p) => [
        [`contains(${p}, '[')`, invalidValue, message`the pattern "${p}" has brackets, so it must be a constant`],
      ],
    });
    return orFalse(like("LIKE", text, plain, escapeText));
  }
  if (!pattern.value?.includes("[")) return orFalse(like("LIKE", text, pattern, escapeText));
  const regex = quoteText(bracketsAsRegex(pattern.value, escapeText ? constant(escapeText, "the escape") : ""));
  const args = escapeText ? [text, pattern, escapeText] : [text, pattern];
  return orFalse(lower("LIKE []", args, types.boolean, (s) => `regexp_full_match(${s}, ${regex})`));
}

/** Goes left to right, and the left side guards the right. */
function shortCircuit(symbol: "&&" | "||", conditions: readonly Expr[]): Expr {
  return conditions.reduce((left, right) => {
    if (!canFail(right)) return symbol === "&&" ? and([left, right]) : or([left, right]);
    return symbol === "&&" ? caseWhen([[left, right]], falseLiteral) : caseWhen([[left, trueLiteral]], right);
  });
}

export const tabledOperators = new Overloads(
  [
    ...timeOperators,
    ...indexers,
    rule("&(boolean, boolean)", (a, b) => and([a, b])),
    rule("|(boolean, boolean)", (a, b) => or([a, b])),
    rule("^(boolean, boolean)", (a, b) => compare("<>", a, b)),
    rule("<<(integer, int32)", (value, count) => shift("<<", promote(value), count)),
    rule(">>(integer, int32)", (value, count) => shift(">>", promote(value), count)),
    rule("LIKE(text, text, char?)", scopeLike),
    rule("LIKE(text, text, text)", scopeLike),
  ],
  scopeRules,
);

function direct(symbol: string, operands: readonly Expr[]): Expr | undefined {
  const [left, right] = operands;
  const conditions = (): Expr[] => operands.map((operand) => scopeAssign(operand, types.boolean));
  if (symbol === "AND") return and(conditions());
  if (symbol === "OR") return or(conditions());
  if (!left) return undefined;
  if (!right) return prefixOperator(symbol, left);
  switch (symbol) {
    case "&&":
    case "||":
      return shortCircuit(symbol, conditions());
    case "??": {
      const [value = left, ...fallbacks] = unify(operands, "??", scopeRules);
      return coalesce(value, ...fallbacks);
    }
    case "IN":
      return among(operands);
    case "=":
      return comparison("==", left, right);
    case "<>":
      return not(comparison("==", left, right));
    case "<":
    case "<=":
    case ">":
    case ">=":
      return comparison(symbol, left, right);
  }
  const [from, to] = [weekdayNumber(left), weekdayNumber(right)];
  if (symbol === "-" && from && to) return numericOperator(symbol, from, to);
  if (symbol === "+" && (from ?? to) && operands.some(({ type }) => isInteger(type))) {
    throw typeMismatch("a number cannot be added to a DayOfWeek").hinting("use its number: (int) day.DayOfWeek");
  }
  if (symbol === "+" && operands.some(({ type }) => type.kind === "text")) {
    return concatenate(operands.map((operand) => formatted(operand)));
  }
  if (symbol === "|" && left.type.kind === "text") return combinedOptions(left, right);
  return /^[-+*/%&|^]$/.test(symbol) ? numericOperator(symbol, left, right) : undefined;
}

export function scopeOperator(symbol: string, operands: readonly Expr[]): Expr {
  const result = direct(symbol, operands);
  if (result) return result;
  const form = tabledOperators.find(symbol, operands);
  if (form) return form.build(...tabledOperators.convertArguments(form, operands));
  const given = operands.map(({ type }) => scopeName(type));
  const hint =
    given.includes("decimal") && operands.some(({ type }) => isFloat(type))
      ? "write a decimal as 1.5m, or cast one side"
      : undefined;
  throw typeMismatch(`the operator ${symbol} does not apply to ${given.join(" and ")}`).hinting(hint);
}
