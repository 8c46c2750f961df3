export type Rows = readonly (readonly (string | null)[])[];

export type Agreement = "same" | "same rows, another order" | "DIFFERENT";

const numeric = /^-?\d+(?:\.\d+)?(?:e[-+]?\d+)?$/;
const tolerance = 1e-9;

/** DuckDB divides decimals as doubles and Orrery exactly, so fractions may differ in their last digits. Integers may not. */
function sameCell(a: string | null, b: string | null): boolean {
  if (a === b) return true;
  if (a === null || b === null || !numeric.test(a) || !numeric.test(b) || !/[.e]/.test(a + b)) return false;
  const decimals = (text: string): number => text.split(".")[1]?.length ?? 0;
  // Sums and products have the same scale in both, and must match to the last digit.
  if (decimals(a) === decimals(b) && decimals(a) < 10) return false;
  return Math.abs(Number(a) - Number(b)) <= tolerance * Math.abs(Number(b));
}

function sameRows(a: Rows, b: Rows): boolean {
  return (
    a.length === b.length &&
    a.every(
      (row, at) => row.length === b[at]?.length && row.every((cell, column) => sameCell(cell, b[at]?.[column] ?? null)),
    )
  );
}

function sorted(rows: Rows): Rows {
  const keyOf = (row: Rows[number]): string =>
    JSON.stringify(row.map((cell) => (cell !== null && numeric.test(cell) ? Number(cell).toPrecision(9) : cell)));
  const keyed = rows.map((row) => ({ row, key: keyOf(row) }));
  return keyed.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key)).map(({ row }) => row);
}

/** Another order is no fault where a query has ties or no ORDER BY, so it is reported apart. */
export function agreement(a: Rows, b: Rows): Agreement {
  if (sameRows(a, b)) return "same";
  return sameRows(sorted(a), sorted(b)) ? "same rows, another order" : "DIFFERENT";
}
