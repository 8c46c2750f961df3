// Lowerings of text that both dialects use.
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { types } from "#lib/types/data-type.ts";
import { eachOf, joined } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { lower, lowerPlain, message, nullAware } from "./lowering.ts";

export function isAscii(text: string): string {
  return `strlen(${text}) = length(${text})`;
}

/** The kernel alone gives ß a capital. */
export function upperCase(text: string): string {
  const around = eachOf(`string_split(${text}, 'ß')`, (part) => `upper(${part})`);
  return `CASE WHEN contains(${text}, 'ß') THEN ${joined(around, "'ß'")} ELSE upper(${text}) END`;
}

/** Texts end to end, with nulls as empty. */
export function concatenate(texts: readonly Expr[]): Expr {
  const flat = texts.flatMap((text) => (text.kind === "call" && text.operation.name === "concat" ? text.args : [text]));
  return lowerPlain("concat", flat, types.text, (sqls) => `concat(${sqls.join(", ")})`, nullAware);
}

/** With no escape, a constant pattern becomes the kernel's prefix, suffix or substring search. */
export function like(name: "LIKE" | "ILIKE", text: Expr, pattern: Expr, escaper?: Expr): Expr {
  const needless =
    escaper?.kind === "literal" &&
    escaper.value !== null &&
    (escaper.value === "" ||
      (escaper.value.length === 1 && pattern.kind === "literal" && !pattern.value?.includes(escaper.value)));
  if (!escaper || needless)
    return lower(name, [text, pattern], types.boolean, (s, p) => `${s} ${name} ${p}`, { total: true });
  return lower(name, [text, pattern, escaper], types.boolean, (s, p, e) => `${s} ${name} ${p} ESCAPE ${e}`, {
    checks: (_, p, e) => [
      [`strlen(${e}) > 1`, invalidValue, message`the escape "${e}" is not one ASCII character`],
      // The kernel lowers the pattern before it looks for the escape.
      [
        name === "ILIKE" ? `lower(${e}) <> upper(${e}) AND contains(${p}, upper(${e}))` : "false",
        invalidValue,
        message`ILIKE cannot tell the escape "${e}" from the same letter in another case`,
      ],
      [
        `suffix(${p}, ${e}) AND (strlen(${p}) - strlen(rtrim(${p}, ${e}))) % 2 = 1`,
        invalidValue,
        message`the pattern "${p}" ends with its escape character`,
      ],
    ],
  });
}
