import { present } from "#lib/errors/assert.ts";
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { lambdaName } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { kernel, lower, message, nullAware, type Template, total } from "../core/lowering.ts";
import { alias, type Row, row, rule } from "../core/overloads.ts";
import { characterAt } from "./string-members.ts";
import { required, scopeAssign } from "./types.ts";

const elementOf = ({ type }: Expr): DataType => present(type.kind === "array" ? type.element : undefined);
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
  characterAt,
].map((form) => ({ ...form, build: (value, index) => form.build(required(value, "the indexed value"), index) }));

function end(name: string, position: number): Row[] {
  const pick: Template = (list) => `(${list})[${position}]`;
  const orDefault = (array: Expr): Expr => lower(`${name}OrDefault`, [array], elementOf(array), pick, total);
  return [
    rule(`array#${name}()`, (array) =>
      lower(name, [array], elementOf(array), pick, {
        checks: (list) => [[`len(${list}) = 0`, outOfRange, `'${name}() of an empty array'`]],
      }),
    ),
    // The default of other types depends on a `?` that the plan does not keep.
    rule(`text[]#${name}OrDefault()`, orDefault),
  ];
}

const distinct: Template = (list) => {
  const [item, at] = [lambdaName(), lambdaName()];
  return `list_filter(${list}, lambda ${item}, ${at}: list_position(${list}, ${item}) = ${at})`;
};

export const collectionMembers: readonly Row[] = alias(
  [
    row("array#Length: int32", kernel("len"), total),
    row("bytes#Length: int32", kernel("octet_length"), total),
    row("array#Count: int32", kernel("len"), total),
    row("array#Count(): int32", kernel("len"), total),
    row("array#Any(): boolean", (list) => `len(${list}) > 0`, total),
    rule("array#Contains(any)", (array, item) => {
      const template: Template = (list, sought) => `list_position(${list}, ${sought}) IS NOT NULL`;
      return lower("Contains", [array, scopeAssign(item, elementOf(array))], types.boolean, template, nullAware);
    }),
    rule("array#ElementAt(int32)", elementAt),
    ...end("First", 1),
    ...end("Last", -1),
    rule("array#Skip(int32)", (array, n) =>
      lower(
        "Skip",
        [array, n],
        array.type,
        (list, count) => `(${list})[${count} * CAST(${count} > 0 AS BIGINT) + 1:]`,
        total,
      ),
    ),
    rule("array#Take(int32)", (array, n) =>
      lower(
        "Take",
        [array, n],
        array.type,
        (list, count) => `(${list})[1:${count} * CAST(${count} > 0 AS BIGINT)]`,
        total,
      ),
    ),
    rule("array#Distinct()", (array) => lower("Distinct", [array], array.type, distinct, total)),
    rule("array#ToArray()", (array) => array),
    rule("SqlArray.Create(array)", (array) => array),
    row(
      "Enumerable.Range(int32, int32): int32[]",
      (start, count) => `range(${start}, CAST(${start} AS BIGINT) + ${count})`,
      {
        checks: (_, count) => [[`${count} < 0`, outOfRange, message`Enumerable.Range cannot give ${count} numbers`]],
      },
    ),
    row("map#Count: int32", kernel("cardinality"), total),
    rule("map#Keys", (map) => lower("Keys", [map], arrayOf(entryOf(map).key), kernel("map_keys"), total)),
    rule("map#Values", (map) => lower("Values", [map], arrayOf(entryOf(map).value), kernel("map_values"), total)),
    rule("map#ContainsKey(any)", (map, key) =>
      lower("ContainsKey", [map, scopeAssign(key, entryOf(map).key)], types.boolean, kernel("map_contains"), total),
    ),
  ],
  { ToList: "ToArray" },
);
