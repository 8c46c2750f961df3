// to_char and to_number for numbers, in the C locale.
import { invalidValue, outOfRange } from "../../errors/codes/evaluation.ts";
import { excerptOf, notA, ordinalSuffix, remembering, romanNumeral } from "../shared.ts";

interface Layout {
  /** A pattern in upper case, except `th` and `rn`, or text after a double quote. */
  readonly pieces: readonly string[];
  readonly whole: string;
  readonly places: string;
  /** The digits after V. */
  readonly shift: number;
  has(piece: string): boolean;
}

const isDigit = (piece: string): boolean => piece === "9" || piece === "0";
const isSlot = (piece: string): boolean => isDigit(piece) || piece === ".";

const layoutOf = remembering((format): Layout => {
  const pattern =
    /(EEEE|eeee|FM|fm|MI|mi|PL|pl|PR|pr|RN|rn|SG|sg|TH|th|[90.,BCDGLSVbcdglsv])|"((?:[^"\\]|\\.)*)"?|\\(")|(.)/gsu;
  const pieces = [...format.matchAll(pattern)].map(([, key, quoted, quote, plain]) => {
    if (!key) return `"${quoted?.replace(/\\(.)/gs, "$1") ?? quote ?? plain}`;
    return /^(?:th|rn)$/.test(key) ? key : key.toUpperCase().replace("D", ".").replace(/^G/, ",");
  });
  const has = (piece: string): boolean => pieces.includes(piece);
  const [whole = "", places = "", extra] = pieces.filter(isSlot).join("").split(".");
  const signs = pieces.filter((piece) => /^(?:S|PR|MI|PL|SG)$/.test(piece));
  if (extra !== undefined || (has("V") && has(".")) || (signs.length > 1 && (has("S") || has("PR"))))
    throw notA("number format", format);
  return { pieces, whole, places, has, shift: has("V") ? pieces.slice(pieces.indexOf("V")).filter(isDigit).length : 0 };
});

