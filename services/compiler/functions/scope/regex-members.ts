import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { excerpt } from "../core/conversions.ts";
import { constant } from "../core/literals.ts";
import { type Check, lower, message } from "../core/lowering.ts";
import { type Row, rule } from "../core/overloads.ts";
import { asciiWordsOnly, refuseEmptyMatches, translateRegex } from "../core/regex.ts";

const optionFlags: Readonly<Record<string, string>> = { IgnoreCase: "(?i)", Multiline: "(?m)", Singleline: "(?s)" };

function sourceOf(pattern: Expr, options: Expr | undefined): { source: string; multiline: boolean } {
  const flag = optionFlags[options ? constant(options, "RegexOptions") : ""] ?? "";
  const source = flag + constant(pattern, "a regular expression");
  return { source, multiline: /\(\?[is]*m/.test(source) };
}

// In .NET `$` also matches before a line feed that ends the text.
function isMatch(...args: Expr[]): Expr {
  const [, pattern, options] = args;
  const { source, multiline } = sourceOf(present(pattern), options);
  const regex = translateRegex(source, "scope", multiline ? "$" : String.raw`(?:\n?\z)`);
  return lower("Regex.IsMatch", args, types.boolean, (text) => `regexp_matches(${text}, ${quoteText(regex.source)})`, {
    checks: (text) => asciiWordsOnly(regex, text),
  });
}

function rewriteOf(replacement: string, groups: number): string {
  return replacement.replace(/\\|\$(?:(\d+)|\{(\w+)\}|([$&`'+_]))/g, (written, digits, braced, sign) => {
    const group = sign === "&" ? "0" : (digits ?? braced);
    if (written === "\\" || sign === "$") return sign ?? "\\\\";
    if (/^\d$/.test(group ?? "") && Number(group) <= groups) return `\\${group}`;
    throw notSupported(`${written} in a replacement`).hinting("refer to unnamed groups, as $1 to $9");
  });
}

function replace(text: Expr, pattern: Expr, replacement: Expr, options?: Expr): Expr {
  const { source, multiline } = sourceOf(pattern, options);
  const regex = translateRegex(source, "scope");
  const written = constant(replacement, "the replacement of Regex.Replace");
  refuseEmptyMatches(constant(pattern, "a regular expression"), written);
  const rewrite = quoteText(rewriteOf(written, regex.groups));
  const checks = (s: string): Check[] => {
    const complaint = message`Regex.Replace with $ does not work on text that ends in a line feed: "${excerpt(s)}"`;
    const lineEnd: Check[] = regex.endAnchor && !multiline ? [[`suffix(${s}, chr(10))`, invalidValue, complaint]] : [];
    return [...asciiWordsOnly(regex, s), ...lineEnd];
  };
  const args = [text, pattern, replacement, ...(options ? [options] : [])];
  return lower(
    "Regex.Replace",
    args,
    types.text,
    (s) => `regexp_replace(${s}, ${quoteText(regex.source)}, ${rewrite}, 'g')`,
    { checks },
  );
}

export const regexMembers: readonly Row[] = [
  rule("Regex.IsMatch(text, text, RegexOptions?)", isMatch),
  rule("Regex.Replace(text, text, text, RegexOptions?)", replace),
];
