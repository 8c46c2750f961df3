// Random changes whose outcome does not depend on the order in which PostgreSQL visits the rows.
import type { Dice } from "./query-generator.ts";

const actions = ["CASCADE", "CASCADE", "SET NULL", "SET DEFAULT", "NO ACTION", "RESTRICT"];

export const changedTables = ["shops", "sales", "notes"];

/** PostgreSQL is not told the layouts. */
export function creationSql(dice: Dice, withLayouts: boolean) {
  const refers = (table: string) =>
    `REFERENCES ${table} ON DELETE ${dice.pick(actions)} ON UPDATE ${dice.pick(actions)}`;
  const layout = (...clauses: string[]) => {
    const clause = dice.pick(["", ...clauses]);
    return withLayouts ? clause : "";
  };
  const clustered = "CLUSTERED BY (k) SORTED BY (v) INTO 3 BUCKETS";
  const isDivided = dice.chance(50);
  const divided = (table: string, key: string, columns: string) =>
    isDivided
      ? `PARTITION BY RANGE (${key});
        CREATE TABLE ${table}1 PARTITION OF ${table} FOR VALUES FROM (MINVALUE) TO (3);
        CREATE TABLE ${table}2 (${columns}) PARTITION BY LIST (k);
        CREATE TABLE ${table}3 PARTITION OF ${table}2 FOR VALUES IN (1, 4, 5, NULL);
        CREATE TABLE ${table}4 PARTITION OF ${table}2 ${table === "notes" ? "DEFAULT" : "FOR VALUES IN (3, 6, 7, 8, 9, 10, 103, 104)"};
        ALTER TABLE ${table} ATTACH PARTITION ${table}2 DEFAULT`
      : undefined;
  return [
    `CREATE TABLE shops (k int PRIMARY KEY, r int UNIQUE, v int NOT NULL DEFAULT 1 CHECK (v < 40)) ${layout(clustered)}`,
    `CREATE TABLE sales (k int PRIMARY KEY, r int DEFAULT 1 ${refers("shops")}, v int,
      twice int GENERATED ALWAYS AS (2 * v) STORED) ${divided("sales", "k", "LIKE sales INCLUDING GENERATED") ?? layout(clustered)}`,
    `CREATE TABLE notes (k int, r int ${refers("sales")}, v int DEFAULT 3)
      ${divided("notes", "r", "v int, r int, k int") ?? layout("PARTITION BY COLUMN (k)", `PARTITION BY COLUMN (r) ${clustered}`)}`,
    "INSERT INTO shops SELECT n, n, n % 4 FROM generate_series(0, 7) n",
    "INSERT INTO sales SELECT n, nullif(n % 7, 3), n % 5 FROM generate_series(0, 9) n",
    "INSERT INTO notes SELECT n % 3, nullif(n % 6, 2), n % 4 FROM generate_series(0, 13) n",
  ];
}

export function changeSql(dice: Dice) {
  const table = dice.pick(changedTables);
  const other = dice.pick(changedTables);
  const number = () => String(dice.below(12));
  const value = (of: string) =>
    dice.pick([
      number(),
      `${of}.v + 1`,
      `${of}.k % 3`,
      `nullif(${of}.r, 1)`,
      `(SELECT min(v) FROM ${other} o WHERE o.k > ${of}.k)`,
    ]);
  const condition = (of: string) =>
    dice.pick([
      `${of}.k = ${number()}`,
      `${of}.k % 3 = ${dice.below(3)}`,
      `${of}.v > ${dice.below(5)}`,
      `${of}.r IS NULL`,
      `${of}.k NOT IN (SELECT r FROM ${other} WHERE r > 1)`,
      `EXISTS (SELECT FROM ${other} o WHERE o.r = ${of}.k AND o.v = ${dice.below(4)})`,
    ]);
  // PostgreSQL tests a key after each row, so a new key is never one that a row of the statement gives up.
  const set = (of: string) =>
    dice.pick([
      `v = ${value(of)}`,
      "v = DEFAULT",
      `k = t.k + ${dice.pick([100, 1000, 10_000])}, v = ${value(of)}`,
      table === "shops" ? "r = NULL" : `(r, v) = (${value(of)}, t.r)`,
    ]);
  const rows = () =>
    `VALUES ${dice.times(1, 4, () => `(${number()}, ${dice.chance(20) ? "NULL::int" : number()}, ${number()})`).join(", ")}`;
  const source = `(SELECT k, max(r) AS r, min(v) AS v FROM ${dice.chance(50) ? other : `(${rows()}) given (k, r, v)`} GROUP BY k) s`;
  const conflict = dice.pick([
    "",
    "ON CONFLICT DO NOTHING",
    ...(table === "notes" ? [] : ["ON CONFLICT (k) DO NOTHING", `ON CONFLICT (k) DO UPDATE SET v = t.v + excluded.v`]),
  ]);
  const change = dice.pick([
    () => `INSERT INTO ${table} AS t (k, r, v) ${rows()} ${conflict}`,
    () => `INSERT INTO ${table} AS t (k, r, v) ${rows()} ${conflict}`,
    () => `UPDATE ${table} t SET ${set("t")} WHERE ${condition("t")}`,
    () => `UPDATE ${table} t SET ${set("s")} FROM ${source} WHERE s.k = t.r AND ${condition("s")}`,
    () => `DELETE FROM ${table} t WHERE ${condition("t")} AND ${condition("t")}`,
    () => `DELETE FROM ${table} t USING ${other} s WHERE s.v = t.k AND ${condition("s")}`,
    () => undefined,
  ])();
  if (!change) {
    return `MERGE INTO ${table} t USING ${source} ON s.k = t.k
      WHEN MATCHED AND ${condition("s")} THEN ${dice.pick(["DELETE", "DO NOTHING"])}
      WHEN MATCHED THEN UPDATE SET v = ${value("s")}
      WHEN NOT MATCHED AND s.v < 9 THEN INSERT (k, v) VALUES (s.k, ${value("s")})`;
  }
  return dice.pick([
    change,
    `${change} RETURNING t.*`,
    `WITH changed AS (${change} RETURNING t.k, t.v) SELECT k, v, (SELECT sum(v) FROM ${table}) FROM changed`,
  ]);
}
