// The abbreviations that the IANA database has for zones. ICU has long names only, and short ones of its own.
import { remembering } from "../shared.ts";

/** These go on with ST, and with DT in summer. */
const initials: Readonly<Record<string, string>> = {
  Alaska: "AK",
  Atlantic: "A",
  "Australian Central": "AC",
  "Australian Eastern": "AE",
  "Australian Western": "AW",
  Central: "C",
  Chamorro: "Ch",
  China: "C",
  Cuba: "C",
  Eastern: "E",
  "Hawaii-Aleutian": "H",
  India: "I",
  Israel: "I",
  Japan: "J",
  Korean: "K",
  "Mexican Pacific": "M",
  Mountain: "M",
  "New Zealand": "NZ",
  Newfoundland: "N",
  Pacific: "P",
  Philippine: "P",
  Samoa: "S",
  "South Africa": "SA",
  Taipei: "C",
  Yukon: "M",
};

const others: Readonly<Record<string, readonly [standard: string, summer?: string]>> = {
  British: ["GMT", "BST"],
  "Central Africa": ["CAT"],
  "Central European": ["CET", "CEST"],
  "Central Indonesia": ["WITA"],
  "Coordinated Universal": ["UTC"],
  "East Africa": ["EAT"],
  "Eastern European": ["EET", "EEST"],
  "Eastern Indonesia": ["WIT"],
  "Greenwich Mean": ["GMT"],
  "Hong Kong": ["HKT", "HKST"],
  Irish: ["IST"],
  Moscow: ["MSK", "MSD"],
  Pakistan: ["PKT", "PKST"],
  Volgograd: ["MSK"],
  "West Africa": ["WAT"],
  "Western European": ["WET", "WEST"],
  "Western Indonesia": ["WIB"],
};

const namerOf = remembering((timeZone) => new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "long" }));

/** The instant is in milliseconds since 1970. Most zones have none, and go by their offset. */
export function abbreviationAt(place: string, instant: number): string | undefined {
  const long = namerOf(place).formatToParts(instant).at(-1)?.value ?? "";
  const [, region = "", summer] = /^(.+?)(?: Standard| (Daylight|Summer))? Time$/.exec(long) ?? [];
  return initials[region] ? `${initials[region]}${summer ? "DT" : "ST"}` : others[region]?.[summer ? 1 : 0];
}
