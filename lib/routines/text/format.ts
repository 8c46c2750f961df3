// format(), and the quoting that it shares with quote_ident and quote_literal.
import { invalidValue, nullValue, outOfRange } from "../../errors/codes/evaluation.ts";

/** PostgreSQL's keywords, but for those that it lets stand for any name. */
const keywords = new Set(
  `all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast char
  character check coalesce collate collation column concurrently constraint create cross current_catalog current_date
  current_role current_schema current_time current_timestamp current_user dec decimal default deferrable desc distinct do else
  end except exists extract false fetch float for foreign freeze from full grant greatest group grouping having ilike in
  initially inner inout int integer intersect interval into is isnull join lateral leading least left like limit localtime
  localtimestamp national natural nchar none normalize not notnull null nullif numeric offset on only or order out outer
  overlaps overlay placing position precision primary real references returning right row select session_user setof similar
  smallint some substring symmetric table tablesample then time timestamp to trailing treat trim true union unique user using
  values varchar variadic verbose when where window with`.split(/\s+/),
);

export function quoteIdent(name: string): string {
  return /^[a-z_][a-z\d_]*$/.test(name) && !keywords.has(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

export function quoteLiteral(text: string): string {
  return `${text.includes("\\") ? "E" : ""}'${text.replace(/['\\]/g, "$&$&")}'`;
}

const maxWidth = 2 ** 26;

export function formatText(format: string, valuesJson: string): string {
  const values: (string | null)[] = JSON.parse(valuesJson);
  let next = 0;
  const argument = (position: string | undefined): string | null => {
    if (position) next = Number(position) - 1;
    const value = values[next++];
    if (value === undefined) throw invalidValue(`the format "${format}" needs an argument number ${next}`);
    return value;
  };
  const specifier = /%%|%(?:(\d+)\$)?(-*)(?:(\d+)|(\*)(?:(\d+)\$)?)?(.?)/gs;
  return format.replace(specifier, (all, position, left, digits, star, widthPosition, type) => {
    if (all === "%%") return "%";
    if (!/^[sIL]$/.test(type)) throw invalidValue(`format knows %s, %I, %L and %%, not "${all}"`);
    const written: string = (star ? argument(widthPosition) : digits) ?? "0";
    const width = /^\s*[+-]?\d+\s*$/.test(written) ? Number(written) : Number.NaN;
    if (!(Math.abs(width) <= maxWidth)) throw outOfRange(`a width in format must be an integer up to ${maxWidth}`);
    const value = argument(position);
    if (value === null && type === "I") throw nullValue("null cannot be formatted as a name");
    const quote = type === "I" ? quoteIdent : type === "L" ? quoteLiteral : String;
    const text = value === null ? (type === "L" ? "NULL" : "") : quote(value);
    const padding = " ".repeat(Math.max(0, Math.abs(width) - [...text].length));
    return left || width < 0 ? text + padding : padding + text;
  });
}
