// Types for the columns of text files. A column gets a type only if every one of its values reads exactly as that.
import { present } from "#lib/errors/assert.ts";
import type { FileIo } from "#lib/formats/file-io.ts";
import type { TextReadFormat } from "#lib/formats/format.ts";
import { openScan } from "#lib/formats/read.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { wholeFile } from "#lib/plan/scan.ts";
import { type DataType, decimal, type Field, maxDecimalPrecision, types } from "#lib/types/data-type.ts";
import type { FileVersion } from "#lib/volume/volume.ts";

/** The spellings that a value can have, as bits. */
const seen = {
  text: 1,
  boolean: 2,
  integer: 4,
  hugeInteger: 8,
  fraction: 16,
  /** With an exponent, or NaN or Infinity. */
  scientific: 32,
  /** A number that a double would round. */
  tooPrecise: 64,
  date: 128,
  timestamp: 256,
  timestamptz: 512,
  time: 1024,
} as const;

const numbers = seen.integer | seen.hugeInteger | seen.fraction | seen.scientific | seen.tooPrecise;

/** What the values of one column are like. */
interface Profile {
  readonly spellings: number;
  readonly wholeDigits: number;
  readonly scale: number;
}

const sampleRows = 1000;
/** Below this, planning a check for each column costs more than it saves. */
const largeBytesPerColumn = 2 ** 15;
/** Longer fractions are printed doubles, and as decimals their products would overflow. */
const maxUsualScale = 9;
const doubleDigits = 15;
const usualWholeDigits = 9;

export async function inferTypes(
  versions: readonly FileVersion[],
  format: TextReadFormat,
  names: readonly string[],
  io: FileIo,
): Promise<Field[]> {
  const files = versions.map((file) => ({ ...file, virtualValues: [] }));
  const fields = names.map((name) => ({ name, type: types.text, nullable: true }));
  const columns = fields.map((_, field) => ({ alias: `c${field}`, field }));
  const scan = await openScan({ format, fields, virtualFields: [], files, columns }, files.map(wholeFile), io);
  const aliases = columns.map(({ alias }) => alias);
  try {
    const large = scan.bytes > largeBytesPerColumn * aliases.length;
    const profiles = await (large ? profileLarge : profileColumns)(aliases, scan.sql, io);
    return fields.map((field, index) => ({ ...field, type: typeOf(profiles.get(`c${index}`)) }));
  } catch (error) {
    throw (await scan.diagnose()) ?? error;
  }
}

/** The first rows show what is usual. Every row is then checked, but only the unusual values are looked at closely. */
async function profileLarge(aliases: readonly string[], sql: string, io: FileIo): Promise<Map<string, Profile>> {
  const early = await profileColumns(aliases, `SELECT * FROM (${sql}) LIMIT ${sampleRows}`, io);
  const open = [...early].flatMap(([alias, profile]) => {
    if (profile.spellings & seen.text) return [];
    const wholeDigits = Math.max(profile.wholeDigits, usualWholeDigits);
    const test = usualTest(alias, { ...profile, wholeDigits });
    const unusual = `${alias} IS NOT NULL${test ? ` AND (${test}) IS NOT TRUE` : ""}`;
    return [{ alias, unusual, profile: test ? { ...profile, wholeDigits } : profile }];
  });
  const cells = open.map(({ alias, unusual }) => `CASE WHEN ${unusual} THEN ${alias} END AS ${alias}`);
  const late = await profileColumns(
    open.map(({ alias }) => alias),
    `SELECT ${cells.join(", ")} FROM (${sql}) WHERE ${open.map(({ unusual }) => `(${unusual})`).join(" OR ")}`,
    io,
  );
  return new Map(
    open.map(({ alias, profile }) => {
      const { spellings, wholeDigits, scale } = present(late.get(alias));
      const merged = {
        spellings: spellings | profile.spellings,
        wholeDigits: Math.max(wholeDigits, profile.wholeDigits),
        scale: Math.max(scale, profile.scale),
      };
      return [alias, merged];
    }),
  );
}

/** A cheap test that passes only values which would add nothing to a profile. */
function usualTest(v: string, { spellings, wholeDigits, scale }: Profile): string | undefined {
  const printsBack = (type: string): string => `CAST(TRY_CAST(${v} AS ${type}) AS VARCHAR) = ${v}`;
  const isoYear = `${v} LIKE '____-%' AND ${v} >= '1' AND ${v} < ':'`;
  if (spellings === seen.date) return `strlen(${v}) = 10 AND ${isoYear} AND ${printsBack("DATE")}`;
  if (spellings === seen.timestamp) {
    const seconds = `CAST(TRY_CAST(${v} AS TIMESTAMP) AS VARCHAR) = replace(${v}, 'T', ' ')`;
    return `strlen(${v}) = 19 AND ${isoYear} AND ${seconds}`;
  }
  if (spellings === 0 || spellings & ~(seen.integer | seen.fraction) || wholeDigits + scale > doubleDigits) return;
  if (scale === 0) return `strlen(${v}) <= ${wholeDigits} AND ${printsBack("BIGINT")}`;
  const plain = String.raw`-?(?:0|[1-9]\d{0,${wholeDigits - 1}})(?:\.\d{1,${scale}})?`;
  return `CASE WHEN ${printsBack(`DECIMAL(${wholeDigits + scale},${scale})`)} THEN true
    ELSE regexp_full_match(${v}, ${quoteText(plain)}) END`;
}

