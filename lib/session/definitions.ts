// What SET accepts. A setting that would change results is either obeyed or held to one value.

import parseDuration from "parse-duration";
import { badOption, unknownName } from "../errors/codes/compile.ts";
import { cancelled } from "../errors/codes/evaluation.ts";
import { OrreryError } from "../errors/error.ts";
import { didYouMean } from "../errors/suggest.ts";
import { maxPartitions } from "../plan/clustering.ts";
import { findZone } from "../types/zones.ts";
import { preparedPrefix, type Settings } from "./settings.ts";
import { snapshotLevel } from "./transaction.ts";

interface Definition {
  readonly fallback: string;
  /** How SHOW spells the name, where that has capitals. */
  readonly shown?: string;
  /** The value as it is kept, or undefined if it is refused. Without this, it cannot be set. */
  read?(text: string): string | undefined;
  readonly takes?: string;
}

export const postgresVersion = "15.0";

const free = (fallback: string): Definition => ({ fallback, read: (text) => text });

function held(fallback: string, spellings: RegExp): Definition {
  return { fallback, read: (text) => (spellings.test(text) ? fallback : undefined), takes: `only ${fallback}` };
}

function oneOf(fallback: string, ...others: string[]): Definition {
  const all = [fallback, ...others];
  return { fallback, read: (text) => all.find((each) => each === text.toLowerCase()), takes: all.join(" or ") };
}

const on = held("on", /^(?:on|true|yes|1)$/i);

const levels = oneOf("read committed", snapshotLevel);
const isolation: Definition = { ...levels, read: (text) => levels.read?.(text.replace(/uncommitted/i, "committed")) };

/** A bare number or an interval counts east, as ISO does. Any other offset counts west, as POSIX and Etc/GMT do. */
function minutesEast(text: string): number | undefined {
  if (/^[+-]?\d+(?:\.\d+)?$/.test(text)) return Math.round(Number(text) * 60);
  const [, sign, hours, minutes = 0] =
    /^INTERVAL '([+-]?)(\d\d?)(?: ?h(?:ours?)?|:([0-5]\d)(?::00)?)?'$/i.exec(text) ?? [];
  if (hours) return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
  const zone = /^(?:UTC|GMT|<[^>]*>)?[+-]?\d\d?(?::\d\d)?$/i.test(text) ? findZone(text) : undefined;
  return typeof zone === "number" ? zone / 60 : undefined;
}

function fixedZone(east: number): string {
  if (east % 60 === 0 && east >= -12 * 60 && east <= 14 * 60)
    return `Etc/GMT${east > 0 ? "-" : "+"}${Math.abs(east / 60)}`;
  const clock = [Math.floor(Math.abs(east) / 60), Math.abs(east) % 60]
    .map((part) => String(part).padStart(2, "0"))
    .join(":");
  return east > 0 ? `<+${clock}>-${clock}` : `<-${clock}>+${clock}`;
}

function readTimeZone(text: string): string | undefined {
  const east = minutesEast(text);
  if (east !== undefined && Math.abs(east) >= 16 * 60) return undefined;
  const name = east === undefined ? text : fixedZone(east);
  if (east !== undefined && name.startsWith("<"))
    return /^(?:UTC|GMT)?[+-]?\d+:/i.test(text) ? text.toUpperCase() : name;
  if (/^(?:UTC|GMT|Etc\/UTC|Etc\/GMT\+0)$/i.test(name)) return "UTC";
  // ICU also knows such short names as PST and IST, with meanings of its own.
  if (/^[a-z]{3}$/i.test(name) && !/^(?:[EMH]ST|[CEMW]ET|UCT|PRC|RO[CK])$/i.test(name)) return undefined;
  try {
    const known = new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
    return /^[+-]/.test(known) ? undefined : known.toLowerCase() === name.toLowerCase() ? known : name;
  } catch {
    return undefined;
  }
}