/** The size of a number times 10^places, rounded half away from zero. */
function scaled(number: string, places: number): bigint {
  const [, whole = "", fraction = "", exponent = 0] = /(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?/.exec(number) ?? [];
  const shift = places + Number(exponent) - fraction.length;
  const unit = 10n ** BigInt(Math.abs(shift));
  return shift >= 0 ? BigInt(whole + fraction) * unit : (BigInt(whole + fraction) + unit / 2n) / unit;
}

/** A float is rounded by its binary value, and half to even. */
function scaledFloat(number: string, places: number): bigint {
  const exact = Math.abs(Number(number)).toFixed(100);
  const units = scaled(exact, places);
  return units % 2n === 1n && new RegExp(String.raw`\.\d{${places}}50*$`).test(exact) ? units - 1n : units;
}

function scientific(number: string, { whole, places }: Layout): string {
  if (!/\d/.test(number)) return ` ${"#".repeat(whole.length)}.${"#".repeat(places.length + 4)}`;
  const size = scaled(number, 400);
  let exponent = size === 0n ? 0 : String(size).length - 401;
  if (String(scaled(number, places.length - exponent)).length > places.length + 1) exponent++;
  const digits = String(scaled(number, places.length - exponent)).padStart(places.length + 1, "0");
  const power = `e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
  return `${number.startsWith("-") ? "-" : " "}${digits[0]}${places && "."}${digits.slice(1)}${power}`;
}

/** What stands in each place for a digit or the point: a space where there is none. A float that rounds to 0 keeps its sign. */
function cellsOf(number: string, layout: Layout, significant: number): { cells: string[]; isZero: boolean } {
  const { whole, shift, has } = layout;
  const room = significant - (number.endsWith("y") ? "Infinity" : String(scaled(number, shift))).length;
  const places = layout.places.slice(0, Math.max(0, room));
  const units = (significant > 15 ? scaled : scaledFloat)(number, places.length + shift);
  const digits = String(units).padStart(places.length + 1, "0");
  let [before, after] = [digits.slice(0, digits.length - places.length), digits.slice(digits.length - places.length)];
  const point = places && ".";
  if (!/\d/.test(number) || before.length > whole.length) {
    const name = number.replace("-", "");
    const named = !/\d/.test(number) && name.length <= whole.length ? name.padStart(whole.length) : undefined;
    return {
      cells: [...(named ?? `${"#".repeat(whole.length)}${has(".") ? "." : ""}${"#".repeat(places.length)}`)],
      isZero: false,
    };
  }
  if (has("FM")) after = after.replace(/0+$/, "").padEnd(places.lastIndexOf("0") + 1, "0");
  if (before === "0" && after !== "" && !whole.includes("0")) before = "";
  if (whole.includes("0")) before = before.padStart(whole.length - whole.indexOf("0"), "0");
  return { cells: [...(before.padStart(whole.length) + point + after)], isZero: units === 0n && significant > 15 };
}

/** A float has only so many significant digits. */
export function formatNumber(number: string, format: string, significant: string): string {
  const layout = layoutOf(format);
  const { pieces, has } = layout;
  const blank = has("FM") ? "" : " ";
  if (has("EEEE")) return scientific(number, layout);
  if (has("RN") || has("rn")) {
    const value = number.startsWith("-") ? 0 : Number(scaled(number, 0));
    const numeral = value >= 1 && value <= 3999 ? romanNumeral(value) : "#".repeat(15);
    return (has("rn") ? numeral.toLowerCase() : numeral).padStart(blank ? 15 : 0);
  }
  // PostgreSQL drops all that follows such a point, even a sign.
  if (has(".") && !layout.places && (!layout.whole || pieces.findLast((piece) => piece !== "FM") !== "."))
    throw invalidValue(`the point in the number format "${format}" needs a 9 or a 0 after it`);
  const { cells, isZero } = cellsOf(number, layout, Number(significant));
  const negative = number.startsWith("-") && !isZero;
  const sign = negative ? "-" : "+";
  const signLeads =
    pieces.slice(pieces.indexOf("S")).find(isSlot)?.match(/\d/) && !pieces.slice(0, pieces.indexOf("S")).includes(".");
  let [opening, closing] = [negative ? "-" : blank, ""];
  if (has("S")) [opening, closing] = signLeads ? [sign, ""] : ["", sign];
  else if (has("PR")) [opening, closing] = negative ? ["<", ">"] : [blank, blank];
  else if (has("MI") || has("SG")) opening = "";

  const first = cells.findIndex((cell) => cell !== " ");
  const ordinal = negative || has(".") || cells.includes("#") ? "" : ordinalSuffix(cells.join(""));
  const others: Readonly<Record<string, string>> = {
    L: " ",
    MI: negative ? "-" : blank,
    PL: negative ? blank : "+",
    SG: sign,
    TH: ordinal.toUpperCase(),
    th: ordinal,
  };
  let at = 0;
  const printed = pieces.map((piece) => {
    if (piece === ",") return /[\d#]/.test(cells[at - 1] ?? "") ? "," : blank;
    if (!isSlot(piece)) return piece.startsWith('"') ? piece.slice(1) : (others[piece] ?? "");
    const cell = cells[at++] ?? "";
    return (at - 1 === first ? opening : "") + (cell === " " ? blank : cell) + (at === cells.length ? closing : "");
  });
  return printed.join("");
}

export function scanNumber(text: string, format: string): string | undefined {
  if (format === "") return undefined;
  const { pieces, whole, places, shift, has } = layoutOf(format);
  if (has("RN") || has("rn") || has("EEEE")) throw invalidValue(`to_number cannot read by the format "${format}"`);
  let [at, digits, negative] = [0, "", false];
  const take = (pattern: RegExp): string => (pattern.test(text.charAt(at)) ? text.charAt(at++) : "");
  const skip = (count: number): void => {
    for (let left = count; left > 0; left--) take(/[^\d.,+-]/);
  };
  for (const piece of pieces) {
    if (isSlot(piece)) {
      take(/ /);
      if (!/\d/.test(digits)) negative = /[-<]/.test(take(has("PR") ? /[-+<]/ : /[-+]/)) || negative;
      const character = text.charAt(at++);
      const decimals = digits.split(".")[1];
      if (
        /\d/.test(character)
          ? decimals?.length !== places.length
          : character === "." && has(".") && decimals === undefined
      ) {
        digits += character;
        if (has("S") && text[at] === "-") negative = true;
      } else if (character === "-" && digits !== "" && (has("S") || has("MI") || has("PL"))) negative = true;
    } else if (piece === ",") take(/,/);
    else if (/^(?:MI|PL|SG)$/.test(piece)) negative = take(/[^\d.,]/) === "-" || negative;
    else if (piece.startsWith('"')) at += piece.length - 1;
    else skip(piece === "L" ? 1 : /^th$/i.test(piece) ? 2 : 0);
  }
  if (!/\d/.test(digits)) throw notA("numeric", text);
  if (digits.replace(/^0+|\..*/g, "").length > whole.length)
    throw outOfRange(`"${excerptOf(text)}" has more whole digits than the format "${format}"`);
  return `${negative ? "-" : ""}0${digits}e-${shift}`;
}
