// The functions of Apache Tajo that PostgreSQL lacks.
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { once, routineSql } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import { matches, tryCast } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { convert } from "../core/conversions.ts";
import { constant } from "../core/literals.ts";
import { kernel, lower, type Template, total } from "../core/lowering.ts";
import { type Build, type Row, row, rule } from "../core/overloads.ts";
import { routine } from "../core/routine.ts";
import { toJson } from "./json-builders.ts";
import { sqlOperator } from "./operators.ts";

/** RFC 3986's parts of a URI, each empty if it is absent. */
const urlPattern = String.raw`^(?:([^:/?#]+):)?(?://(?:[^/?#@]*@)?(\[[^\]]*\]|[^/?#:]*)(?::(\d*))?)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?`;
const urlParts = ["protocol", "host", "port", "path", "query", "fragment"];
const urlPart = (url: string, name: string): string =>
  `regexp_extract(${url}, '${urlPattern}', ${urlParts.indexOf(name) + 1})`;

const parameterOf: Template = (url, name) =>
  `substr(list_filter(string_split(${urlPart(url, "query")}, '&'), lambda pair: split_part(pair, '=', 1) = ${name})[1], length(${name}) + 2)`;

const locate: Template = (text, part, from = "1") =>
  `CASE WHEN ${text} || ${part} IS NULL THEN NULL WHEN ${from} < 1 OR ${from} > length(${text}) + 1 THEN 0
    ELSE COALESCE(NULLIF(strpos(substr(${text}, ${from}), ${part}), 0) - 1, -${from}) + ${from} END`;

const microsecondsAt: Build = (unit, micros, weekday) => {
  const name = constant(unit, "the unit of utc_usec_to").toLowerCase();
  if (!/^(?:year|month|week|day|hour)$/.test(name) || (name === "week") !== (weekday !== undefined))
    throw invalidQuery("utc_usec_to takes year, month, day or hour, or week and its first day from 0 for Sunday");
  const template: Template = (_, count, first) =>
    once(`make_timestamp(${count})`, (moment) =>
      first
        ? `epoch_us(date_trunc('day', ${moment}) - to_days(CAST((dayofweek(${moment}) + 7 - ${first} % 7) % 7 AS INTEGER)))`
        : `epoch_us(date_trunc('${name}', ${moment}))`,
    );
  return lower("utc_usec_to", weekday ? [unit, micros, weekday] : [unit, micros], types.int64, template);
};

const octets = [24, 16, 8, 0];

/** Null for what is no IPv4 address. An address from 128.0.0.0 up is negative. */
const addressNumber: Template = (text) => {
  const octet = String.raw`(?:25[0-5]|2[0-4]\d|1?\d?\d)`;
  const sum = octets
    .map((shift, at) => `CAST(split_part(${text}, '.', ${at + 1}) AS BIGINT) * ${2 ** shift}`)
    .join(" + ");
  return `CASE WHEN ${matches(text, new RegExp(String.raw`${octet}(?:\.${octet}){3}`))} THEN (${sum} + ${2 ** 31}) % ${2 ** 32} - ${2 ** 31} END`;
};
const addressText: Template = (number) => octets.map((shift) => `((${number} >> ${shift}) & 255)`).join(" || '.' || ");

const asJsonb = (text: Expr): Expr => convert(text, types.jsonb, "sql");

export const tajoFunctions: readonly Row[] = [
  row("add_days(timestamp, int64): timestamp", (moment, count) => `${moment} + to_days(CAST(${count} AS INTEGER))`),
  row("add_months(timestamp, int64): timestamp", (moment, count) => `${moment} + to_months(CAST(${count} AS INTEGER))`),
  rule("utc_usec_to(text, int64, int64?)", microsecondsAt),
  row("random(int32): int32", (bound) => `floor(random() * ${bound})`, { total: true, volatile: true }),
  row("ipstr_to_int(text): int32", addressNumber, total),
  row("int_to_ipstr(int32): text", addressText, total),
  rule("json_array_get(text, int64)", (text, index) => sqlOperator("->>", [convert(text, types.json, "sql"), index])),
  rule("json_array_length(text)", (text) => routine("jsonLength", [convert(text, types.json, "sql")], types.int32)),
  rule("json_array_contains(text, any)", (text, value) => sqlOperator("@>", [asJsonb(text), asJsonb(toJson(value))])),
  row("locate(text, text, int64?): int32", locate),
  row(
    "strposb(text, text): int32",
    (text, part) =>
      `CASE WHEN contains(${text}, ${part}) THEN strlen(left(${text}, strpos(${text}, ${part}) - 1)) + 1 ELSE strpos(${text}, ${part}) END`,
    total,
  ),
  row(
    "find_in_set(text, text): int32",
    (item, list) =>
      `CASE WHEN ${item} || ${list} IS NOT NULL THEN COALESCE(list_position(string_split(${list}, ','), ${item}), 0) END`,
    total,
  ),
  rule("digest(text, text)", (text, method) => {
    const name = constant(method, "the method of digest").toLowerCase();
    if (!/^(?:md5|sha(?:1|224|256|384|512))$/.test(name)) throw notSupported(`the digest "${name}"`);
    return lower("digest", [text, method], types.text, (s) => routineSql("digest", `hex(${s})`, `'${name}'`));
  }),
  ...urlParts.map((name) =>
    name === "port"
      ? row("url_extract_port(text): int32", (url) => tryCast(urlPart(url, name), "INTEGER"), total)
      : row(`url_extract_${name}(text): text`, (url) => urlPart(url, name), total),
  ),
  row("url_extract_parameter(text, text): text", parameterOf, total),
  row(
    "url_encode(text): text",
    (text) => `replace(replace(replace(url_encode(${text}), '%20', '+'), '%2A', '*'), '~', '%7E')`,
    total,
  ),
  row("url_decode(text): text", (text) => kernel("url_decode")(`replace(${text}, '+', ' ')`)),
];
