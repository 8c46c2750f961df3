import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { once } from "#lib/kernel/sql.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { eachOf, joined } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { coalesce, compare } from "../../plan/operations.ts";
import { convert, toText } from "../core/conversions.ts";
import { letValue } from "../core/lambda.ts";
import { textLiteral } from "../core/literals.ts";
import { kernel, lower, message, nullAware, type Template, total } from "../core/lowering.ts";
import { arrayOfItems } from "../core/nested.ts";
import { alias, type Row, row, rule } from "../core/overloads.ts";
import { routine } from "../core/routine.ts";
import { concatenate, isAscii, upperCase } from "../core/text.ts";
import { withPadding } from "../core/text-types.ts";
import { routineRow } from "./routine-row.ts";
import { sqlRules } from "./types.ts";

/** The kernel refuses positions that no text could have. */
const longest = 2 ** 31 - 1;

function bounded(position: string, least = -longest): string {
  return `CASE WHEN ${position} < ${least} THEN ${least} WHEN ${position} > ${longest} THEN ${longest} ELSE ${position} END`;
}

/** Positions before the first character count against the length. */
function substring(...args: Expr[]): Expr {
  const isPlain = (arg: Expr, least: number): boolean =>
    arg.kind === "literal" && Number(arg.value ?? -1) >= least && Number(arg.value) <= longest;
  if (args.slice(1).every((arg, index) => isPlain(arg, 1 - index))) {
    return lower("substring", args, types.text, kernel("substr"), total);
  }
  if (args.length === 2)
    return lower("substring", args, types.text, (s, at) => `substr(${s}, ${bounded(at, 1)})`, total);
  const template: Template = (s, at, count) =>
    `substr(${s}, ${bounded(at, 1)}, ${once(`${count} + least(${at} - 1, 0)`, (rest) => bounded(rest, 0))})`;
  return lower("substring", args, types.text, template, {
    checks: (_s, _at, count) => [[`${count} < 0`, invalidValue, message`the substring length ${count} is negative`]],
  });
}

function pad(name: string): Row {
  return row(
    `${name}(text, int64, text?): text`,
    (s, width, fill = "' '") =>
      `CASE WHEN ${fill} = '' THEN left(${s}, ${bounded(width, 0)}) ELSE ${name}(${s}, CAST(${width} AS INTEGER), ${fill}) END`,
  );
}

/** As concat prints it, which abbreviates booleans. */
export function printed(value: Expr): Expr {
  const text = withPadding(toText(value, "sql"));
  return value.type.kind === "boolean" ? lower("initial", [text], types.text, (s) => `left(${s}, 1)`, total) : text;
}

function quoteLiteral(value: Expr): Expr {
  const template: Template = (s) =>
    String.raw`CASE WHEN contains(${s}, '\') THEN 'E''' ELSE '''' END || replace(replace(${s}, '\', '\\'), '''', '''''') || ''''`;
  return lower("quote_literal", [toText(value, "sql")], types.text, template, total);
}

const split: Template = (s, at) => `CASE WHEN ${at} = '' THEN [${s}] ELSE string_split(${s}, ${at}) END`;

const capitalise: Template = (s) =>
  joined(
    eachOf(
      String.raw`regexp_extract_all(${s}, '[\pL\p{Nd}]+|[^\pL\p{Nd}]+')`,
      (word) => `${once(`left(${word}, 1)`, upperCase)} || lower(substr(${word}, 2))`,
    ),
  );

/** A constant format of nothing but `%s` only joins texts. */
function formatted(format: Expr, ...values: Expr[]): Expr {
  const texts = values.map((value) => toText(printed(value), "sql"));
  const pieces = (format.kind === "literal" && format.value?.split("%s")) || [];
  if (pieces.length !== values.length + 1 || pieces.some((piece) => piece.includes("%")))
    return routine(
      "formatText",
      [format, convert(arrayOfItems(values.map(printed), sqlRules), arrayOf(types.text), "sql")],
      types.text,
    );
  const parts = pieces.flatMap((piece, at) => [textLiteral(piece), ...texts.slice(at, at + 1)]);
  return lower("joined", parts, types.text, kernel("concat"), nullAware);
}

