import { present } from "#lib/errors/assert.ts";
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { not } from "../../plan/operations.ts";
import { elementOf, filterItems, letValue, mapItems } from "../core/lambda.ts";
import { kernel, lower, message, total } from "../core/lowering.ts";
import { recordField } from "../core/nested.ts";
import { type Build, type Row, row, rule } from "../core/overloads.ts";
import { construct, mapOfPairs } from "./construction.ts";
import { concatenated, contains } from "./linq-order.ts";
import { groupIndexer } from "./regex-members.ts";
import { sequenceOf } from "./sequences.ts";
import { characterAt } from "./string-members.ts";
import { required, scopeAssign } from "./types.ts";

const entryOf = ({ type }: Expr): { key: DataType; value: DataType } => present(type.kind === "map" ? type : undefined);

function elementAt(array: Expr, index: Expr): Expr {
  return lower("[]", [array, index], elementOf(array), (list, at) => `(${list})[${at} + 1]`, {
    checks: (list, at) => [
      [
        `${at} < 0 OR ${at} >= len(${list})`,
        outOfRange,
        message`the index ${at} is out of range for the array ${`left(CAST(${list} AS VARCHAR), 100)`}`,
      ],
    ],
  });
}

function valueAt(map: Expr, key: Expr): Expr {
  const entry = entryOf(map);
  return lower("[]", [map, scopeAssign(key, entry.key)], entry.value, (entries, at) => `(${entries})[${at}]`, total);
}

export const indexers: readonly Row[] = [
  rule("[](array, int64)", elementAt),
  rule("[](map, any)", valueAt),
  rule("[](bytes, int64)", (bytes, index) => elementAt(sequenceOf(bytes), index)),
  characterAt,
  groupIndexer,
].map((form) => ({ ...form, build: (value, index) => form.build(required(value, "the indexed value"), index) }));

const listed =
  (name: string): Build =>
  (map) =>
    mapItems(sequenceOf(map), (pair) => recordField(pair, name));

const containsKey: Build = (map, key) =>
  lower("ContainsKey", [map, scopeAssign(key, entryOf(map).key)], types.boolean, kernel("map_contains"), total);

/** A copy of an array with more items, or of a map with these entries put in. */
export const extended: Build = (collection, more) => {
  if (collection.type.kind !== "map") return concatenated(collection, scopeAssign(sequenceOf(more), collection.type));
  return letValue(construct(collection.type, [more]), (changes) => {
    const kept = filterItems(sequenceOf(collection), (pair) => not(containsKey(changes, recordField(pair, "Key"))));
    return mapOfPairs(concatenated(kept, sequenceOf(changes)));
  });
};

export const collectionMembers: readonly Row[] = [
  row("array#Length: int32", kernel("len"), total),
  row("bytes#Length: int32", kernel("octet_length"), total),
  row("array#Count: int32", kernel("len"), total),
  rule("array#ElementAt(int32)", elementAt),
  rule("SqlArray.Create(array)", (array) => array),
  rule("SqlArray.Append(array, array)", extended),
  rule("SqlMap.Update(map, map)", (map, changes) => extended(required(map, "an argument of SqlMap.Update"), changes)),
  rule("SqlMap.Create(array)", mapOfPairs),
  row(
    "Enumerable.Range(int32, int32): int32[]",
    (start, count) => `range(${start}, CAST(${start} AS BIGINT) + ${count})`,
    {
      checks: (_, count) => [[`${count} < 0`, outOfRange, message`Enumerable.Range cannot give ${count} numbers`]],
    },
  ),
  row("map#Count: int32", kernel("cardinality"), total),
  rule("map#Keys", listed("Key")),
  rule("map#Values", listed("Value")),
  rule("map#ContainsKey(any)", containsKey),
  rule("map#ContainsValue(any)", (map, value) => contains(listed("Value")(map), value)),
];
