// Small tables with what breaks distributed plans: nulls, negative and mixed-width keys, skew, no rows, huge sums.
import type { Dice } from "./query-generator.ts";

/** Values of one kind can be compared. `small` ones can be added without overflow. */
export type Kind = "small" | "huge" | "text" | "date";

export interface Column {
  name: string;
  kind: Kind;
}

const values: Record<string, string[]> = {
  integer: ["-3", "-2", "-1", "0", "1", "2", "3", "5"],
  decimal: ["-3", "-1", "0", "1", "1.5", "2", "2.25"],
  huge: ["9007199254740993", "9007199254740992", "-9007199254740993", "4611686018427387905", "1", "-1"],
  text: ["'a'", "'b'", "''", "'A'", "'Ünï'", "'a '"],
  date: ["'2024-02-28'", "'2024-02-29'", "'2024-03-02'", "'1969-12-31'"],
};

function table(name: string, rows: number, key: string, decimal: string, { skew = 0, nulls = 15 } = {}) {
  const column = (name: string, kind: Kind, type: string, pool: string) => ({
    name,
    kind,
    type,
    pool: values[pool] ?? [],
  });
  const columns = [
    column("k", "small", key, "integer"),
    column("v", "small", "integer", "integer"),
    column("d", "small", decimal, "decimal"),
    column("h", "huge", "bigint", "huge"),
    column("s", "text", "text", "text"),
    column("t", "date", "date", "date"),
  ];
  return { name, rows, columns, skew, nulls };
}

export const tables = [
  table("narrow", 23, "smallint", "numeric(6,2)"),
  table("wide", 17, "bigint", "numeric(20,4)"),
  table("skewed", 30, "integer", "numeric(12,3)", { skew: 80 }),
  table("solid", 6, "integer", "numeric(6,2)", { nulls: 0 }),
  table("vacant", 0, "integer", "numeric(6,2)"),
];

export function creationSql(dice: Dice) {
  return tables.flatMap(({ name, rows, columns, skew, nulls }) => {
    const cell = (pool: string[]) => (dice.chance(skew) ? pool[2] : dice.chance(nulls) ? "NULL" : dice.pick(pool));
    const tuples = Array.from({ length: rows }, () => `(${columns.map(({ pool }) => cell(pool)).join(", ")})`);
    const create = `CREATE TABLE ${name} (${columns.map((column) => `${column.name} ${column.type}`).join(", ")})`;
    return rows > 0 ? [create, `INSERT INTO ${name} VALUES ${tuples.join(", ")}`] : [create];
  });
}
