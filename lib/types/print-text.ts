import { once, quoteName, quoteText, routineSql } from "../kernel/sql.ts";
import { type DataType, type DecimalType, isFloat, isNested, maxDecimalPrecision } from "./data-type.ts";
import { formatDateTime } from "./dotnet-format.ts";
import type { Dialect } from "./forms.ts";
import { rangePartSql } from "./range-sql.ts";
import type { Printing, Styles } from "./styles.ts";
import { asText, clockMicros, eachOf, joined, matches, microsPer, timeOfMicros } from "./text-sql.ts";
import { localSql, offsetTextSql, ownClockSql, type Zone } from "./zones.ts";

/** Kernel SQL for a value's text as PostgreSQL prints it, or as a U-SQL outputter does. Null stays null. */
export function printText(sql: string, type: DataType, dialect: Dialect, printing: Printing = {}): string {
  const dotnet = dialect === "scope";
  const styled = printStyled(sql, type, printing);
  if (styled) return styled;
  switch (type.kind) {
    case "text":
      return type.padded && type.maxLength ? `rpad(${sql}, ${type.maxLength}, ' ')` : sql;
    case "char":
      return sql;
    case "boolean":
      return dotnet ? `CASE ${sql} WHEN true THEN 'True' WHEN false THEN 'False' END` : asText(sql);
    case "float32":
      return printFloat(sql, dotnet ? 7 : 6, dialect);
    case "float64":
      return printFloat(sql, 15, dialect);
    case "decimal":
      return printDecimal(sql, type);
    case "bytes":
      return dotnet ? `hex(${sql})` : String.raw`('\x' || lower(hex(${sql})))`;
    case "date":
    case "timestamp":
      return dotnet ? formatDateTime(sql, "O") : printMoment(sql);
    case "timestamptz":
      return dotnet ? `(${formatDateTime(sql, "O")} || 'Z')` : printInstant(sql, printing.zone ?? 0);
    case "tstzrange":
      return printing.zone ? printInstants(sql, printing.zone) : sql;
    case "time":
      return dotnet ? printTimeSpan(`epoch_us(${sql})`) : asText(sql);
    case "timetz":
      return once(sql, (time) => `(${asText(timeOfMicros(ownClockSql(time)))} || ${offsetTextSql(`-(${time}).west`)})`);
    case "interval":
      return dotnet ? printTimeSpan(`epoch_us(${sql})`) : once(sql, printInterval);
    case "array":
      if (type.alias) return `array_to_string(${sql}, ' ')`;
      return printList(sql, (item) => printElement(item, type.element, dialect, printing));
    case "map":
      return printList(`map_entries(${sql})`, (entry) =>
        [
          printElement(`${entry}.key`, type.key, dialect, printing),
          printElement(`${entry}.value`, type.value, dialect, printing),
        ].join(" || '=' || "),
      );
    case "record":
      return once(sql, (record) => {
        const fields = type.fields.map(({ name, type }) =>
          printField(`${record}.${quoteName(name)}`, type, dialect, printing),
        );
        return `CASE WHEN ${record} IS NOT NULL THEN concat('(', ${fields.join(", ',', ")}, ')') END`;
      });
    default:
      return asText(sql);
  }
}

/** Undefined where the session has the usual style. */
function printStyled(sql: string, type: DataType, styles: Styles): string | undefined {
  const { bytea_output, extra_float_digits = "1", intervalstyle = "postgres" } = styles;
  if (type.kind === "bytes" && bytea_output === "escape") return routineSql("escapedBytea", `hex(${sql})`);
  if (type.kind === "interval" && intervalstyle !== "postgres") {
    const fields = (i: string): string[] => [`year(${i}) * 12 + month(${i})`, `day(${i})`, clockMicros(i)];
    return once(sql, (i) => routineSql("styledInterval", ...fields(i).map(asText), quoteText(intervalstyle)));
  }
  if (!isFloat(type) || Number(extra_float_digits) > 0) return undefined;
  const digits = Math.max(1, (type.kind === "float32" ? 6 : 15) + Number(extra_float_digits));
  return once(
    sql,
    (x) => `CASE WHEN isfinite(${x}) THEN printf('%.${digits}g', ${x}) ELSE ${printText(x, type, "sql")} END`,
  );
}

/** The shortest digits that read back the same, with an exponent from `plainDigits` whole digits up. */
function printFloat(sql: string, plainDigits: number, dialect: Dialect): string {
  return once(sql, (value) =>
    once(asText(value), (text) => {
      const digits = `rtrim(replace(${text}, '.', ''), '0')`;
      const mantissa = String.raw`rtrim(regexp_replace(${digits}, '(\d)', '\1.'), '.')`;
      const withExponent = `${mantissa} || printf('e+%02d', strpos(ltrim(${text}, '-'), '.') - 2)`;
      const scientific = `CASE WHEN contains(${text}, 'e') THEN ${text} ELSE ${withExponent} END`;
      return `CASE WHEN abs(${value}) < 1e${plainDigits} AND NOT contains(${text}, 'e')
        THEN CASE ${dialect === "scope" ? `WHEN ${value} = 0 THEN '0'` : ""}
          WHEN suffix(${text}, '.0') THEN ${text}[:-3] ELSE ${text} END
        WHEN isnan(${value}) THEN 'NaN' WHEN isinf(${value}) THEN replace(${text}, 'inf', 'Infinity')
        ELSE ${dialect === "scope" ? `upper(${scientific})` : scientific} END`;
    }),
  );
}