export const textFunctions: readonly Row[] = alias(
  [
    row("length(text): int32", kernel("length"), total),
    rule("octet_length(text)", (text) =>
      lower("octet_length", [withPadding(text)], types.int32, kernel("strlen"), total),
    ),
    row("bit_length(text): int32", kernel("bit_length"), total),
    row("lower(text): text", kernel("lower"), total),
    row("upper(text): text", upperCase, total),
    row("initcap(text): text", capitalise, total),
    rule("substr(text, int64, int64?)", substring),
    row("left(text, int64): text", (s, count) => `left(${s}, ${bounded(count)})`, total),
    row("right(text, int64): text", (s, count) => `right(${s}, ${bounded(count)})`, total),
    row("strpos(text, text): int32", kernel("strpos"), total),
    row("position(text, text): int32", kernel("strpos"), total),
    row("starts_with(text, text): boolean", kernel("starts_with"), total),
    row("btrim(text, text?): text", (s, set = "' '") => `trim(${s}, ${set})`, total),
    row("ltrim(text, text?): text", (s, set = "' '") => `ltrim(${s}, ${set})`, total),
    row("rtrim(text, text?): text", (s, set = "' '") => `rtrim(${s}, ${set})`, total),
    pad("lpad"),
    pad("rpad"),
    row("replace(text, text, text): text", kernel("replace"), total),
    row("translate(text, text, text): text", kernel("translate"), total),
    row(
      "overlay(text, text, int64, int64?): text",
      (s, part, at, count = `length(${part})`) =>
        `left(${s}, ${at} - 1) || ${part} || substr(${s}, ${once(`${at} + ${count}`, (end) => bounded(end, 1))})`,
      { checks: (_s, _part, at) => [[`${at} < 1`, invalidValue, message`overlay cannot start at ${at}`]] },
    ),
    row("repeat(text, int64): text", kernel("repeat")),
    // The kernel would keep a letter and its accent in order.
    row(
      "reverse(text): text",
      (s) => `CASE WHEN ${isAscii(s)} THEN reverse(${s}) ELSE ${joined(`list_reverse(string_split(${s}, ''))`)} END`,
      total,
    ),
    row(
      "split_part(text, text, int64): text",
      (s, at, n) =>
        `CASE WHEN ${s} IS NOT NULL AND ${at} IS NOT NULL AND ${n} IS NOT NULL THEN COALESCE((${split(s, at)})[${n}], '') END`,
      { checks: (_s, _at, n) => [[`${n} = 0`, invalidValue, "'split_part counts fields from 1, not 0'"]] },
    ),
    row(
      "string_to_array(text, text, text?): text[]",
      (s, at, forNull) => {
        const parts = `CASE WHEN ${s} = '' THEN CAST([] AS VARCHAR[]) WHEN ${at} IS NULL THEN string_split(${s}, '') WHEN ${s} IS NOT NULL THEN ${split(s, at)} END`;
        return forNull ? eachOf(parts, (part) => `NULLIF(${part}, ${forNull})`) : parts;
      },
      nullAware,
    ),
    rule("concat(...any)", (...values) => concatenate(values.map(printed))),
    rule("concat_ws(text, ...any)", (...values) =>
      lower("concat_ws", values.map(printed), types.text, kernel("concat_ws"), nullAware),
    ),
    row("ascii(text): int32", kernel("ascii"), total),
    row("chr(int64): text", (code) => `chr(CAST(${code} AS INTEGER))`, {
      checks: (code) => [
        [
          `${code} NOT BETWEEN 1 AND 1114111 OR ${code} BETWEEN 55296 AND 57343`,
          outOfRange,
          message`no character has the code ${code}`,
        ],
      ],
    }),
    row("to_hex(int32): text", (n) => `lower(hex(CAST(${n} AS BIGINT) & 4294967295))`, total),
    row("to_hex(int64): text", (n) => `lower(hex(${n}))`, total),
    row("to_bin(int32): text", (n) => `bin(CAST(${n} AS BIGINT) & 4294967295)`, total),
    row("to_bin(int64): text", kernel("bin"), total),
    rule("format(text, ...any?)", formatted),
    routineRow("quote_ident(text): text", "quoteIdent"),
    rule("quote_literal(any)", quoteLiteral),
    rule("quote_nullable(any)", (value) => coalesce(quoteLiteral(value), textLiteral("NULL"))),
    routineRow("parse_ident(text, boolean?): text[]", "parseIdent", "true"),
    routineRow("normalize(text, text?): text", "normalize", "NFC"),
    rule("is_normalized(text, text?)", (text, form = textLiteral("NFC")) =>
      letValue(text, (same) => compare("=", same, routine("normalize", [same, form], types.text))),
    ),
    routineRow("unistr(text): text", "unistr"),
  ],
  { char_length: "length", character_length: "length", substring: "substr", trim: "btrim" },
);
