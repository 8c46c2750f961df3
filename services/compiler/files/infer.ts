// Types for the columns of text files. A column gets a type only if every one of its values reads exactly as that.
import { present } from "#lib/errors/assert.ts";
import type { FileIo } from "#lib/formats/file-io.ts";
import type { TextReadFormat } from "#lib/formats/format.ts";
import { openScan } from "#lib/formats/read.ts";
import { settleLayout } from "#lib/formats/text/layout.ts";
import { respelled } from "#lib/formats/text/notations.ts";
import { decodedSource } from "#lib/formats/text/text-file.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { wholeFile } from "#lib/plan/scan.ts";
import { type DataType, decimal, type Field, maxDecimalPrecision, types } from "#lib/types/data-type.ts";
import type { Dialect } from "#lib/types/forms.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { inferNotations } from "./infer-notations.ts";
import { doubleDigits, numbers, seen, spellingOf } from "./spellings.ts";
import { sortedByPath } from "./walk.ts";

/** What the values of one column are like. */
interface Profile {
  readonly spellings: number;
  readonly wholeDigits: number;
  readonly scale: number;
  /** The least of the values whose meaning is in doubt, if there are any. */
  readonly example: string;
}

const noValues: Profile = { spellings: 0, wholeDigits: 0, scale: 0, example: "" };
const textProfile: Profile = { ...noValues, spellings: seen.text };

const sampleRows = 1000;
/** Below this, planning a check for each column costs more than it saves. */
const largeBytesPerColumn = 2 ** 15;
/** Longer fractions are printed doubles, and as decimals their products would overflow. */
const maxUsualScale = 9;
const usualWholeDigits = 9;

export async function inferTypes(
  versions: readonly FileVersion[],
  format: TextReadFormat,
  names: readonly string[],
  io: FileIo,
): Promise<{ format: TextReadFormat; fields: Field[] }> {
  const files = versions.map((file) => ({ ...file, virtualValues: [] }));
  const texts = names.map((name) => ({ name, type: types.text, nullable: true }));
  const columns = texts.map((_, field) => ({ alias: `c${field}`, field }));
  const scan = await openScan({ format, fields: texts, virtualFields: [], files, columns }, files.map(wholeFile), io);
  const profile = async (aliases: readonly string[], sql: string): Promise<Map<string, Profile>> => {
    const large = scan.bytes > largeBytesPerColumn * names.length;
    try {
      return await (large ? profileLarge : profileColumns)(aliases, sql, format.spelling, io);
    } catch (error) {
      throw (await scan.diagnose()) ?? error;
    }
  };
  const written = await profile(
    columns.map(({ alias }) => alias),
    scan.sql,
  );
  const seenColumns = names.map((name, index) => ({ name, ...(written.get(`c${index}`) ?? textProfile) }));
  const [first, ...others] = sortedByPath(files);
  const place = io.nameOf(present(first)) + (others.length > 0 ? ` and ${others.length} more` : "");
  const tried = await inferNotations(seenColumns, format, place, () => delimitersOf(files, format, io));
  const plain = new Map(
    tried.flatMap((notation, index) => (notation ? [[`c${index}`, respelled(`c${index}`, notation)]] : [])),
  );
  const items = [...plain].map(([alias, sql]) => `${sql} AS ${alias}`);
  const respellings = await profile([...plain.keys()], `SELECT ${items.join(", ")} FROM (${scan.sql})`);
  const fields = texts.map((field, index) => {
    const profiles = tried[index] ? respellings : written;
    return { ...field, type: typeOf(profiles.get(`c${index}`), format.spelling) };
  });
  const notations = tried.map((notation, index) => (fields[index]?.type.kind === "text" ? null : notation));
  return { format: notations.some(Boolean) ? { ...format, notations } : format, fields };
}

async function delimitersOf(files: readonly FileVersion[], format: TextReadFormat, io: FileIo): Promise<string[]> {
  if (!format.open?.delimiter || files.length === 1) return [format.delimiter];
  const delimiters = new Set<string>();
  for (const file of files.filter(({ size }) => size > 0)) {
    const source = await decodedSource(file, format, io);
    delimiters.add((await settleLayout(source, io.nameOf(file), format, undefined)).delimiter);
  }
  return [...delimiters];
}

