// Numbers in fixed notation, for .NET's format strings.
import { once } from "#lib/kernel/sql.ts";
import { type DataType, decimal, isFloat, maxDecimalPrecision } from "#lib/types/data-type.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { asText } from "#lib/types/text-sql.ts";
import { significantDigits } from "./conversions.ts";
import { castTo } from "./lowering.ts";
import { digitsOf } from "./numbers.ts";

export interface DigitLayout {
  /** Zeros fill the whole part to this many digits. With none, 0.5 is `.5`. */
  readonly minWhole: number;
  readonly minPlaces: number;
  readonly maxPlaces: number;
  readonly grouped: boolean;
}

/** Hands `body` the digits of a finite number's size, rounded half away from zero, and whether they are below zero. */
export function withDigits(
  sql: string,
  type: DataType,
  layout: DigitLayout,
  dialect: Dialect,
  body: (digits: string, negative: string) => string,
): string {
  const { minWhole, minPlaces, maxPlaces, grouped } = layout;
  const scale = isFloat(type) ? maxPlaces : Math.min(maxPlaces, digitsOf(type).scale);
  const exact = castTo(
    isFloat(type) ? significantDigits(sql, type, dialect) : sql,
    decimal(maxDecimalPrecision, scale),
  );
  return once(asText(exact), (text) => {
    const bare = `regexp_extract(${text}, '^-?0*(\\d*)', 1)`;
    let whole = once(bare, (digits) => `repeat('0', ${minWhole} - strlen(${digits})) || ${digits}`);
    if (grouped) whole = `reverse(regexp_replace(reverse(${whole}), '(\\d{3})\\B', '\\1,', 'g'))`;
    const places = `rpad(regexp_extract(${text}, '\\.(.*)', 1), ${maxPlaces}, '0')`;
    const fraction = `rtrim('.' || regexp_extract(${places}, '^\\d{${minPlaces}}(?:\\d*[1-9])?'), '.')`;
    return body(`(${whole} || ${fraction})`, `starts_with(${text}, '-')`);
  });
}
