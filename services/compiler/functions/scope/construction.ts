// Building arrays, maps and records of a stated type.
import { present } from "#lib/errors/assert.ts";
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { invalidValue, nullValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { once } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import { eachOf } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { elementOf, mapItems } from "../core/lambda.ts";
import { castTo, checked, lower, lowerPlain, message, nullAware } from "../core/lowering.ts";
import { recordField, recordOf } from "../core/nested.ts";
import { pairOf, pairType } from "./objects.ts";
import { bytesOf, sequenceOf } from "./sequences.ts";
import { scopeAssign, scopeName } from "./types.ts";

/** Kernel SQL for the map of a list of pairs. It is kept in key order, so that it does not depend on theirs. */
export function mapOfPairsSql(pairs: string): string {
  return once(`list_sort(list_distinct(${pairs}))`, (sorted) =>
    once(
      eachOf(sorted, (pair) => `${pair}.key`),
      (keys) => {
        const repeated = `CAST(list_aggr(${keys}, 'mode') AS VARCHAR)`;
        return checked(
          [
            [`list_count(${keys}) < len(${keys})`, nullValue, "'a key of a map is null'"],
            [`list_unique(${keys}) < len(${keys})`, invalidValue, message`the key "${repeated}" is in a map twice`],
          ],
          `map_from_entries(${sorted})`,
        );
      },
    ),
  );
}

export function mapOfPairs(pairs: Expr): Expr {
  const pair = elementOf(pairs);
  const [key, value, third] = pair.kind === "record" ? pair.fields : [];
  if (key?.name !== "Key" || value?.name !== "Value" || third) {
    throw typeMismatch(`a map is made of KeyValuePair values, not of ${scopeName(pair)}`);
  }
  return lower("map", [pairs], { kind: "map", key: key.type, value: value.type }, mapOfPairsSql);
}

function listOf(element: DataType, items: readonly Expr[]): Expr {
  const type = arrayOf(element);
  const values = items.map((item) => scopeAssign(item, element));
  return lowerPlain("array", values, type, (sqls) => castTo(`[${sqls.join(", ")}]`, type), nullAware);
}

/** `new T { ... }`. A map's items have two values each, and all others one. */
export function initialise(type: DataType, items: readonly (readonly Expr[])[]): Expr {
  const width = type.kind === "map" ? 2 : 1;
  if (type.kind === "record") throw typeMismatch("a pair or tuple takes its values in round brackets");
  if (items.some((item) => item.length !== width)) {
    throw typeMismatch(`each item of ${scopeName(type)} must be ${width === 2 ? "{key, value}" : "one value"}`);
  }
  if (type.kind === "array") return listOf(type.element, items.flat());
  if (type.kind !== "map") return bytesOf(listOf(types.uint8, items.flat()));
  const pair = pairType(type.key, type.value);
  return mapOfPairs(
    listOf(
      pair,
      items.map((item) => construct(pair, item)),
    ),
  );
}

/** `new T(...)`: a record of its fields, or a collection that is empty or copies a sequence. */
export function construct(type: DataType, args: readonly Expr[]): Expr {
  if (type.kind === "record") {
    if (args.length !== type.fields.length)
      throw typeMismatch(`expected ${type.fields.length} argument(s), not ${args.length}`);
    return recordOf(type.fields.map((field, at) => [field.name, scopeAssign(present(args[at]), field.type)]));
  }
  const [source, second] = args;
  if (second) throw typeMismatch(`new ${scopeName(type)} takes one sequence, or items in braces`);
  if (!source) return initialise(type, []);
  if (source.type.kind === "null") return scopeAssign(source, type);
  const items = sequenceOf(source);
  if (type.kind !== "map" || elementOf(items).kind !== "record") return scopeAssign(items, type);
  const typed = (pair: Expr): Expr =>
    pairOf(scopeAssign(recordField(pair, "Key"), type.key), scopeAssign(recordField(pair, "Value"), type.value));
  return mapOfPairs(mapItems(items, typed));
}

export function repeated(item: Expr, count: Expr): Expr {
  return lower("Repeat", [item, count], arrayOf(item.type), (value, n) => `repeat([${value}], ${n})`, {
    strict: false,
    checks: (_, n) => [[`${n} < 0`, outOfRange, message`an array cannot have ${n} items`]],
  });
}

/** `new T[n]`. */
export function sizedArray(type: DataType, size: Expr, filler: Expr): Expr {
  const items = repeated(filler, scopeAssign(size, types.int64));
  return type.kind === "bytes" ? bytesOf(items) : items;
}