function printDecimal(sql: string, { precision, scale, trimmed }: DecimalType): string {
  // Without room for a whole digit, the kernel prints `.5`.
  const text =
    precision > scale
      ? asText(sql)
      : scale < maxDecimalPrecision
        ? asText(`CAST(${sql} AS DECIMAL(${scale + 1},${scale}))`)
        : `replace(${asText(sql)}, '.', '0.')`;
  return trimmed && scale > 0 ? String.raw`regexp_replace(${text}, '\.?0*$', '')` : text;
}

function printInstant(sql: string, zone: Zone): string {
  if (zone === 0) return printMoment(sql);
  const withOffset = (instant: string, local: string): string =>
    `${asText(local)} || COALESCE(${offsetTextSql(`(epoch_us(${local}) - epoch_us(${instant})) // 1000000`)}, '')`;
  return printMoment(once(sql, (instant) => once(localSql(instant, zone), (local) => withOffset(instant, local))));
}

function printInstants(sql: string, zone: Zone): string {
  return once(sql, (range) => {
    const [lower, upper] = (["lower", "upper"] as const).map((side) => {
      const instant = `CAST(${routineSql("parseMoment", rangePartSql(range, side), "'timestamptz'", "'0'")} AS TIMESTAMPTZ)`;
      return String.raw`regexp_replace(${printInstant(instant, zone)}, '.* .*', '"\0"')`;
    });
    return `CASE WHEN ${range} <> 'empty' THEN concat(${range}[1], ${lower}, ',', ${upper}, ${range}[-1]) ELSE ${range} END`;
  });
}

function printMoment(sql: string): string {
  return once(
    asText(sql),
    (text) => `CASE WHEN contains(${text}, '(') THEN replace(${text}, ' (BC)', '') || ' BC' ELSE ${text} END`,
  );
}

function printInterval(interval: string): string {
  const [years, months, days] = [`year(${interval})`, `month(${interval})`, `day(${interval})`];
  const part = (count: string, unit: string, sign = "''"): string =>
    `CASE WHEN ${count} <> 0 THEN ${sign} || ${count} || CASE WHEN ${count} = 1 THEN ' ${unit}' ELSE ' ${unit}s' END END`;
  // A positive field that follows a negative one shows its sign.
  const plus = (count: string, before: string): string =>
    `CASE WHEN ${count} > 0 AND ${before} < 0 THEN '+' ELSE '' END`;
  const allMonths = `(${years} * 12 + ${months})`;
  const last = `COALESCE(NULLIF(${days}, 0), ${allMonths})`;
  const clock = once(
    clockMicros(interval),
    (micros) =>
      `CASE WHEN ${micros} <> 0 OR ${last} = 0 THEN ${plus(micros, last)} || ${asText(`to_microseconds(${micros})`)} END`,
  );
  const parts = [part(years, "year"), part(months, "mon"), part(days, "day", plus(days, allMonths)), clock];
  return `NULLIF(concat_ws(' ', ${parts.join(", ")}), '')`;
}

function printTimeSpan(microsSql: string): string {
  return once(microsSql, (micros) => {
    const size = `abs(${micros})`;
    return `(CASE WHEN ${micros} < 0 THEN '-' ELSE '' END
      || CASE WHEN ${size} >= ${microsPer.day} THEN (${size} // ${microsPer.day}) || '.' ELSE '' END
      || replace(strftime(make_timestamp(${size} % ${microsPer.day}), '%H:%M:%S.%f0'), '.0000000', ''))`;
  });
}

function printList(sql: string, print: (item: string) => string): string {
  return `('{' || ${joined(eachOf(sql, print), "','")} || '}')`;
}

/** Inside arrays and records PostgreSQL abbreviates booleans. */
function printInner(sql: string, type: DataType, dialect: Dialect, printing: Printing): string {
  const text = printText(sql, type, dialect, printing);
  return type.kind === "boolean" && dialect === "sql" ? `left(${text}, 1)` : text;
}

function quotedUnless(sql: string, bare: (text: string) => string, escaped: string): string {
  return once(
    sql,
    (text) => String.raw`CASE WHEN ${bare(text)} THEN ${text}
      ELSE '"' || regexp_replace(${text}, '["\\]', ${quoteText(escaped)}, 'g') || '"' END`,
  );
}

function printElement(sql: string, type: DataType, dialect: Dialect, printing: Printing): string {
  const inner = printInner(sql, type, dialect, printing);
  const bare = (text: string): string => `${matches(text, /[^\s,{}"\\]+/)} AND upper(${text}) <> 'NULL'`;
  return `COALESCE(${isNested(type) && type.kind !== "record" ? inner : quotedUnless(inner, bare, String.raw`\\\0`)}, 'NULL')`;
}

function printField(sql: string, type: DataType, dialect: Dialect, printing: Printing): string {
  return quotedUnless(
    printInner(sql, type, dialect, printing),
    (text) => matches(text, /[^\s,()"\\]+/),
    String.raw`\0\0`,
  );
}
