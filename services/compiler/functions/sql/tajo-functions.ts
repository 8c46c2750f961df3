// The functions of Apache Tajo that PostgreSQL lacks.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { routineSql } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import { tryCast } from "#lib/types/text-sql.ts";
import { constant } from "../core/literals.ts";
import { kernel, lower, type Template, total } from "../core/lowering.ts";
import { type Row, row, rule } from "../core/overloads.ts";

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

export const tajoFunctions: readonly Row[] = [
  row("add_days(timestamp, int64): timestamp", (moment, count) => `${moment} + to_days(CAST(${count} AS INTEGER))`),
  row("add_months(timestamp, int64): timestamp", (moment, count) => `${moment} + to_months(CAST(${count} AS INTEGER))`),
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
