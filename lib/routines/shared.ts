import { invalidValue } from "../errors/codes/evaluation.ts";
import type { OrreryError } from "../errors/error.ts";

/** Enough of a text to find it by. */
export function excerptOf(text: string): string {
  return text.length > 100 ? `${text.slice(0, 100)}...` : text;
}

export function notA(type: string, text: string, reason?: string): OrreryError {
  return invalidValue(`"${excerptOf(text)}" is not a valid ${type}${reason ? `: ${reason}` : ""}`);
}

/** At least that many characters, with any sign among them. */
export function zeroPadded(value: number, width: number): string {
  return value < 0 ? `-${String(-value).padStart(width - 1, "0")}` : String(value).padStart(width, "0");
}

export function ordinalSuffix(digits: string): string {
  return (/1\d$/.test(digits) ? undefined : ["th", "st", "nd", "rd"][Number(digits.at(-1))]) ?? "th";
}

export function romanNumeral(value: number): string {
  const digit = (count: number, [one = "", five = "", ten = ""]: string): string =>
    count === 9 ? one + ten : count === 4 ? one + five : (count >= 5 ? five : "") + one.repeat(count % 5);
  return ["M", "CDM", "XLC", "IVX"].map((signs, at) => digit(Math.floor(value / 10 ** (3 - at)) % 10, signs)).join("");
}

export function roundHalfEven(value: number): number {
  const rounded = Math.round(value);
  return Math.abs(value % 1) === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

/** Formats and patterns are mostly the same for every row. */
export function remembering<T>(compile: (source: string) => T): (source: string) => T {
  const recent = new Map<string, T>();
  return (source) => {
    let compiled = recent.get(source);
    if (compiled === undefined) {
      if (recent.size >= 64) recent.clear();
      compiled = compile(source);
      recent.set(source, compiled);
    }
    return compiled;
  };
}