/** The columns become rows, so that the SQL is as short, and as quick to plan, for a thousand of them as for one. */
async function profileColumns(aliases: readonly string[], sql: string, io: FileIo): Promise<Map<string, Profile>> {
  if (aliases.length === 0) return new Map();
  const { rows } = await io.kernel.query(`
    WITH cells AS (SELECT unnest(range(${aliases.length})) AS position, unnest([${aliases.join(", ")}]) AS cell FROM (${sql})),
    trimmed AS (SELECT position, CASE WHEN prefix(cell, ' ') OR suffix(cell, ' ') THEN trim(cell) ELSE cell END AS v,
      cell FROM cells),
    measured AS (SELECT position, CASE WHEN COALESCE(cell, '') = '' THEN 0 ELSE ${spellingOf("v")} END AS spelling,
      strlen(v) AS size, strpos(v, '.') AS point, CAST(prefix(v, '-') AS INTEGER) AS sign FROM trimmed)
    SELECT position, bit_or(spelling), max(CASE WHEN point > 0 THEN point - 1 ELSE size END - sign),
      max(CASE WHEN point > 0 THEN size - point ELSE 0 END)
    FROM measured GROUP BY position`);
  const profiles = new Map(aliases.map((alias) => [alias, { spellings: 0, wholeDigits: 0, scale: 0 }]));
  for (const [position, spellings, wholeDigits, scale] of rows) {
    const profile = { spellings: Number(spellings), wholeDigits: Number(wholeDigits), scale: Number(scale) };
    profiles.set(present(aliases[Number(position)]), profile);
  }
  return profiles;
}

/** Leading zeros and plus signs mark codes and phone numbers, and only ISO dates say which part is the month. */
function spellingOf(v: string): string {
  const is = (pattern: string): string => `regexp_full_match(${v}, ${quoteText(pattern)})`;
  const casts = (type: string): string => `TRY_CAST(${v} AS ${type}) IS NOT NULL`;
  const whole = String.raw`-?(?:0|[1-9]\d*)`;
  const clock = String.raw`(?:[01]\d|2[0-3]):[0-5]\d`;
  const seconds = String.raw`:[0-5]\d(?:\.\d{1,6}0{0,3})?`;
  const moment = String.raw`\d{4}-\d\d-\d\d[T ]${clock}(?:${seconds})?`;
  const digitsOf = (text: string): string => `trim(regexp_replace(${text}, '[eE].*|[-.]', '', 'g'), '0')`;
  const double = `TRY_CAST(${v} AS DOUBLE)`;
  const precision = `CASE WHEN strlen(${v}) <= ${doubleDigits} OR CAST(${double} AS VARCHAR) = ${v}
    OR ${digitsOf(v)} = ${digitsOf(`CAST(${double} AS VARCHAR)`)} THEN 0 ELSE ${seen.tooPrecise} END`;
  const inRange = `isfinite(${double}) AND (abs(${double}) > 1e-307 OR ${digitsOf(v)} = '')`;
  return `CASE WHEN ${is(whole)} THEN CASE WHEN strlen(${v}) <= ${doubleDigits} THEN ${seen.integer}
      WHEN ${casts("BIGINT")} THEN ${seen.integer} | ${precision} ELSE ${seen.hugeInteger} | ${precision} END
    WHEN ${is(String.raw`(?:${whole}|-?)\.\d+`)} THEN ${seen.fraction} | ${precision}
    WHEN ${v} LIKE '____-__-%' AND ${v} >= '0001' THEN CASE
      WHEN ${is(String.raw`\d{4}-\d\d-\d\d`)} AND ${casts("DATE")} THEN ${seen.date}
      WHEN ${is(moment)} AND ${casts("TIMESTAMP")} THEN ${seen.timestamp}
      WHEN ${is(String.raw`${moment}(?:Z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)`)} AND ${casts("TIMESTAMPTZ")} THEN ${seen.timestamptz}
      ELSE ${seen.text} END
    WHEN ${is("(?i)true|false")} THEN ${seen.boolean}
    WHEN ${is(String.raw`${whole}(?:\.\d+[eE][+-]?|[eE][+-])\d{1,3}`)} AND ${inRange} THEN ${seen.scientific} | ${precision}
    WHEN ${is("NaN|-?(?:Infinity|inf)")} THEN ${seen.scientific}
    WHEN ${is(clock + seconds)} THEN ${seen.time}
    ELSE ${seen.text} END`;
}

function typeOf(profile: Profile | undefined): DataType {
  if (!profile?.spellings) return types.text;
  const only = (allowed: number): boolean => (profile.spellings & ~allowed) === 0;
  if (only(numbers)) return numberType(profile);
  if (only(seen.boolean)) return types.boolean;
  if (only(seen.date)) return types.date;
  if (only(seen.date | seen.timestamp)) return types.timestamp;
  if (only(seen.timestamptz)) return types.timestamptz;
  return only(seen.time) ? types.time : types.text;
}

function numberType({ spellings, wholeDigits, scale }: Profile): DataType {
  const has = (spelling: number): boolean => (spellings & spelling) !== 0;
  const fitsDouble = !has(seen.tooPrecise);
  if (has(seen.scientific)) return fitsDouble ? types.float64 : types.text;
  if (!has(seen.fraction | seen.hugeInteger)) return types.int64;
  if (scale > maxUsualScale && fitsDouble) return types.float64;
  const digits = wholeDigits + scale;
  return digits <= maxDecimalPrecision ? decimal(digits <= 18 ? 18 : maxDecimalPrecision, scale) : types.text;
}
