// The values that a file set's pattern picks out of a path.
import { present } from "#lib/errors/assert.ts";
import { type DataType, isInteger } from "#lib/types/data-type.ts";
import type { NamePart } from "./name-pattern.ts";

/** What one placeholder matched. `part` is its date specifier, such as `yyyy`. */
export interface Capture {
  readonly part: string | undefined;
  readonly text: string;
}

/** The digits that each date specifier matches. */
export const dateParts: ReadonlyMap<string, NamePart> = new Map(
  ["yyyy", "MM", "M", "dd", "d", "HH", "H", "mm", "m", "ss", "s"].map((part) => [
    part,
    { allows: /\d/, least: part.length, most: Math.max(part.length, 2) },
  ]),
);

export function isMoment(type: DataType): boolean {
  return type.kind === "date" || type.kind.startsWith("timestamp");
}

export function canBeVirtual(type: DataType): boolean {
  return isMoment(type) || isInteger(type) || /^(?:text|char|boolean|uuid|decimal|float\d+)$/.test(type.kind);
}

/** Whether the places that name the same thing give it the same value. */
export function capturesAgree(captures: readonly Capture[]): boolean {
  const seen = new Map<string | undefined, string | number>();
  return captures.every(({ part, text }) => {
    const value = part ? Number(text) : text;
    const earlier = seen.get(part?.[0]) ?? value;
    seen.set(part?.[0], value);
    return earlier === value;
  });
}

/** The value as text that the kernel casts exactly, or undefined if it is not one of the type. */
export function virtualValue(captures: readonly Capture[], type: DataType): string | undefined {
  const { part, text } = present(captures[0]);
  if (isMoment(type)) {
    const digits = /^(\d{4})-?(\d\d)-?(\d\d)$/.exec(text)?.slice(1);
    const parts = part ? captures : digits?.map((each, index) => ({ part: "yMd"[index], text: each }));
    const moment = parts && momentOf(parts);
    return type.kind === "date" ? moment?.slice(0, 10) : moment;
  }
  if (isInteger(type)) {
    if (!/^[+-]?\d+$/.test(text)) return undefined;
    const [value, bits] = [BigInt(text), Number(type.kind.replace(/\D+/, ""))];
    const wrapped = type.kind.startsWith("u") ? BigInt.asUintN(bits, value) : BigInt.asIntN(bits, value);
    return wrapped === value ? String(value) : undefined;
  }
  const when = (valid: boolean): string | undefined => (valid ? text : undefined);
  switch (type.kind) {
    case "boolean":
      return when(/^(?:true|false)$/i.test(text));
    case "char":
      return when(text.length === 1);
    case "uuid":
      return when(/^(?:[\da-f]{32}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/i.test(text));
    case "decimal": {
      const [, whole, fraction = ""] = /^-?(\d+)(?:\.(\d+))?$/.exec(text) ?? [];
      return when(whole !== undefined && whole.length <= type.precision - type.scale && fraction.length <= type.scale);
    }
    case "float32":
    case "float64":
      return when(/^-?\d{1,38}(?:\.\d+)?$/.test(text));
    default:
      return text;
  }
}

/** Parts that are left out are those of the first moment of year 1. */
function momentOf(captures: readonly Capture[]): string | undefined {
  const digits = (letter: string, otherwise: string): string =>
    (captures.find(({ part }) => part?.[0] === letter)?.text ?? otherwise).padStart(otherwise.length, "0");
  const date = `${digits("y", "0001")}-${digits("M", "01")}-${digits("d", "01")}`;
  const time = `${digits("H", "00")}:${digits("m", "00")}:${digits("s", "00")}`;
  const exists = !date.startsWith("0000") && new Date(`${date}T${time}Z`).toJSON()?.startsWith(`${date}T${time}`);
  return exists ? `${date} ${time}` : undefined;
}
