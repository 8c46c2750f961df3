// Packed columns as the values that user code sees.

import { present } from "#lib/errors/assert.ts";
import { badUserValue } from "#lib/errors/codes/user-code.ts";
import { itemTypeOf, type Packed } from "#lib/kernel/vectors/pack.ts";
import { asBuffer, textsOf } from "#lib/kernel/vectors/texts.ts";
import { type Crossing, wireType } from "#lib/user-code/plan.ts";
import { PreciseDate } from "./time.ts";

type Wanted = Pick<Crossing, "name" | "type" | "exact">;

/** A decimal with no more digits than this comes back from a double unchanged. */
const doubleDigits = 15;

function decimalAsNumber(text: string, name: string): number {
  if (text.length <= doubleDigits || text.replace(/\D/g, "").replace(/^0+|0+$/g, "").length <= doubleDigits)
    return Number(text);
  throw badUserValue(`"${name}" is ${text}, which a number cannot hold exactly`).hinting(
    "annotate it as string, or cast it to double in the script",
  );
}

/** The eight bytes of each row, as a number if one holds them exactly. */
function integers(packed: Packed, isSigned: boolean, exact: boolean): (number | bigint)[] {
  const { count, nulls } = packed;
  const { buffer, byteOffset, length } = asBuffer(packed);
  const [view, values] = [new DataView(buffer, byteOffset, length), new Array<number | bigint>(count)];
  for (let row = 0; row < count; row++) {
    const high = isSigned ? view.getInt32(8 * row + 4, true) : view.getUint32(8 * row + 4, true);
    const value = nulls?.[row] ? 0 : high * 2 ** 32 + view.getUint32(8 * row, true);
    if (!exact && Math.abs(value) <= Number.MAX_SAFE_INTEGER) values[row] = value;
    else values[row] = isSigned ? view.getBigInt64(8 * row, true) : view.getBigUint64(8 * row, true);
  }
  return values;
}

function dateOf(micros: number | bigint, name: string): Date {
  const rest =
    typeof micros === "number" ? micros - 1000 * Math.floor(micros / 1000) : Number(((micros % 1000n) + 1000n) % 1000n);
  const milliseconds = typeof micros === "number" ? (micros - rest) / 1000 : Number((micros - BigInt(rest)) / 1000n);
  if (Math.abs(milliseconds) > 8.64e15) throw badUserValue(`"${name}" is a time that a Date cannot hold`);
  return rest === 0 ? new Date(milliseconds) : new PreciseDate(milliseconds, rest);
}

function anyValues(packed: Packed, wanted: Wanted): unknown[] {
  const { type, name, exact = false } = wanted;
  const { count, bounds, children = [] } = packed;
  const each = <T>(make: (row: number) => T): T[] => {
    const values = new Array<T>(count);
    for (let row = 0; row < count; row++) values[row] = make(row);
    return values;
  };
  if (type.kind === "record") {
    const columns = type.fields.map((field, at) => decode(present(children[at]), { ...wanted, type: field.type }));
    return each((row) => Object.fromEntries(type.fields.map((field, at) => [field.name, columns[at]?.[row]])));
  }
  if (type.kind === "array" || type.kind === "map") {
    const items = decode(present(children[0]), { ...wanted, type: itemTypeOf(type) });
    const lists = each((row) =>
      items.slice(bounds?.[2 * row], (bounds?.[2 * row] ?? 0) + (bounds?.[2 * row + 1] ?? 0)),
    );
    if (type.kind === "array") return lists;
    return lists.map(
      (entries) => new Map((entries as { key: unknown; value: unknown }[]).map(({ key, value }) => [key, value])),
    );
  }
  const bytes = asBuffer(packed);
  switch (wireType(type).kind) {
    case "text":
      return type.kind === "decimal" && !exact
        ? textsOf(packed).map((text) => decimalAsNumber(text, name))
        : textsOf(packed);
    case "bytes":
      return each((row) => Buffer.from(bytes.subarray(bounds?.[row - 1] ?? 0, bounds?.[row])));
    case "boolean":
      return each((row) => bytes[row] !== 0);
    case "timestamp":
      return integers(packed, true, false).map((micros) => dateOf(micros, name));
    case "float64": {
      const [view, values] = [new DataView(bytes.buffer, bytes.byteOffset, bytes.length), new Array<number>(count)];
      for (let row = 0; row < count; row++) values[row] = view.getFloat64(8 * row, true);
      return values;
    }
    default: {
      const values = integers(packed, type.kind === "int64", exact);
      const large = exact ? undefined : values.find((value) => typeof value === "bigint");
      if (large === undefined) return values;
      throw badUserValue(`"${name}" is ${large}, which a number cannot hold exactly`).hinting("annotate it as bigint");
    }
  }
}

export function decode(packed: Packed, wanted: Wanted): unknown[] {
  if (packed.count === 0) return [];
  const [values, { nulls }] = [anyValues(packed, wanted), packed];
  if (nulls) for (let row = 0; row < nulls.length; row++) if (nulls[row]) values[row] = null;
  return values;
}
