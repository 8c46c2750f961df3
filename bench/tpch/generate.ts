// Data with the tables, value ranges and correlations that the TPC-H specification describes. It is not dbgen's data:
// every value is a hash of the seed, the column and the row, so it is the same on any number of threads.
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { quoteText } from "#lib/kernel/sql.ts";
import * as words from "./vocabulary.ts";

export interface DataSet {
  readonly scale: number;
  readonly seed: number;
}

const list = (items: readonly string[]): string => `[${items.map(quoteText).join(", ")}]`;

/** Macros for the tables below. `salt` tells one column's draws from another's. */
function macros(seed: number): string {
  const word = (index: number): string => `pick(${list(words.filler)}, salt || '${index}', n)`;
  return `
    CREATE MACRO draw(salt, n, low, high) AS CAST(hash(hash(${seed}, salt) // 2 + hash(n) // 2) % CAST(high - low + 1 AS UBIGINT) AS BIGINT) + low;
    CREATE MACRO pick(items, salt, n) AS items[draw(salt, n, 1, len(items))];
    CREATE MACRO cents(amount) AS CAST(amount * 0.01 AS DECIMAL(15,2));
    CREATE MACRO numbered(label, n) AS label || '#' || lpad(CAST(n AS VARCHAR), 9, '0');
    CREATE MACRO address(n) AS left(to_base64(unhex(md5(CAST(n AS VARCHAR)))) || md5(CAST(-n AS VARCHAR)), draw('address', n, 10, 40));
    CREATE MACRO phone(nation, n) AS
      concat_ws('-', nation + 10, draw('area', n, 100, 999), draw('exchange', n, 100, 999), draw('line', n, 1000, 9999));
    CREATE MACRO remark(salt, n) AS concat_ws(' ', ${[0, 1, 2, 3].map(word).join(", ")});
    CREATE MACRO retail_cents(part) AS 90000 + part // 10 % 20001 + 100 * (part % 1000);`;
}

