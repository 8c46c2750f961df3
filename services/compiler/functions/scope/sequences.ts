// Whatever LINQ can enumerate becomes an array.
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { eachOf, joined } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { lower, total } from "../core/lowering.ts";
import { isInstance, recordField } from "../core/nested.ts";
import { pairType } from "./objects.ts";
import { scopeName } from "./types.ts";
import { fromUnits, toUnits } from "./utf16.ts";

export function charsOf(text: Expr): Expr {
  const template = (s: string): string =>
    `CASE WHEN ${s} = '' THEN [] ELSE ${eachOf(`string_split(${toUnits(s)}, '')`, fromUnits)} END`;
  return lower("chars", [text], arrayOf(types.char), template, total);
}

export function bytesOf(numbers: Expr): Expr {
  return lower(
    "bytes",
    [numbers],
    types.bytes,
    (list) => `unhex(${joined(eachOf(list, (byte) => `printf('%02X', ${byte})`))})`,
    total,
  );
}

/** An array, a map's pairs in key order, a string's characters, bytes, or the items of a group. Null stays null. */
export function asSequence(value: Expr): Expr | undefined {
  const { type } = value;
  switch (type.kind) {
    case "array":
      return value;
    case "text":
      return charsOf(value);
    case "map":
      return lower(
        "pairs",
        [value],
        arrayOf(pairType(type.key, type.value)),
        (map) => `list_sort(map_entries(${map}))`,
        total,
      );
    case "bytes": {
      const template = (bytes: string): string =>
        eachOf(`regexp_extract_all(hex(${bytes}), '..')`, (hex) => `'0x' || ${hex}`);
      return lower("each byte", [value], arrayOf(types.uint8), template, total);
    }
    default:
      return isInstance(type, "Grouping") ? recordField(value, "<Grouping>") : undefined;
  }
}

export function sequenceOf(value: Expr): Expr {
  const sequence = asSequence(value);
  if (!sequence) throw typeMismatch(`expected a sequence, but the value is ${scopeName(value.type)}`);
  return sequence;
}
