// .NET's objects are records. A field `<Name>`, which no script can spell, marks one as an instance of that class.

import { notSupported } from "#lib/errors/codes/compile.ts";
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { textLiteral } from "../core/literals.ts";
import { lower, message, total } from "../core/lowering.ts";
import { recordField, recordOf } from "../core/nested.ts";
import { type Build, type Row, rule } from "../core/overloads.ts";
import { acceptingNull } from "./forms.ts";
import { scopeName, systemTypes } from "./types.ts";

export function pairType(key: DataType, value: DataType): DataType {
  return {
    kind: "record",
    fields: [
      { name: "Key", type: key },
      { name: "Value", type: value },
    ],
  };
}

export function tupleType(items: readonly DataType[]): DataType {
  return { kind: "record", fields: items.map((type, at) => ({ name: `Item${at + 1}`, type })) };
}

export const pairOf: Build = (key, value) =>
  recordOf([
    ["Key", key],
    ["Value", value],
  ]);

export function typeObject(type: DataType): Expr {
  const [name] = [...systemTypes].find(([, each]) => scopeName(each) === scopeName(type)) ?? [];
  if (!name) throw notSupported(`the Type of ${scopeName(type)}`);
  const full = textLiteral(`System.${name}`);
  return recordOf([
    ["<Type>", full],
    ["Name", textLiteral(name)],
    ["FullName", full],
  ]);
}

const modulus = 2147483647;

const isSeeded = (random: Expr): boolean => recordField(random, "<Random>").type.kind !== "boolean";

/** A number from 0 up to 1. The first that .NET's generator gives is a linear function of its seed. */
function sample(random: Expr): Expr {
  const seed = recordField(random, "<Random>");
  if (!isSeeded(random)) return lower("random", [], types.float64, () => "random()", { total: true, volatile: true });
  if (seed.kind !== "call" || seed.operation.name !== "seed")
    throw notSupported("keeping a seeded Random in a variable");
  const first = (n: string): string =>
    `(least(abs(CAST(${n} AS BIGINT)), ${modulus}) * 1121899819 + 1559595546) % ${modulus} * (1 / ${modulus})`;
  return lower("first sample", seed.args, types.float64, first, { total: true });
}

function between(random: Expr, least: Expr, bound: Expr): Expr {
  const scaled = (unit: string, low: string, high: string): string =>
    `floor(${unit} * (CAST(${high} AS BIGINT) - ${low})) + ${low}`;
  return lower("Next", [sample(random), least, bound], types.int32, scaled, {
    checks: (_, low, high) => [
      [`${low} > ${high}`, outOfRange, message`Next has no number from ${low} up to ${high}`],
      [
        `${isSeeded(random)} AND CAST(${high} AS BIGINT) - ${low} > ${modulus}`,
        outOfRange,
        `'a seeded Random has ranges of at most ${modulus} numbers'`,
      ],
    ],
  });
}

const zero = literal(0, types.int32);

export const objectMembers: readonly Row[] = [
  acceptingNull(rule("KeyValuePair.Create(any, any)", pairOf)),
  acceptingNull(rule("Tuple.Create(...any)", (...items) => recordOf(items.map((item, at) => [`Item${at + 1}`, item])))),
  acceptingNull(rule("any#GetType()", ({ type }) => typeObject(type))),
  rule("new Random()", () => recordOf([["<Random>", literal(true, types.boolean)]])),
  // Volatile, since a variable that held it would have to remember how often it was asked.
  rule("new Random(int32)", (seed) =>
    recordOf([["<Random>", lower("seed", [seed], seed.type, (n) => n, { volatile: true })]]),
  ),
  rule("Random#NextDouble()", sample),
  rule("Random#Next()", (random) =>
    lower("Next", [sample(random)], types.int32, (unit) => `round(${unit} * ${modulus})`, total),
  ),
  rule("Random#Next(int32)", (random, bound) => between(random, zero, bound)),
  rule("Random#Next(int32, int32)", between),
];