const definitions: Readonly<Record<string, Definition>> = {
  application_name: free(""),
  array_nulls: on,
  bytea_output: oneOf("hex", "escape"),
  client_encoding: held("UTF8", /^'?(?:utf-?8|unicode|sql_ascii)'?$/i),
  client_min_messages: free("notice"),
  database: free("master"),
  datestyle: { ...held("ISO, MDY", /^(?:(?:iso|mdy|us|default)[\s,]*)+$/i), shown: "DateStyle" },
  default_with_oids: held("off", /^(?:off|false|no|0)$/i),
  default_transaction_isolation: isolation,
  default_transaction_read_only: {
    fallback: "off",
    read: (text) => on.read?.(text) ?? (/^(?:off|false|no|0)$/i.test(text) ? "off" : undefined),
    takes: "on or off",
  },
  extra_float_digits: {
    fallback: "1",
    read: (text) => /^(?:[0-3]|-[1-9]|-1[0-5])$/.exec(text)?.[0],
    takes: "-15 to 3",
  },
  integer_datetimes: { fallback: "on" },
  intervalstyle: { ...oneOf("postgres", "postgres_verbose", "iso_8601"), shown: "IntervalStyle" },
  lc_collate: { fallback: "C" },
  lc_ctype: { fallback: "C.UTF-8" },
  ...Object.fromEntries(
    ["lc_monetary", "lc_numeric", "lc_time"].map((name) => [name, held("C", /^(?:C|POSIX|C\.utf-?8)$/i)]),
  ),
  max_identifier_length: { fallback: "63" },
  max_index_keys: { fallback: "32" },
  partitions: {
    fallback: "auto",
    read: (text) => (text === "auto" || (/^[1-9]\d*$/.test(text) && Number(text) <= maxPartitions) ? text : undefined),
    takes: `auto, or a whole number from 1 to ${maxPartitions}`,
  },
  role: held("none", /^none$/i),
  search_path: free("public"),
  server_encoding: { fallback: "UTF8" },
  server_version: { fallback: postgresVersion },
  server_version_num: { fallback: "150000" },
  session_authorization: held("default", /^default$/i),
  standard_conforming_strings: on,
  statement_timeout: {
    fallback: "0",
    read: (text) => (/^\d+ ?(?:ms|s|min|h|d)?$/.test(text) && Number(parseDuration(text)) < 2 ** 31 ? text : undefined),
    takes: "a time such as 500ms, 30s or 5min",
  },
  timezone: {
    fallback: "UTC",
    shown: "TimeZone",
    read: readTimeZone,
    takes: "a name such as 'Europe/Oslo', or hours east",
  },
  transaction_isolation: isolation,
  transaction_read_only: { fallback: "off" },
};

/** The session keeps these for itself. */
const unlisted: Readonly<Record<string, RegExp>> = {
  session_id: /^[\da-f-]{1,36}$/,
  transaction: /^\{/,
  transaction_read_only: /^(?:on|off)$/,
};

/** An application's own, which have a dot, and those that only tune another engine. They are kept, and do nothing. */
const idle =
  /\.|^(?:enable_|jit|geqo|(?:max|min|force|debug)_parallel|parallel_|log_|idle_)|(?:work_mem|_cost|_collapse_limit)$|^(?:lock_timeout|escape_string_warning|backslash_quote|lc_messages|constraint_exclusion|plan_cache_mode|effective_cache_size|temp_buffers|row_security|check_function_bodies|xmloption|synchronous_commit|default_(?:tablespace|table_access_method|statistics_target))$/;

function definitionOf(name: string): Definition {
  const known = Object.hasOwn(definitions, name) ? definitions[name] : undefined;
  if (known || idle.test(name)) return known ?? free("");
  throw unknownName("setting", name).hinting(didYouMean(name, Object.keys(definitions)) ?? "see SHOW ALL");
}

/** The value as it is kept. Null, for the default, suits every setting that can be changed. */
export function checkSetting<Text extends string | null>(name: string, text: Text): Text | string {
  const { read, takes } = definitionOf(name);
  if (!read) throw badOption(`the setting ${name} cannot be changed`);
  const value = text === null ? text : read(text);
  if (value === undefined) throw badOption(`the setting ${name} takes ${takes}, not '${text}'`);
  return value;
}

/** Of a request. */
export function checkSettings(given: Settings): Settings {
  return Object.fromEntries(
    Object.entries(given).map(([written, text]) => {
      if (written.startsWith(preparedPrefix)) return [written, text];
      const name = written.toLowerCase();
      return [name, Object.hasOwn(unlisted, name) && unlisted[name]?.test(text) ? text : checkSetting(name, text)];
    }),
  );
}

export function showSetting(name: string, settings: Settings): { name: string; value: string } {
  const { shown = name, fallback } = definitionOf(name);
  const inherited = name.startsWith("transaction_") ? settings[`default_${name}`] : undefined;
  return { name: shown, value: settings[name] ?? inherited ?? fallback };
}

export function allSettings(settings: Settings): { name: string; value: string }[] {
  const names = new Set([...Object.keys(definitions), ...Object.keys(settings)]);
  return [...names]
    .filter(
      (name) =>
        (Object.hasOwn(definitions, name) || !Object.hasOwn(unlisted, name)) && !name.startsWith(preparedPrefix),
    )
    .sort()
    .map((name) => showSetting(name, settings));
}

export function statementTimeout({ statement_timeout: text = "0" }: Settings): AbortSignal | undefined {
  const ms = parseDuration(text);
  return ms ? AbortSignal.timeout(ms) : undefined;
}

/** Says why a statement was cancelled, if its time was up. */
export function timedOut(error: unknown, timeout: AbortSignal | undefined): unknown {
  const isLate = timeout?.aborted && error instanceof OrreryError && error.code === cancelled.code;
  return isLate ? error.hinting("it ran longer than statement_timeout") : error;
}
