// Functions, operators and aggregates of bit strings.
import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { types } from "#lib/types/data-type.ts";
import { asText } from "#lib/types/text-sql.ts";
import type { Expr, Reducer } from "../../plan/expr.ts";
import { relabel } from "../core/conversions.ts";
import { type Check, checked, kernel, message, type Template, total } from "../core/lowering.ts";
import { type Row, row, rule } from "../core/overloads.ts";
import type { ReducerRow } from "../core/reducers.ts";
import { textFunctions } from "./text-functions.ts";

/** The kernel's own bit strings cannot be empty, so they get a bit in front. */
const toKernel: Template = (bits) => `CAST('0' || ${bits} AS BIT)`;
const fromKernel: Template = (bits) => `substr(${asText(bits)}, 2)`;

const unlike = (a: string, b: string): Check => [
  `${a} <> ${b}`,
  invalidValue,
  message`bit strings of ${a} and ${b} bits cannot be combined`,
];

function bitwise(symbol: string, template: Template): Row {
  return row(`${symbol}(bit, bit): bit`, (a, b) => fromKernel(template(toKernel(a), toKernel(b))), {
    checks: (a, b) => [unlike(`strlen(${a})`, `strlen(${b})`)],
  });
}

const shiftedLeft: Template = (bits, count) =>
  `CASE WHEN ${count} >= 0 THEN rpad(substr(${bits}, ${count} + 1), CAST(strlen(${bits}) AS INTEGER), '0')
    WHEN ${count} < 0 THEN lpad(left(${bits}, ${count}), CAST(strlen(${bits}) AS INTEGER), '0') END`;

export const bitOperators: readonly Row[] = [
  row("||(varbit, varbit): varbit", (a, b) => `${a} || ${b}`, total),
  bitwise("&", (a, b) => `${a} & ${b}`),
  bitwise("|", (a, b) => `${a} | ${b}`),
  bitwise("#", kernel("xor")),
  row("~(bit): bit", (bits) => `translate(${bits}, '01', '10')`, total),
  row("<<(bit, int32): bit", (bits, count) => shiftedLeft(bits, `CAST(${count} AS BIGINT)`), total),
  row(">>(bit, int32): bit", (bits, count) => shiftedLeft(bits, `(-CAST(${count} AS BIGINT))`), total),
];

const asItsText = (arg: Expr): Expr => (arg.type.kind === "bit" ? relabel(arg, types.text) : arg);

/** These treat bits as they treat characters. */
const likeText = textFunctions
  .filter(({ name, parameters }) => /^(?:substring|overlay)$/.test(name) && parameters.includes("int64"))
  .map((form) => ({
    ...rule(form.signature.replaceAll("text", "bit"), (...args) =>
      relabel(form.build(...args.map(asItsText)), types.bit),
    ),
    name: form.name,
  }));

const within = (bits: string, at: string): Check => [
  `${at} < 0 OR ${at} >= strlen(${bits})`,
  outOfRange,
  message`the index ${at} lies outside the bits`,
];

export const bitFunctions: readonly Row[] = [
  ...likeText,
  ...["length", "bit_length"].map((name) => row(`${name}(bit): int32`, kernel("strlen"), total)),
  row("octet_length(bit): int32", (bits) => `(strlen(${bits}) + 7) // 8`, total),
  row("bit_count(bit): int64", (bits) => `strlen(replace(${bits}, '0', ''))`, total),
  row("position(bit, bit): int32", (bits, part) => `strpos(${bits}, ${part}) * sign(strlen(${bits}))`, total),
  row("get_bit(bit, int64): int32", (bits, at) => `substr(${bits}, ${at} + 1, 1)`, {
    checks: (bits, at) => [within(bits, at)],
  }),
  row(
    "set_bit(bit, int64, int64): bit",
    (bits, at, bit) => `left(${bits}, ${at}) || ${bit} || substr(${bits}, ${at} + 2)`,
    {
      checks: (bits, at, bit) => [
        within(bits, at),
        [`${bit} NOT IN (0, 1)`, invalidValue, message`a bit cannot be ${bit}`],
      ],
    },
  ),
];

export const bitAggregates = ["bit_and", "bit_or", "bit_xor"].map((name): ReducerRow => {
  const reducer: Reducer = {
    name: `${name} of bits`,
    merge: () => reducer,
    emit([bits = ""], apply) {
      const [least = "", most = ""] = ["min", "max"].map((end) => apply(end, [`strlen(${bits})`]));
      return checked([unlike(least, most)], fromKernel(apply(name, [toKernel(bits)])));
    },
  };
  return [`${name}(bit)`, (reduce, bits) => reduce(reducer, [bits], types.bit)];
});
