// .NET's standard and custom formats of numbers.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { once, quoteText } from "#lib/kernel/sql.ts";
import { type DataType, isFloat, isInteger, types } from "#lib/types/data-type.ts";
import type { Culture } from "#lib/types/dotnet-format.ts";
import { printText } from "#lib/types/print-text.ts";
import { asText, groups } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { asDecimal, toText } from "../core/conversions.ts";
import { multiplyDecimals } from "../core/decimal.ts";
import { letValue } from "../core/lambda.ts";
import { lower, type Template, total } from "../core/lowering.ts";
import { type DigitLayout, withDigits } from "../core/number-format.ts";
import { bitsOf } from "../core/numbers.ts";
import { scopeName, scopeNumber } from "./types.ts";

interface Picture {
  /** A section may be text alone. */
  readonly digits: DigitLayout | undefined;
  readonly prefix: string;
  readonly suffix: string;
  readonly percent: boolean;
}

/** For numbers above zero, below it, and those that round to it. */
type Sections = readonly [positive: Picture, negative: Picture, zero: Picture];

const maxPlaces = 28;
const withMinus = (picture: Picture): Picture => ({ ...picture, prefix: `-${picture.prefix}` });

function standardSections(
  letter: string,
  count: number | undefined,
  type: DataType,
  culture: Culture,
): Sections | undefined {
  if (!/[CFNP]/.test(letter) && !(letter === "D" && isInteger(type))) return undefined;
  const [minWhole, places] = letter === "D" ? [Math.max(1, count ?? 1), 0] : [1, count ?? 2];
  const picture: Picture = {
    digits: { minWhole, minPlaces: places, maxPlaces: places, grouped: /[CNP]/.test(letter) },
    prefix: letter !== "C" ? "" : culture === "en-US" ? "$" : "¤",
    suffix: letter === "P" ? " %" : "",
    percent: letter === "P",
  };
  return [
    picture,
    letter === "C" ? { ...picture, prefix: `(${picture.prefix}`, suffix: ")" } : withMinus(picture),
    picture,
  ];
}

const quoted = String.raw`'[^']*'|"[^"]*"|\\.`;
const plain = String.raw`(?:${quoted}|[^0#.,;'"\\‰])*`;
const section = new RegExp(String.raw`^(${plain})((?:[#0]+,)*[#0]+)?(?:\.([0#]+))?(${plain})$`);

