// Binary dates and times: days and microseconds since 2000.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { int32 } from "./messages.ts";

export interface Codec {
  encode(text: string): Buffer;
  decode(bytes: Buffer): string;
}

export function fixed(bytes: Buffer, length: number): Buffer {
  if (bytes.length !== length) throw invalidValue(`a binary value has ${bytes.length} bytes, not ${length}`);
  return bytes;
}

export function int64(value: bigint): Buffer {
  return Buffer.from(BigInt64Array.of(value).buffer).reverse();
}

const [dayMs, dayMicros] = [86_400_000, 86_400_000_000n];
const epoch = Date.UTC(2000, 0, 1);
/** The calendar repeats after 400 years, and Date reaches less far than PostgreSQL. */
const cycleDays = 146_097;

function daysOf(text: string): number {
  const [, written, month, day] = /^(\d+)-(\d+)-(\d+)/.exec(text) ?? [];
  const year = text.endsWith("BC") ? 1 - Number(written) : Number(written);
  const cycles = Math.floor(year / 400) - 5;
  return (Date.UTC(year - 400 * cycles, Number(month) - 1, Number(day)) - epoch) / dayMs + cycles * cycleDays;
}

function printDay(days: number, time = ""): string {
  const cycles = Math.floor(days / cycleDays);
  const near = new Date(epoch + (days - cycles * cycleDays) * dayMs).toISOString();
  const year = Number(near.slice(0, 4)) + 400 * cycles;
  return `${String(year > 0 ? year : 1 - year).padStart(4, "0")}${near.slice(4, 10)}${time}${year > 0 ? "" : " BC"}`;
}

function microsOf(text: string): bigint {
  const [, sign, hours = "0", minutes = "0", seconds = "0", fraction = ""] =
    /(?:^| )([+-]?)(\d+):(\d+):(\d+)(?:\.(\d+))?/.exec(text) ?? [];
  const micros =
    ((BigInt(hours) * 60n + BigInt(minutes)) * 60n + BigInt(seconds)) * 1_000_000n + BigInt(fraction.padEnd(6, "0"));
  return sign === "-" ? -micros : micros;
}

function printClock(micros: bigint): string {
  const size = micros < 0n ? -micros : micros;
  const parts = [size / 3_600_000_000n, (size / 60_000_000n) % 60n, (size / 1_000_000n) % 60n];
  return `${micros < 0n ? "-" : ""}${parts.map((part) => String(part).padStart(2, "0")).join(":")}.${String(size % 1_000_000n).padStart(6, "0")}`;
}

/** In seconds east of UTC. */
function offsetOf(text: string): number {
  const [, sign, ...parts] = /:\d\d(?:\.\d+)?([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?/.exec(text) ?? [];
  return (sign === "-" ? -1 : 1) * parts.reduce((seconds, part) => seconds * 60 + Number(part ?? 0), 0);
}

function moment(zone: string): Codec {
  const largest = 2n ** 63n - 1n;
  return {
    encode(text) {
      if (text.endsWith("infinity")) return int64(text.startsWith("-") ? -largest - 1n : largest);
      return int64(BigInt(daysOf(text)) * dayMicros + microsOf(text) - BigInt(offsetOf(text)) * 1_000_000n);
    },
    decode(bytes) {
      const micros = fixed(bytes, 8).readBigInt64BE();
      if (micros === largest || micros === -largest - 1n) return micros > 0n ? "infinity" : "-infinity";
      const inDay = ((micros % dayMicros) + dayMicros) % dayMicros;
      return printDay(Number((micros - inDay) / dayMicros), ` ${printClock(inDay)}${zone}`);
    },
  };
}

const infiniteDays = new Map([
  ["infinity", 2 ** 31 - 1],
  ["-infinity", -(2 ** 31)],
]);

const signed = (text: string): string => (text.startsWith("-") ? text : `+${text}`);

export const timeCodecs = {
  timestamp: moment(""),
  timestamptz: moment("+00"),
  date: {
    encode: (text) => int32(infiniteDays.get(text) ?? daysOf(text)),
    decode(bytes) {
      const days = fixed(bytes, 4).readInt32BE();
      return [...infiniteDays].find(([, infinite]) => infinite === days)?.[0] ?? printDay(days);
    },
  },
  time: { encode: (text) => int64(microsOf(text)), decode: (bytes) => printClock(fixed(bytes, 8).readBigInt64BE()) },
  timetz: {
    encode: (text) => Buffer.concat([int64(microsOf(text)), int32(-offsetOf(text))]),
    decode: (bytes) =>
      printClock(fixed(bytes, 12).readBigInt64BE()) +
      signed(printClock(BigInt(-bytes.readInt32BE(8)) * 1_000_000n).slice(0, -7)),
  },
  interval: {
    encode(text) {
      if (/^[P@]/.test(text)) throw notSupported("a binary interval under another IntervalStyle than postgres");
      const count = (unit: string): number => Number(new RegExp(`([+-]?\\d+) ${unit}`).exec(text)?.[1] ?? 0);
      return Buffer.concat([int64(microsOf(text)), int32(count("day")), int32(12 * count("year") + count("mon"))]);
    },
    decode: (bytes) =>
      `${fixed(bytes, 16).readInt32BE(12)} mons ${signed(`${bytes.readInt32BE(8)}`)} days ${signed(printClock(bytes.readBigInt64BE()))}`,
  },
} satisfies Record<string, Codec>;