/** The first rows show what is usual. Every row is then checked, but only the unusual values are looked at closely. */
async function profileLarge(
  aliases: readonly string[],
  sql: string,
  dialect: Dialect,
  io: FileIo,
): Promise<Map<string, Profile>> {
  const early = await profileColumns(aliases, `SELECT * FROM (${sql}) LIMIT ${sampleRows}`, dialect, io);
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
    dialect,
    io,
  );
  return new Map(
    open.map(({ alias, profile }) => {
      const { spellings, wholeDigits, scale, example } = present(late.get(alias));
      const merged = {
        spellings: spellings | profile.spellings,
        wholeDigits: Math.max(wholeDigits, profile.wholeDigits),
        scale: Math.max(scale, profile.scale),
        example: example || profile.example,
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
  if (
    spellings === 0 ||
    spellings & ~(seen.integer | seen.fraction | seen.surePoint) ||
    wholeDigits + scale > doubleDigits
  )
    return;
  if (scale > 0 && !(spellings & seen.surePoint)) return;
  if (scale === 0) return `strlen(${v}) <= ${wholeDigits} AND ${printsBack("BIGINT")}`;
  const plain = String.raw`-?(?:0|[1-9]\d{0,${wholeDigits - 1}})(?:\.\d{1,${scale}})?`;
  return `CASE WHEN ${printsBack(`DECIMAL(${wholeDigits + scale},${scale})`)} THEN true
    ELSE regexp_full_match(${v}, ${quoteText(plain)}) END`;
}

/** The columns become rows, so that the SQL is as short, and as quick to plan, for a thousand of them as for one. */
async function profileColumns(
  aliases: readonly string[],
  sql: string,
  dialect: Dialect,
  io: FileIo,
): Promise<Map<string, Profile>> {
  if (aliases.length === 0) return new Map();
  const { rows } = await io.kernel.query(`
    WITH cells AS (SELECT unnest(range(${aliases.length})) AS position, unnest([${aliases.join(", ")}]) AS cell FROM (${sql})),
    trimmed AS (SELECT position, CASE WHEN prefix(cell, ' ') OR suffix(cell, ' ') THEN trim(cell) ELSE cell END AS v,
      cell FROM cells),
    measured AS (SELECT position, CASE WHEN COALESCE(cell, '') = '' THEN 0 ELSE ${spellingOf("v", dialect)} END AS spelling, v,
      strlen(v) AS size, strpos(v, '.') AS point, CAST(prefix(v, '-') AS INTEGER) AS sign FROM trimmed)
    SELECT position, bit_or(spelling), max(CASE WHEN point > 0 THEN point - 1 ELSE size END - sign),
      max(CASE WHEN point > 0 THEN size - point ELSE 0 END),
      COALESCE(min(CASE WHEN spelling & ${seen.sureComma | seen.eitherMark | seen.eitherOrder | seen.shortYear} <> 0 THEN v END),
        min(CASE WHEN spelling = ${seen.fraction} THEN v END), '')
    FROM measured GROUP BY position`);
  const profiles = new Map(aliases.map((alias) => [alias, noValues]));
  for (const [position, spellings, wholeDigits, scale, example] of rows) {
    const profile = {
      spellings: Number(spellings),
      wholeDigits: Number(wholeDigits),
      scale: Number(scale),
      example: String(example),
    };
    profiles.set(present(aliases[Number(position)]), profile);
  }
  return profiles;
}

/** SCOPE has one type for dates and times, and none for a time of day. */
function typeOf(profile: Profile | undefined, dialect: Dialect): DataType {
  if (!profile?.spellings) return types.text;
  const only = (allowed: number): boolean => (profile.spellings & ~allowed) === 0;
  if (only(numbers)) return numberType(profile, dialect);
  if (only(seen.boolean)) return types.boolean;
  if (dialect === "scope")
    return only(seen.date | seen.timestamp) || only(seen.timestamptz) ? types.timestamp : types.text;
  if (only(seen.date)) return types.date;
  if (only(seen.date | seen.timestamp)) return types.timestamp;
  if (only(seen.timestamptz)) return types.timestamptz;
  return only(seen.time) ? types.time : types.text;
}

function numberType({ spellings, wholeDigits, scale }: Profile, dialect: Dialect): DataType {
  const has = (spelling: number): boolean => (spellings & spelling) !== 0;
  const fitsDouble = !has(seen.tooPrecise);
  if (has(seen.scientific)) return fitsDouble ? types.float64 : types.text;
  if (!has(seen.fraction | seen.hugeInteger)) return types.int64;
  // In C# a decimal cannot meet a literal such as 1.5.
  if ((scale > maxUsualScale || (dialect === "scope" && scale > 0)) && fitsDouble) return types.float64;
  const digits = wholeDigits + scale;
  return digits <= maxDecimalPrecision ? decimal(digits <= 18 ? 18 : maxDecimalPrecision, scale) : types.text;
}
