import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { once, quoteText, raise, routineSql } from "#lib/kernel/sql.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { packedHex } from "#lib/types/parse-text.ts";
import { eachOf } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { isConstant } from "../core/big-numeric.ts";
import { convert } from "../core/conversions.ts";
import { constant } from "../core/literals.ts";
import { type Check, kernel, lower, message, type Template, total } from "../core/lowering.ts";
import { alias, type Build, type Row, row, rule } from "../core/overloads.ts";
import { routineRow } from "./routine-row.ts";

function byFormat(name: string, type: DataType, templates: Readonly<Record<string, Template>>): Build {
  return (value, format) => {
    if (!isConstant(format)) {
      const chosen: Template = (sql, written) =>
        `CASE lower(${written}) ${Object.entries(templates)
          .map(([each, template]) => `WHEN '${each}' THEN ${template(sql)}`)
          .join(" ")}
          ELSE ${raise(invalidValue, message`"${written}" is no format of ${quoteText(name)}`)} END`;
      return lower(
        name,
        [value, format],
        type,
        (sql, written) => `CASE WHEN ${sql} IS NOT NULL THEN ${chosen(sql, written)} END`,
      );
    }
    const template = new Map(Object.entries(templates)).get(constant(format, `the format of ${name}`).toLowerCase());
    if (!template) throw notSupported(`that format of ${name}`).hinting(`use ${Object.keys(templates).join(" or ")}`);
    return lower(name, [value, format], type, template);
  };
}

const decodeText = byFormat("decode", types.bytes, {
  hex: (s) =>
    once(
      packedHex(s),
      (digits) => `unhex(CASE WHEN strlen(${digits}) % 2 = 1 THEN ${digits} || '?' ELSE ${digits} END)`,
    ),
  base64: (s) => `from_base64(regexp_replace(${s}, '\\s', '', 'g'))`,
});

function decode(text: Expr, format: Expr): Expr {
  const isEscape = format.kind === "literal" && format.value?.toLowerCase() === "escape";
  return isEscape ? convert(text, types.bytes, "sql") : decodeText(text, format);
}

/** From one position up to another, both from 1. */
const between = (bytes: string, from: string, before = `octet_length(${bytes}) + 1`): string =>
  `${bytes}[greatest(${from}, 1):greatest(${before} - 1, 0)]`;

/** Each byte as three characters, so that a search of the text finds whole bytes only. */
const spaced = (bytes: string): string => `regexp_replace(hex(${bytes}), '..', '\\0 ', 'g')`;

function trimming(name: string, ends: (set: string) => string): Row {
  const template: Template = (bytes, set) => {
    const pattern = ends(`'(?:' || replace(${spaced(set)}, ' ', ' |') || 'x)+'`);
    return `unhex(replace(regexp_replace(${spaced(bytes)}, ${pattern}, '', 'g'), ' ', ''))`;
  };
  return row(`${name}(bytes, bytes): bytes`, template, total);
}

const byteAt = (bytes: string, at: string): string => `CAST('0x' || hex(${bytes}[${at} + 1:${at} + 1]) AS INTEGER)`;
const withByte = (bytes: string, at: string, value: string): string =>
  `${bytes}[1:${at}] || unhex(printf('%02x', (${value}) & 255)) || ${bytes}[${at} + 2:]`;
const bitMask = (at: string): string => `(1 << (${at} % 8))`;
const within =
  (perByte: number) =>
  (bytes: string, at: string): Check[] => [
    [
      `${at} < 0 OR ${at} >= octet_length(${bytes}) * ${perByte}`,
      outOfRange,
      message`the index ${at} lies outside the bytes`,
    ],
  ];

export const byteFunctions: readonly Row[] = alias(
  [
    row("length(bytes): int32", kernel("octet_length"), total),
    row("bit_length(bytes): int32", (bytes) => `octet_length(${bytes}) * 8`, total),
    row(
      "bit_count(bytes): int64",
      (bytes) =>
        `list_sum(${eachOf(`string_split('0' || hex(${bytes}), '')`, (digit) => `bit_count(CAST('0x' || ${digit} AS INTEGER))`)})`,
      total,
    ),
    row(
      "substr(bytes, int64, int64?): bytes",
      (bytes, at, count) =>
        `CASE WHEN ${at} + ${count ?? 0} IS NOT NULL THEN ${between(bytes, at, count && `${at} + ${count}`)} END`,
      {
        checks: (_bytes, _at, count = "0") => [
          [`${count} < 0`, invalidValue, message`the substring length ${count} is negative`],
        ],
      },
    ),
    row(
      "position(bytes, bytes): int32",
      (bytes, part) => `(strpos(${spaced(bytes)}, ${spaced(part)}) + 2) // 3`,
      total,
    ),
    row(
      "overlay(bytes, bytes, int64, int64?): bytes",
      (bytes, part, at, count = `octet_length(${part})`) =>
        `${bytes}[1:${at} - 1 + 0 * ${count}] || ${part} || ${between(bytes, `${at} + ${count}`)}`,
      { checks: (_bytes, _part, at) => [[`${at} < 1`, invalidValue, message`overlay cannot start at ${at}`]] },
    ),
    trimming("ltrim", (set) => `'^' || ${set}`),
    trimming("rtrim", (set) => `${set} || '$'`),
    trimming("btrim", (set) => `'^' || ${set} || '|' || ${set} || '$'`),
    row("get_byte(bytes, int64): int32", byteAt, { checks: within(1) }),
    row("set_byte(bytes, int64, int64): bytes", withByte, { checks: within(1) }),
    row("get_bit(bytes, int64): int32", (bytes, at) => `sign(${byteAt(bytes, `${at} // 8`)} & ${bitMask(at)})`, {
      checks: within(8),
    }),
    row(
      "set_bit(bytes, int64, int64): bytes",
      (bytes, at, bit) =>
        withByte(bytes, `${at} // 8`, `(${byteAt(bytes, `${at} // 8`)} & ~${bitMask(at)}) + ${bit} * ${bitMask(at)}`),
      {
        checks: (bytes, at, bit) => [
          ...within(8)(bytes, at),
          [`${bit} NOT IN (0, 1)`, invalidValue, message`a bit cannot be ${bit}`],
        ],
      },
    ),
    ...Object.entries({ int2: "int16", int4: "int32", int8: "int64", float4: "float32", float8: "float64" }).map(
      ([name, kind]) => row(`${name}send(${kind}): bytes`, (number) => `CAST(CAST(${number} AS BIT) AS BLOB)`, total),
    ),
    row("md5(text): text", kernel("md5"), total),
    row("md5(bytes): text", kernel("md5"), total),
    row("sha256(bytes): bytes", (bytes) => `unhex(sha256(${bytes}))`, total),
    ...["sha224", "sha384", "sha512"].map((name) => routineRow(`${name}(bytes): bytes`, "digest", name)),
    routineRow("convert_from(bytes, text): text", "fromEncoding"),
    routineRow("length(bytes, text): int32", "encodedLength"),
    routineRow("convert_to(text, text): bytes", "toEncoding"),
    rule(
      "encode(bytes, text)",
      byFormat("encode", types.text, {
        hex: (bytes) => `lower(hex(${bytes}))`,
        base64: (bytes) => `regexp_replace(base64(${bytes}), '.{76}', '\\0\n', 'g')`,
        escape: (bytes) => routineSql("escapeBytes", `hex(${bytes})`),
      }),
    ),
    rule("decode(text, text)", decode),
  ],
  { octet_length: "length", substring: "substr", trim: "btrim" },
);
