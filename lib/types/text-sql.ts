// Pieces of kernel SQL that reading and printing text share.
import { lambdaName, once, quoteText } from "../kernel/sql.ts";

/** More than any decimal has. */
const farPlaces = 40;

/** A pattern for the kernel's RE2, which must mean the same there. */
export function patternSql(pattern: RegExp): string {
  return quoteText((pattern.flags ? `(?${pattern.flags})` : "") + pattern.source);
}

export function matches(text: string, pattern: RegExp): string {
  return `regexp_full_match(${text}, ${patternSql(pattern)})`;
}

/** A struct of the pattern's groups under these names. A group that took no part is empty. */
export function groups(text: string, pattern: RegExp, names: readonly string[]): string {
  return `regexp_extract(${text}, ${patternSql(pattern)}, [${names.map(quoteText).join(", ")}])`;
}

/** Whether the text of a number is not zero. */
export function hasDigit(text: string): string {
  return `regexp_matches(${text}, '^[^eE]*[1-9]')`;
}

export function tryCast(sql: string, target: string): string {
  return `TRY_CAST(${sql} AS ${target})`;
}

/**
 * A decimal from the text of a number, or null. With an exponent the kernel's own cast drops digits and overlooks
 * overflow, so the point is moved first.
 */
export function tryDecimal(sql: string, target: string): string {
  const zeros = `'${"0".repeat(farPlaces)}'`;
  const written = (parts: string): string =>
    once(`${zeros} || NULLIF(${parts}.whole || ${parts}.places, '') || ${zeros}`, (digits) =>
      once(
        `greatest(${farPlaces} + strlen(${parts}.whole) + ${tryCast(`${parts}.power`, "INTEGER")}, 0)`,
        (point) => `${parts}.sign || '0' || left(${digits}, ${point}) || '.' || substr(${digits}, ${point} + 1)`,
      ),
    );
  const pattern = /^\s*([+-]?)(\d*)\.?(\d*)[eE]([+-]?\d{1,9})\s*$/;
  return once(sql, (text) => {
    const moved = once(groups(text, pattern, ["sign", "whole", "places", "power"]), written);
    return `CASE WHEN contains(${text}, 'e') OR contains(${text}, 'E') THEN ${tryCast(moved, target)} ELSE ${tryCast(text, target)} END`;
  });
}

export function asText(sql: string): string {
  return `CAST(${sql} AS VARCHAR)`;
}

export function trimSpace(text: string): string {
  return `trim(${text}, ' \t\r\n')`;
}

/** `body` of each element of a list. */
export function eachOf(list: string, body: (element: string) => string): string {
  const element = lambdaName();
  return `list_transform(${list}, lambda ${element}: ${body(element)})`;
}

/** Joins a list of texts, leaving out nulls. The kernel's own function takes only a constant separator. */
export function joined(listSql: string, separatorSql = "''"): string {
  return once(listSql, (list) => {
    const join = (texts: string, separator: string): string => `list_aggr(${texts}, 'string_agg', ${separator})`;
    const text = /^'[^']*'$/.test(separatorSql)
      ? join(list, separatorSql)
      : once(separatorSql, (separator) => {
          const prefixed = eachOf(list, (item) => `${separator} || ${item}`);
          return `substr(${join(prefixed, "''")}, length(${separator}) + 1)`;
        });
    return `CASE WHEN ${list} IS NOT NULL THEN COALESCE(${text}, '') END`;
  });
}

export const microsPer = { millisecond: 1e3, second: 1e6, minute: 6e7, hour: 36e8, day: 864e8 } as const;

/** The part of an interval that is neither months nor days, in microseconds. Mentions its argument several times. */
export function clockMicros(interval: string): string {
  return `(hour(${interval}) * ${microsPer.hour} + minute(${interval}) * ${microsPer.minute} + microsecond(${interval}))`;
}

export function timeOfMicros(sql: string): string {
  return once(
    sql,
    (micros) =>
      `CASE WHEN ${micros} = ${microsPer.day} THEN TIME '24:00:00' ELSE TIME '00:00' + to_microseconds(${micros}) END`,
  );
}

/** True only of JSON, and of nearly all. The kernel would also take NaN, infinity and a comma at the end. */
export function isSurelyJson(text: string): string {
  return String.raw`(json_valid(${text}) AND NOT regexp_matches(${text}, ',\s*[\]}]|(?:^|[\[:,])\s*-?(?i:nan|inf)'))`;
}
