// Rows go into a table in one transaction. Its id is recorded before the commit, so that a successor can ask how it ended.
import { pipeline } from "node:stream/promises";
import type pg from "pg";
import copyStreams from "pg-copy-streams";
import type { Bytes } from "../../http/request.ts";
import type { PostgresTarget } from "../../plan/output.ts";
import type { OpenConnection } from "../connection.ts";
import { Refusal, retrying } from "../retry.ts";
import { begin, hangUp, reading } from "./session.ts";
import { quotedName, relationOf } from "./share.ts";

export interface Load {
  readonly transaction: string;
  /** Never fails. Only `isCommitted` tells the outcome. */
  commit(): Promise<void>;
  rollBack(): void;
}

/** `rows` gives CSV, and can be read more than once. Every constraint has been tested when this returns. */
export async function load(
  connection: OpenConnection,
  target: PostgresTarget,
  rows: Bytes,
  signal?: AbortSignal,
): Promise<Load> {
  const [relation, { columns, createdTypes, overwrite }] = [relationOf(target), target];
  const names = columns.map(quotedName);
  const task = { connection, what: `write ${relation}`, signal };
  const fill = async (client: pg.Client): Promise<string> => {
    if (createdTypes)
      await client.query(`CREATE TABLE ${relation} (${names.map((name, at) => `${name} ${createdTypes[at]}`)})`);
    // TRUNCATE would show an empty table to earlier snapshots.
    if (overwrite) await client.query(`LOCK ${relation} IN SHARE ROW EXCLUSIVE MODE; DELETE FROM ${relation}`);
    await pipeline(rows, client.query(copyStreams.from(`COPY ${relation} (${names}) FROM STDIN (FORMAT csv)`)));
    await client.query("SET CONSTRAINTS ALL IMMEDIATE");
    return (await client.query("SELECT txid_current()::text AS id")).rows[0].id;
  };
  const [transaction, client] = await retrying(task, () => begin(task, "ISOLATION LEVEL READ COMMITTED", fill));
  return {
    transaction,
    async commit() {
      await client.query("COMMIT").catch(() => undefined);
      hangUp(client);
    },
    rollBack: () => hangUp(client),
  };
}

/** Ends the transaction if it is still open, since whoever held it is gone or must not go on. */
export function isCommitted(connection: OpenConnection, transaction: string): Promise<boolean> {
  return reading({ connection, what: "learn whether its rows were committed" }, async (client) => {
    const { status } = (await client.query("SELECT txid_status($1) AS status", [transaction])).rows[0];
    if (status === null) throw new Refusal("too old", "the server has forgotten the transaction");
    if (status !== "in progress") return status === "committed";
    const holder = "backend_xid::text = ($1::bigint % 4294967296)::text AND usename = session_user";
    await client.query(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE ${holder}`, [transaction]);
    throw new Error("the transaction is still open");
  });
}