function tableQueries(scale: number): Record<string, string> {
  const count = (perUnit: number): number => Math.max(4, Math.round(perUnit * scale));
  const [suppliers, parts, customers, orders] = [count(10_000), count(200_000), count(150_000), count(1_500_000)];
  const upTo = (last: number): string => `range(1, ${last + 1}) AS rows(n)`;
  const supplierOf = (part: string, slot: string): string =>
    `(${part} + ${part} // ${suppliers} + ${slot} * ${Math.floor(suppliers / 4)}) % ${suppliers} + 1`;
  const orderKey = "n // 8 * 32 + n % 8";
  const orderDate = "DATE '1992-01-01' + CAST(draw('ordered', n, 0, 2405) AS INTEGER)";
  const daysAfter = (day: string, salt: string, low: number, high: number): string =>
    `${day} + CAST(draw('${salt}', id, ${low}, ${high}) AS INTEGER)`;
  const lines = `
    SELECT *, quantity * retail_cents(part) AS price, ${daysAfter("shipped", "received", 1, 30)} AS received FROM (
      SELECT *, draw('part', id, 1, ${parts}) AS part, draw('quantity', id, 1, 50) AS quantity, draw('discount', id, 0, 10) AS discount,
        draw('tax', id, 0, 8) AS tax, ${daysAfter(orderDate, "shipped", 1, 121)} AS shipped
      FROM (SELECT n, line, n * 8 + line AS id FROM (SELECT n, unnest(range(1, draw('lines', n, 2, 8))) AS line FROM ${upTo(orders)})))`;
  const today = "DATE '1995-06-17'";

  return {
    region: `SELECT CAST(n - 1 AS INTEGER) AS r_regionkey, ${list(words.regions)}[n] AS r_name, remark('r', n) AS r_comment FROM ${upTo(5)}`,
    nation: `
      SELECT CAST(n - 1 AS INTEGER) AS n_nationkey, ${list(Object.keys(words.regionOfNation))}[n] AS n_name,
        [${Object.values(words.regionOfNation).join(", ")}][n] AS n_regionkey, remark('n', n) AS n_comment
      FROM ${upTo(25)}`,
    supplier: `
      SELECT n AS s_suppkey, numbered('Supplier', n) AS s_name, address(n) AS s_address,
        CAST(draw('s_nation', n, 0, 24) AS INTEGER) AS s_nationkey, phone(s_nationkey, n) AS s_phone,
        cents(draw('s_balance', n, -99999, 999999)) AS s_acctbal,
        remark('s', n) || CASE draw('verdict', n, 0, 199) WHEN 0 THEN ' Customer final Complaints ' WHEN 1 THEN ' Customer bold Recommends ' ELSE ' ' END
          || remark('s2', n) AS s_comment
      FROM ${upTo(suppliers)}`,
    customer: `
      SELECT n AS c_custkey, numbered('Customer', n) AS c_name, address(n + ${suppliers}) AS c_address,
        CAST(draw('c_nation', n, 0, 24) AS INTEGER) AS c_nationkey, phone(c_nationkey, n) AS c_phone,
        cents(draw('c_balance', n, -99999, 999999)) AS c_acctbal, pick(${list(words.segments)}, 'segment', n) AS c_mktsegment,
        remark('c', n) || ' ' || remark('c2', n) AS c_comment
      FROM ${upTo(customers)}`,
    part: `
      SELECT n AS p_partkey, concat_ws(' ', ${[0, 1, 2, 3, 4].map((index) => `pick(${list(words.colours)}, 'colour${index}', n)`).join(", ")}) AS p_name,
        'Manufacturer#' || draw('maker', n, 1, 5) AS p_mfgr, 'Brand#' || draw('maker', n, 1, 5) || draw('brand', n, 1, 5) AS p_brand,
        concat_ws(' ', ${words.typeParts.map((part, index) => `pick(${list(part)}, 'type${index}', n)`).join(", ")}) AS p_type,
        CAST(draw('size', n, 1, 50) AS INTEGER) AS p_size,
        concat_ws(' ', ${words.containerParts.map((part, index) => `pick(${list(part)}, 'container${index}', n)`).join(", ")}) AS p_container,
        cents(retail_cents(n)) AS p_retailprice, left(remark('p', n), 22) AS p_comment
      FROM ${upTo(parts)}`,
    partsupp: `
      SELECT (n + 3) // 4 AS ps_partkey, ${supplierOf("ps_partkey", "(n % 4)")} AS ps_suppkey, draw('available', n, 1, 9999) AS ps_availqty,
        cents(draw('cost', n, 100, 100000)) AS ps_supplycost, concat_ws(' ', remark('ps', n), remark('ps2', n), remark('ps3', n)) AS ps_comment
      FROM ${upTo(4 * parts)}`,
    // Every third customer never orders.
    orders: `
      SELECT ${orderKey} AS o_orderkey, draw('customer', n, 0, ${Math.floor((2 * customers) / 3) - 1}) * 3 // 2 + 1 AS o_custkey,
        CASE WHEN max(shipped) <= ${today} THEN 'F' WHEN min(shipped) > ${today} THEN 'O' ELSE 'P' END AS o_orderstatus,
        cents(sum(price * (100 - discount) * (100 + tax)) // 10000) AS o_totalprice, ${orderDate} AS o_orderdate,
        pick(${list(words.priorities)}, 'priority', n) AS o_orderpriority, numbered('Clerk', draw('clerk', n, 1, ${count(1000)})) AS o_clerk,
        0 AS o_shippriority, remark('o', n) || ' ' || left(remark('o2', n), draw('o_length', n, 0, 30)) AS o_comment
      FROM (${lines}) GROUP BY n ORDER BY n`,
    lineitem: `
      SELECT ${orderKey} AS l_orderkey, part AS l_partkey, ${supplierOf("part", "draw('slot', id, 0, 3)")} AS l_suppkey, line AS l_linenumber,
        cents(100 * quantity) AS l_quantity, cents(price) AS l_extendedprice, cents(discount) AS l_discount, cents(tax) AS l_tax,
        CASE WHEN received <= ${today} THEN pick(['R', 'A'], 'returned', id) ELSE 'N' END AS l_returnflag,
        CASE WHEN shipped > ${today} THEN 'O' ELSE 'F' END AS l_linestatus, shipped AS l_shipdate,
        ${daysAfter(orderDate, "promised", 30, 90)} AS l_commitdate, received AS l_receiptdate,
        pick(${list(words.instructions)}, 'instruction', id) AS l_shipinstruct, pick(${list(words.modes)}, 'mode', id) AS l_shipmode,
        remark('l', id) AS l_comment
      FROM (${lines})`,
  };
}

/** Writes a Parquet file per table into a new folder, which appears only when it is whole. */
export async function generateTpch(folder: string, { scale, seed }: DataSet): Promise<void> {
  const draft = `${folder}.draft`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  const instance = await DuckDBInstance.create(":memory:", { temp_directory: join(draft, ".spill") });
  try {
    const connection = await instance.connect();
    await connection.run(macros(seed));
    for (const [table, query] of Object.entries(tableQueries(scale))) {
      await connection.run(`COPY (${query}) TO ${quoteText(join(draft, `${table}.parquet`))}`);
    }
    connection.closeSync();
  } finally {
    instance.closeSync();
  }
  renameSync(draft, folder);
}
