// What PostgreSQL's catalog says of its tables.
import type { OpenConnection } from "../connection.ts";
import { reading } from "./session.ts";
import { type PostgresTable, relationOf } from "./share.ts";

export interface Description {
  /** A domain counts as its base type. `isBuiltIn` is false for an enum, a composite and what extensions add. */
  readonly columns: readonly { readonly name: string; readonly type: string; readonly isBuiltIn: boolean }[];
  /** Of the largest partition, or 0 where the table cannot be read by ranges of pages. */
  readonly pages: number;
  readonly bytes: number;
  /** Negative if it was never analysed. */
  readonly rows: number;
  readonly isUtf8: boolean;
}

const readable = "relkind IN ('r', 'p', 'v', 'm', 'f')";

const columnsSql = `
  WITH RECURSIVE typed (position, name, type, modifier) AS (
    SELECT attnum, attname, atttypid, atttypmod FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT position, name, typbasetype, typtypmod FROM typed JOIN pg_type ON oid = type AND typtype = 'd')
  SELECT name, format_type(type, modifier) AS type, typnamespace = 'pg_catalog'::regnamespace AS "isBuiltIn"
  FROM typed JOIN pg_type ON oid = type AND typtype <> 'd' ORDER BY position`;

/** Before version 14, each range of pages would be a scan of the whole table. */
const sizeSql = `
  WITH RECURSIVE tree (oid) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = oid)
  SELECT sum(pg_relation_size(oid))::float8 AS bytes, current_setting('server_encoding') = 'UTF8' AS "isUtf8",
    coalesce(sum(reltuples) FILTER (WHERE relkind <> 'p' AND reltuples > 0), -1)::float8 AS rows,
    CASE WHEN bool_and(relkind IN ('r', 'p', 'm')) AND current_setting('server_version_num')::int >= 140000
      AND has_table_privilege($1, 'SELECT')
      THEN max(pg_relation_size(oid)) / current_setting('block_size')::int ELSE 0 END::float8 AS pages
  FROM tree JOIN pg_class USING (oid)`;

export function describeTable(
  connection: OpenConnection,
  table: PostgresTable,
  signal?: AbortSignal,
): Promise<Description | undefined> {
  return reading({ connection, what: `describe ${relationOf(table)}`, signal }, async (client) => {
    const found = `SELECT oid FROM pg_class WHERE oid = to_regclass($1) AND ${readable}`;
    const [{ oid } = {}] = (await client.query(found, [relationOf(table)])).rows;
    if (oid === undefined) return undefined;
    return { ...(await client.query(sizeSql, [oid])).rows[0], columns: (await client.query(columnsSql, [oid])).rows };
  });
}

/** Undefined if there is no such schema. */
export function tablesIn(
  connection: OpenConnection,
  schema: string,
  signal?: AbortSignal,
): Promise<string[] | undefined> {
  const sql = `SELECT ARRAY(SELECT relname::text FROM pg_class WHERE relnamespace = n.oid AND ${readable}) AS names
    FROM pg_namespace n WHERE nspname = $1`;
  return reading(
    { connection, what: "list tables", signal },
    async (client) => (await client.query(sql, [schema])).rows[0]?.names,
  );
}

export function schemasOf(connection: OpenConnection, signal?: AbortSignal): Promise<string[]> {
  const sql =
    "SELECT ARRAY(SELECT nspname::text FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$') AS names";
  return reading(
    { connection, what: "list schemas", signal },
    async (client) => (await client.query(sql)).rows[0].names,
  );
}
