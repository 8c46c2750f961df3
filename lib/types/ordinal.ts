// Values in a form that JavaScript compares exactly as the kernel does, for ruling out rows by their bounds.
import { type DataType, isFloat, isInteger, maxDecimalPrecision } from "./data-type.ts";

/** Exact numbers in units of the smallest decimal, moments in microseconds, floats, text as a character per byte, or a UUID as it is printed. */
export type Ordinal = bigint | number | string;

/** The ordinals of two types compare only if this is the same. */
export function scaleOf(type: DataType): "exact" | "moment" | "float" | "text" | undefined {
  if (isInteger(type) || type.kind === "decimal") return "exact";
  if (type.kind === "date" || type.kind.startsWith("timestamp")) return "moment";
  if (isFloat(type)) return "float";
  return /^(?:text|char|uuid)$/.test(type.kind) ? "text" : undefined;
}

/** The ordinal of one step of a type that is stored as an integer. */
export function unitOf(type: DataType): bigint {
  if (scaleOf(type) === "moment") return type.kind === "date" ? 86_400_000_000n : 1n;
  return 10n ** BigInt(maxDecimalPrecision - (type.kind === "decimal" ? type.scale : 0));
}

/** Undefined for any spelling whose value is not certain. */
export function ordinalOfLiteral(text: string, type: DataType): Ordinal | undefined {
  switch (scaleOf(type)) {
    case "exact": {
      const [, whole, fraction = ""] = /^(-?\d+)(?:\.(\d+))?$/.exec(text) ?? [];
      if (!whole || fraction.length > (type.kind === "decimal" ? type.scale : 0)) return undefined;
      return BigInt(whole + fraction.padEnd(maxDecimalPrecision, "0"));
    }
    case "moment": {
      const [, day, time, fraction = ""] =
        /^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?(?:\+00)?)?$/.exec(text) ?? [];
      const milliseconds = Date.parse(`${day}T${time ?? "00:00:00"}Z`);
      if (Number.isNaN(milliseconds) || (time && type.kind === "date")) return undefined;
      return BigInt(milliseconds) * 1000n + BigInt(fraction.padEnd(6, "0"));
    }
    case "float":
      return type.kind === "float64" && /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined;
    case "text":
      if (type.kind === "uuid") return /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/.test(text) ? text : undefined;
      return Buffer.from(text).toString("latin1");
    default:
      return undefined;
  }
}

/** For a manifest: integers count the type's own steps. */
export function printOrdinal(value: Ordinal, type: DataType): string {
  return String(typeof value === "bigint" ? value / unitOf(type) : value);
}

export function parseOrdinal(text: string, type: DataType): Ordinal {
  const scale = scaleOf(type);
  return scale === "text" ? text : scale === "float" ? Number(text) : BigInt(text) * unitOf(type);
}
