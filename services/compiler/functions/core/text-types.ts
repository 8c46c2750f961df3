// The types of text that PostgreSQL pads or cuts: char(n), bpchar, name and "char".
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { type DataType, isBpchar, isInteger, isPadded, types } from "#lib/types/data-type.ts";
import { maxNameBytes, parseText } from "#lib/types/parse-text.ts";
import { printText } from "#lib/types/print-text.ts";
import { matches } from "#lib/types/text-sql.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { relabel, toText } from "./conversions.ts";
import { lower, type Template, total } from "./lowering.ts";

export const bpchar: DataType = { kind: "text", padded: true };
export const oneByte: DataType = { kind: "text", maxLength: 1, alias: '"char"' };

const unpadding = "unpadded";

function trimmed(name: string, text: Expr, type: DataType): Expr {
  if (text.kind === "literal" && !text.value?.endsWith(" ")) return literal(text.value, type);
  return lower(name, [text], type, (sql) => `rtrim(${sql}, ' ')`, total);
}

export const withoutPadding = (text: Expr, type = types.text): Expr => trimmed(unpadding, text, type);

/** After a cast, `withPadding` no longer finds the spaces. */
export const bpcharAsText = (text: Expr): Expr => trimmed("bpchar as text", text, types.text);

/** Most functions see a char(n) without its trailing spaces. Patterns and printing see it with them. */
export function withPadding(text: Expr): Expr {
  // As the argument of a function, a bpchar has just lost them.
  const [given = text] = text.kind === "call" && text.operation.name === unpadding ? text.args : [];
  const { type } = given;
  if (!isPadded(type)) return text;
  if (isBpchar(type)) return relabel(given, types.text);
  if (given.kind === "literal") {
    const missing = (type.maxLength ?? 0) - [...(given.value ?? "")].length;
    return literal(given.value === null ? null : given.value + " ".repeat(missing), types.text);
  }
  return lower(`padded to ${type.maxLength}`, [given], types.text, (s) => printText(s, type, "sql"), total);
}

/** PostgreSQL's "char" is a text's first byte, a byte in octal, or a code. Ours holds only those of ASCII. */
function toOneByte(expr: Expr): Expr {
  if (expr.kind === "literal" && expr.type.kind === "text" && /^[ -~]?$/.test(expr.value ?? ""))
    return literal(expr.value, oneByte);
  const octal: Template = (text) =>
    `CASE WHEN ${matches(text, /\\[0-3][0-7]{2}/)} THEN ${text}[2]::INT * 64 + ${text}[3]::INT * 8 + ${text}[4]::INT ELSE ascii(${text}) END`;
  const code = isInteger(expr.type) ? expr : lower("byte", [toText(expr, "sql")], types.int32, octal, total);
  return lower("char", [code], oneByte, (n) => `repeat(chr(CAST(${n} AS INTEGER)), sign(${n}))`, {
    checks: (n) => [[`${n} NOT BETWEEN 0 AND 127`, outOfRange, `'a "char" must be an ASCII character'`]],
  });
}

function toName(text: Expr, type: DataType): Expr {
  if (text.kind === "literal" && Buffer.byteLength(text.value ?? "") <= maxNameBytes) return relabel(text, type);
  return lower("name", [text], type, (value) => parseText(value, type, "sql"), total);
}

/** Unset for a type other than bpchar, name and "char". */
export function toSpecialText(expr: Expr, type: DataType): Expr | undefined {
  if (type.kind !== "text") return undefined;
  const { type: from } = expr;
  if (isBpchar(type))
    return isBpchar(from) ? expr : relabel(isPadded(from) ? withPadding(expr) : toText(expr, "sql"), type);
  if (type.alias !== "name" && type.alias !== '"char"') return undefined;
  if (from.kind === "text" && from.alias === type.alias) return expr;
  return type.alias === "name" ? toName(toText(expr, "sql"), type) : toOneByte(expr);
}

/** Of two different types of text, the first decides, as in PostgreSQL. */
export function commonText(first: DataType, second: DataType): DataType {
  const isName = (type: DataType): boolean => type.kind === "text" && type.alias === "name";
  if (isPadded(first)) return isName(second) ? second : bpchar;
  return isName(first) ? first : types.text;
}
