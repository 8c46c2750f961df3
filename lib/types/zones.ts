// Time zones as PostgreSQL reads their names, and the kernel's SQL for clocks in them.
import { invalidValue } from "../errors/codes/evaluation.ts";
import { once, quoteText } from "../kernel/sql.ts";

/** A place of the IANA database, `moscowStandard`, or a fixed number of seconds east of Greenwich. */
export type Zone = string | number;

/** It is 3 hours east, even when Moscow had summer time, but for some years in which it was 4. */
export const moscowStandard = "MSK";
export const moscow = "Europe/Moscow";

/** When those years start and end, in milliseconds since 1970. */
const moscowAhead = {
  instant: [Date.UTC(2011, 2, 26, 23), Date.UTC(2014, 9, 25, 22)],
  local: [Date.UTC(2011, 2, 27, 2), Date.UTC(2014, 9, 26, 1)],
} as const;

type Reading = keyof typeof moscowAhead;

export function moscowOffset(moment: number, reading: Reading): number {
  const [from, until] = moscowAhead[reading];
  return (moment >= from && moment < until ? 4 : 3) * 3600;
}

function inMoscowSql(sql: string, reading: Reading, convert: (moment: string, zone: Zone) => string): string {
  const [from, until] = moscowAhead[reading];
  return once(
    sql,
    (moment) => `CASE WHEN epoch_ms(${moment}) >= ${from} AND epoch_ms(${moment}) < ${until}
      THEN ${convert(moment, moscowOffset(from, reading))} ELSE ${convert(moment, moscowOffset(until, reading))} END`,
  );
}

/** By hours east. An abbreviation has one meaning all year: PST in July is still 8 hours behind. */
const abbreviations: readonly (readonly [number, string])[] = [
  [0, "utc gmt ut uct z zulu wet"],
  [1, "cet met mez bst wat wetdst"],
  [2, "cest mest mesz metdst cetdst eet sast ist"],
  [3, "eest eetdst eat idt fet"],
  [4, "msd mut"],
  [5, "pkt uzt"],
  [6.5, "mmt"],
  [7, "ict"],
  [8, "hkt awst myt pht cct"],
  [9, "jst kst"],
  [9.5, "acst"],
  [10, "aest"],
  [10.5, "acdt"],
  [11, "aedt"],
  [12, "nzst nzt"],
  [13, "nzdt"],
  [-2, "brst"],
  [-2.5, "ndt"],
  [-3, "adt brt"],
  [-3.5, "nst"],
  [-4, "ast edt"],
  [-5, "est cdt cot pet"],
  [-6, "cst mdt"],
  [-7, "mst pdt"],
  [-8, "pst akdt"],
  [-9, "akst"],
  [-10, "hst"],
];

const known = new Map<string, Zone>(
  abbreviations.flatMap(([hours, names]) => names.split(" ").map((name) => [name, hours * 3600] as const)),
);
// These have meant several offsets.
known.set("msk", moscowStandard).set("sgt", "Asia/Singapore").set("vet", "America/Caracas");

export const zoneAbbreviations: ReadonlyMap<string, Zone> = known;

const places = new Map<string, string>();

function placeOf(name: string): string | undefined {
  const folded = name.toLowerCase();
  // ICU also knows three-letter names of its own, such as IST for India.
  if (!places.has(folded) && /^[a-z](?![a-z]{2}$)/.test(folded)) {
    try {
      places.set(folded, new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone);
    } catch {
      return undefined;
    }
  }
  return places.get(folded);
}

/** An abbreviation, a place, or an offset as POSIX has it, where `UTC+3` and `+3` lie to the west. */
export function findZone(name: string): Zone | undefined {
  const posix = /^(?:[a-z]+|<[^>]*>)?([+-]?)(\d{1,3})(?::([0-5]?\d)(?::([0-5]?\d))?)?$/i.exec(name);
  if (!posix) return known.get(name.toLowerCase()) ?? placeOf(name);
  const [, sign, hours, minutes = 0, seconds = 0] = posix;
  const west = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  return Number(hours) > 167 ? undefined : sign === "-" ? west : 0 - west;
}

export function zoneNamed(name: string): Zone {
  const zone = findZone(name);
  if (zone === undefined) throw invalidValue(`the time zone "${name}" is not known`);
  return zone;
}

/** Where PostgreSQL takes an abbreviation for the clocks of its place. */
export const asPlace = (zone: Zone): Zone => (zone === moscowStandard ? moscow : zone);

/** A session's zone, for which CET, EET, MET and WET are places with summer time. */
export function sessionZone(name: string): Zone {
  return /^[cemw]et$/i.test(name) ? name.toUpperCase() : asPlace(zoneNamed(name));
}

/** Seconds east at an instant, which is in milliseconds since 1970. */
export function offsetAt(zone: Zone, instant: number): number {
  if (typeof zone === "number") return zone;
  if (zone === moscowStandard) return moscowOffset(instant, "instant");
  const shown = new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" }).format(instant);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(shown) ?? [];
  return (sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
}

// The kernel's calendar is slow, so a fixed zone needs it only for infinity.
function shifted(sql: string, make: string, type: string, seconds: number): string {
  const shift = seconds === 0 ? "" : ` + ${Math.round(seconds * 1e6)}`;
  return once(
    sql,
    (moment) =>
      `CASE WHEN isfinite(${moment}) THEN ${make}(epoch_us(${moment})${shift}) ELSE CAST(${moment} AS ${type}) END`,
  );
}

/** What the zone's clocks show at an instant. */
export function localSql(instant: string, zone: Zone): string {
  if (typeof zone === "number") return shifted(instant, "make_timestamp", "TIMESTAMP", zone);
  if (zone === moscowStandard) return inMoscowSql(instant, "instant", localSql);
  return `timezone(${quoteText(zone)}, ${instant})`;
}

/** The instant at which the zone's clocks show a time: the later of two, and an hour on for one that they skip. */
export function instantSql(local: string, zone: Zone): string {
  if (typeof zone === "number") return shifted(local, "make_timestamptz", "TIMESTAMPTZ", -zone);
  if (zone === moscowStandard) return inMoscowSql(local, "local", instantSql);
  return `timezone(${quoteText(zone)}, ${local})`;
}

/** Seconds east. Mentions its argument twice. */
export function offsetSql(instant: string, zone: Zone): string {
  return `((epoch_us(${localSql(instant, zone)}) - epoch_us(${instant})) // 1000000)`;
}

/** `+05:30`, from seconds east. */
export function offsetTextSql(seconds: string): string {
  return once(seconds, (offset) => {
    const clock = `printf('%02d:%02d:%02d', abs(${offset}) // 3600, abs(${offset}) // 60 % 60, abs(${offset}) % 60)`;
    return `CASE WHEN ${offset} < 0 THEN '-' ELSE '+' END || regexp_replace(${clock}, '(:00){1,2}$', '')`;
  });
}

/** A timetz from microseconds on its own clock, and seconds east. Mentions each several times. */
export function zonedTimeSql(clock: string, east: string): string {
  return `CASE WHEN ${clock} + ${east} IS NOT NULL THEN struct_pack(utc := CAST(${clock} - CAST(${east} AS BIGINT) * 1000000 AS BIGINT), west := CAST(-(${east}) AS INTEGER)) END`;
}

/** The microseconds on a timetz's own clock. */
export function ownClockSql(time: string): string {
  return `((${time}).utc - CAST((${time}).west AS BIGINT) * 1000000)`;
}