/** One run of `0`, `#`, `,` and `.`, with text around it. */
function customPicture(format: string): Picture | undefined {
  const match = section.exec(format);
  const percents = format.replace(new RegExp(quoted, "g"), "").split("%").length - 1;
  if (!match || percents > 1) return undefined;
  const [, prefix = "", whole = "", places = "", suffix = ""] = match;
  const unquoted = (text: string): string =>
    text.replace(new RegExp(quoted, "g"), (part) => (part.startsWith("\\") ? part.slice(1) : part.slice(1, -1)));
  const minWhole = whole.replaceAll(",", "").replace(/^#+/, "").length;
  const digits = {
    minWhole,
    minPlaces: places.lastIndexOf("0") + 1,
    maxPlaces: places.length,
    grouped: whole.includes(","),
  };
  return {
    digits: whole || places ? digits : undefined,
    prefix: unquoted(prefix),
    suffix: unquoted(suffix),
    percent: percents === 1,
  };
}

function customSections(format: string): Sections | undefined {
  const parts = [...`${format};`.matchAll(new RegExp(`((?:${quoted}|[^;])*);`, "g"))].map(([, part = ""]) => part);
  const [positive, negative, zero] = parts.map((part) => (part ? customPicture(part) : undefined));
  if (!positive || parts.length > 3 || (parts[1] && !negative) || (parts[2] && !zero)) return undefined;
  return [positive, negative ?? withMinus(positive), zero ?? positive];
}

function hundredfold(value: Expr): Expr {
  if (!isFloat(value.type)) return multiplyDecimals(asDecimal(value), scopeNumber("100m"), true);
  return lower("percent", [value], value.type, (x) => `${x} * 100`, total);
}

/** NaN and the infinities ignore the format. */
function ofFinite(x: string, type: DataType, text: string): string {
  return isFloat(type) ? `CASE WHEN isfinite(${x}) THEN ${text} ELSE ${printText(x, type, "scope")} END` : text;
}

function inSections(name: string, written: Expr, [positive, negative, zero]: Sections): Expr {
  const framed = ({ prefix, suffix }: Picture, digits: string): string =>
    `${quoteText(prefix)} || ${digits} || ${quoteText(suffix)}`;
  const { minWhole = 0, minPlaces = 0, grouped } = zero.digits ?? {};
  const zeros = "0".repeat(minWhole).replace(/(?<=0)(?=(?:000)+$)/g, grouped ? "," : "");
  const nothing = framed(zero, quoteText(zeros + (minPlaces > 0 ? `.${"0".repeat(minPlaces)}` : "")));
  return letValue(written, (value) => {
    const scaled = positive.percent || negative.percent ? hundredfold(value) : value;
    const template: Template = (x, percent) => {
      const shown = (picture: Picture): string => {
        const [size, { type }] = picture.percent ? [percent, scaled] : [x, value];
        const digits = picture.digits ?? { minWhole: 1, minPlaces: 0, maxPlaces: 0, grouped: false };
        return withDigits(size, type, digits, "scope", (sql) =>
          once(
            sql,
            (text) =>
              `CASE WHEN ${text} GLOB '*[1-9]*' THEN ${framed(picture, picture.digits ? text : "''")} ELSE ${nothing} END`,
          ),
        );
      };
      return ofFinite(
        x,
        value.type,
        `CASE WHEN ${x} < 0 THEN ${shown(negative)} WHEN ${x} >= 0 THEN ${shown(positive)} END`,
      );
    };
    return lower(name, [value, scaled], types.text, template);
  });
}

/** Hands `body` so many significant digits of a finite number, rounded half away from zero, and their power of ten. */
function withSignificant(
  x: string,
  type: DataType,
  count: number,
  body: (digits: string, power: string) => string,
): string {
  const [usual, most] = type.kind === "float32" ? [7, 9] : [15, 17];
  const text = isFloat(type) ? `printf('%.${(count > usual ? most : usual) - 1}e', ${x})` : asText(x);
  return once(groups(text, /-?(\d*)\.?(\d*)e?(.*)/, ["whole", "places", "power"]), (parts) =>
    once(`ltrim(${parts}.whole || ${parts}.places, '0')`, (all) => {
      const power = `strlen(${all}) - strlen(${parts}.places) - 1 + COALESCE(TRY_CAST(${parts}.power AS INTEGER), 0)`;
      const rounded = asText(`(CAST(rpad(${all}, ${count + 1}, '0') AS HUGEINT) + 5) // 10`);
      return once(rounded, (digits) =>
        once(`CASE WHEN ${all} = '' THEN 0 ELSE ${power} + strlen(${digits}) - ${count} END`, (exponent) =>
          once(
            `rpad(${digits}, ${count}, '0')`,
            (kept) => `CASE WHEN ${x} < 0 THEN '-' ELSE '' END || ${body(kept, exponent)}`,
          ),
        ),
      );
    }),
  );
}

/** `E`, which always has an exponent, or `G`, which has one only for a number too large or small for its digits. */
function significant(letter: string, count: number, type: DataType): Template {
  const mark = letter === letter.toLowerCase() ? "e" : "E";
  const trimmed = (sql: string): string => `rtrim(rtrim(${sql}, '0'), '.')`;
  const exponential = (digits: string, power: string): string =>
    `rtrim(${digits}[1] || '.' || ${digits}[2:], '.') || printf('${mark}%+04d', ${power})`;
  const general = (digits: string, power: string): string => `CASE WHEN ${power} >= ${count} OR ${power} < -4
    THEN ${trimmed(`${digits}[1] || '.' || ${digits}[2:]`)} || printf('${mark}%+03d', ${power})
    WHEN ${power} < 0 THEN ${trimmed(`'0.' || repeat('0', -1 - ${power}) || ${digits}`)}
    ELSE ${trimmed(`${digits}[:${power} + 1] || '.' || ${digits}[${power} + 2:]`)} END`;
  return (x) => ofFinite(x, type, withSignificant(x, type, count, /e/i.test(letter) ? exponential : general));
}

function hexadecimal(letter: string, count: number, type: DataType): Template {
  const bits = (x: string): string => (bitsOf(type) < 64 ? `CAST(${x} AS BIGINT) & ${2 ** bitsOf(type) - 1}` : x);
  return (x) =>
    once(
      `${letter === "x" ? "lower" : "upper"}(hex(${bits(x)}))`,
      (hex) => `repeat('0', ${count} - strlen(${hex})) || ${hex}`,
    );
}

export function formatNumber(value: Expr, format: string, culture: Culture): Expr {
  const { type } = value;
  const [, letter = "", written] = /^([a-z])(\d\d?)?$/i.exec(format) ?? [];
  const count = written === undefined ? undefined : Number(written);
  const name = `ToString ${format}${culture === "en-US" ? "" : " invariant"}`;
  if (/^(?:G0?|R)$/i.test(format)) return toText(value, "scope");
  if (/x/i.test(letter) && isInteger(type))
    return lower(name, [value], types.text, hexadecimal(letter, count ?? 0, type), total);
  const digits = /e/i.test(letter) ? (count ?? 6) + 1 : count;
  // A decimal's G has rules of its own for small numbers and trailing zeros.
  if ((/e/i.test(letter) || (/g/i.test(letter) && type.kind !== "decimal")) && digits && digits <= maxPlaces) {
    return lower(name, [value], types.text, significant(letter, digits, type), total);
  }
  const sections = letter ? standardSections(letter.toUpperCase(), count, type, culture) : customSections(format);
  if (!sections || sections.some((each) => (each.digits?.maxPlaces ?? 0) > maxPlaces)) {
    throw notSupported(`the format "${format}" for ${scopeName(type)}`);
  }
  return inSections(name, value, sections);
}
