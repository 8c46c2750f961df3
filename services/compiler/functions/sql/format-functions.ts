// to_char, to_number, to_date and to_timestamp. The kernel does the commonest formats itself, and routines all others.
import { once, quoteText, routineSql } from "#lib/kernel/sql.ts";
import { piecesOf } from "#lib/routines/time/patterns.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { asText, clockMicros } from "#lib/types/text-sql.ts";
import { instantSql, localSql, offsetSql } from "#lib/types/zones.ts";
import type { Expr } from "../../plan/expr.ts";
import { toText } from "../core/conversions.ts";
import { textLiteral } from "../core/literals.ts";
import { castTo, lower, type Template } from "../core/lowering.ts";
import { type Row, row, rule } from "../core/overloads.ts";
import { routine } from "../core/routine.ts";
import { currentZone, inZone } from "../core/session.ts";
import { allMonths } from "../core/time-limits.ts";
import { routineRow } from "./routine-row.ts";

const readable: Readonly<Record<string, string>> = { YYYY: "%Y", MM: "%m", DD: "%d", HH24: "%H", MI: "%M", SS: "%S" };
const printable = { ...readable, HH12: "%I", HH: "%I", MS: "%g", US: "%f", DDD: "%j", IW: "%V", Mon: "%b", Dy: "%a" };

/** The format for the kernel's strftime or strptime, if it is a constant that they can follow. */
function kernelFormat(format: Expr, specifiers: Readonly<Record<string, string>>): string | undefined {
  if (format.kind !== "literal" || !format.value) return undefined;
  const parts = piecesOf(format.value).map((piece) => {
    if (typeof piece === "string") return piece.replace("%", "%%");
    return piece.padded && !piece.ordinal ? (specifiers[piece.written] ?? specifiers[piece.field]) : undefined;
  });
  return parts.length === 0 || parts.includes(undefined) ? undefined : quoteText(parts.join(""));
}

/** The years for which the kernel's formats agree with PostgreSQL's. */
const isOrdinary = (moment: string): string => `${moment} BETWEEN TIMESTAMP '1000-01-01' AND TIMESTAMP '9999-12-31'`;

function printMoment(moment: Expr, format: Expr): Expr {
  const zone = moment.type.kind === "timestamptz" ? currentZone() : undefined;
  const quick = kernelFormat(format, printable);
  const template: Template = (sql, written) => {
    const [local, offset] = zone === undefined ? [sql, "0"] : [localSql(sql, zone), offsetSql(sql, zone)];
    const slow = routineSql(
      "formatMoment",
      asText(`epoch_us(${local})`),
      written,
      asText(offset),
      quoteText(String(zone ?? "")),
    );
    return quick
      ? `CASE WHEN ${isOrdinary(castTo(sql, types.timestamp))} THEN strftime(${local}, ${quick}) ELSE ${slow} END`
      : slow;
  };
  return lower(inZone("to_char", zone ?? 0), [moment, format], types.text, template);
}

function scanMoment(type: DataType): (text: Expr, format: Expr) => Expr {
  return (text, format) => {
    const zone = type.kind === "date" ? 0 : currentZone();
    // Without a year the kernel would take 1900.
    const quick = kernelFormat(format, readable)?.match(/.*%Y.*/s)?.[0];
    const template: Template = (sql, written) => {
      const slow = castTo(routineSql("scanMoment", sql, written, quoteText(type.kind), quoteText(String(zone))), type);
      if (!quick) return slow;
      const local = once(
        `try_strptime(${sql}, ${quick})`,
        (moment) => `CASE WHEN ${isOrdinary(moment)} THEN ${moment} END`,
      );
      return `COALESCE(${type.kind === "date" ? castTo(local, type) : instantSql(local, zone)}, ${slow})`;
    };
    return lower(inZone("parse by format", zone), [text, format], type, template);
  };
}

const significantDigits = { int64: 1000, decimal: 1000, bignumeric: 1000, float64: 15, float32: 6 };

export const formatFunctions: readonly Row[] = [
  rule("to_char(timestamp, text)", printMoment),
  rule("to_char(timestamptz, text)", printMoment),
  row("to_char(interval, text): text", (i, format) =>
    routineSql("formatInterval", ...[allMonths(i), `day(${i})`, clockMicros(i)].map(asText), format),
  ),
  ...Object.entries(significantDigits).map(([kind, digits]) =>
    rule(`to_char(${kind}, text)`, (value, format) =>
      routine("formatNumber", [toText(value, "sql", {}), format, textLiteral(String(digits))], types.text),
    ),
  ),
  routineRow("to_number(text, text): decimal", "scanNumber"),
  rule("to_date(text, text)", scanMoment(types.date)),
  rule("to_timestamp(text, text)", scanMoment(types.timestamptz)),
];
