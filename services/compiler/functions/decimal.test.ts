import fc from "fast-check";
import { expect, test } from "vitest";
import { decimal } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { useKernel } from "#lib/types/testing/kernel.ts";
import { aliasOf, exprSql } from "../emit/expr-sql.ts";
import { bind, column } from "./testing/expressions.ts";

const query = useKernel();
const ten = (exponent) => 10n ** BigInt(exponent);
const abs = (n) => (n < 0n ? -n : n);

/** n / d, half away from zero. */
function rounded(n, d) {
  const size = (2n * abs(n) + abs(d)) / (2n * abs(d));
  return n < 0n === d < 0n ? size : -size;
}

function written(units, scale) {
  const digits = String(abs(units)).padStart(scale + 1, "0");
  return `${units < 0n ? "-" : ""}${digits.slice(0, digits.length - scale)}.${digits.slice(digits.length - scale)}`;
}

/** Numbers of every length that the type holds, and powers of two, whose quotients end in a tie. */
function unitsOf({ precision }) {
  const ofLength = fc
    .integer({ min: 1, max: precision })
    .chain((digits) => fc.bigInt(1n - ten(digits), ten(digits) - 1n));
  return fc.oneof(
    ofLength,
    ofLength,
    fc.integer({ min: 0, max: precision * 3 }).map((bits) => 1n << BigInt(bits)),
  );
}

/** Each as a fraction, from the operands as fractions. */
const exactly = {
  "a + b": (a, p, b, q) => [a * q + b * p, p * q],
  "a * b": (a, p, b, q) => [a * b, p * q],
  "a / b": (a, p, b, q) => [a * q, b * p],
};

const shapes = [decimal(10, 0), decimal(15, 2), decimal(19, 0), decimal(38, 2), decimal(29, 16), decimal(38, 18)];
const pairs = shapes.flatMap((x) => shapes.map((y) => [x, y]));

async function compute(text, x, y, wanted) {
  const [a, b] = [column(x, "a"), column(y, "b")];
  const expr = bind("sql", text, [a, b]);
  const samples = fc.sample(fc.tuple(unitsOf(x), unitsOf(y)), { seed: 3, numRuns: 150 });
  const cases = samples.map(([m, n]) => [m, n, wanted(m, n, expr.type)]).filter(([, , result]) => result !== undefined);
  const list = (index, type) =>
    `unnest('[${cases.map((each) => written(each[index], type.scale))}]'::${kernelType(type)}[])`;
  const rows = await query(
    `SELECT ${exprSql(expr)} FROM (SELECT ${list(0, x)} AS ${aliasOf(a)}, ${list(1, y)} AS ${aliasOf(b)})`,
  );
  expect(cases.length).toBeGreaterThan(20);
  expect(
    rows.map(([result]) => result.value ?? result),
    `${kernelType(x)} and ${kernelType(y)}`,
  ).toEqual(cases.map((each) => each[2]));
}

test.each(Object.keys(exactly))(
  "%s is exact, or rounded half away from zero, whenever the result fits and no product or quotient vanishes",
  async (text) => {
    for (const [x, y] of pairs) {
      await compute(text, x, y, (m, n, { scale }) => {
        const [top, bottom] = exactly[text](m, ten(x.scale), n, ten(y.scale));
        const result = bottom === 0n ? undefined : rounded(top * ten(scale), bottom);
        if (/[*/]/.test(text) && result === 0n && top !== 0n) return undefined;
        const operands =
          text === "a + b" ? [m * ten(scale - x.scale), n * ten(scale - y.scale)] : text === "a / b" ? [n * 6n] : [];
        return result !== undefined && [result, ...operands].every((each) => abs(each) < ten(38)) ? result : undefined;
      });
    }
  },
);

test("decimals compare rightly however far apart their scales are", async () => {
  const extremes = [decimal(38, 0), decimal(38, 16), decimal(38, 37), decimal(5, 2)];
  for (const [x, y] of extremes.flatMap((x) => extremes.map((y) => [x, y]))) {
    await compute("a < b", x, y, (m, n) => (abs(m) === ten(38) - 1n ? undefined : m * ten(y.scale) < n * ten(x.scale)));
  }
});

test.each([
  ["1 - d", "DECIMAL(16,2)"],
  ["d * (1 - d)", "DECIMAL(31,4)"],
  ["d * 2", "DECIMAL(16,2)"],
  ["coalesce(d, 0)", "DECIMAL(15,2)"],
  ["d / d", "DECIMAL(31,16)"],
  ["0.2 * (d / 7)", "DECIMAL(30,17)"],
  ["(d / d) * (d / d)", "DECIMAL(38,18)"],
  ["round(d, 1)", "DECIMAL(15,1)"],
])("%s of a numeric(15,2) is a %s", (text, type) => {
  expect(kernelType(bind("sql", text, [column(decimal(15, 2), "d")]).type)).toBe(type);
});
