import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { newTenant, sharedCluster } from "#test/testing/tenant.ts";

const cluster = sharedCluster();
const driver = join(import.meta.dirname, "../../node_modules/.cache/servers/postgresql.jar");

test("PostgreSQL's JDBC driver writes, reads, describes and cancels", async () => {
  const { vc, token } = await newTenant(cluster, "writer");
  const args = [
    join(import.meta.dirname, "Client.java"),
    `jdbc:postgresql://${new URL(cluster.postgres).host}/master`,
    vc,
    token,
  ];
  const { stdout } = await promisify(execFile)("java", ["-Duser.timezone=America/Lima", "-cp", driver, ...args]);
  expect(stdout.trimEnd().split("\n")).toEqual([
    "inserted [1, 1, 1]",
    "selected [[2, o'2, -10000.05, 2027-01-03T11:00:00.500Z, [0, -1], [2, null]]] as numeric",
    "fetched 5000050000",
    "database master",
    "schema shop",
    "table shop|orders|TABLE|placed",
    "table shop|refunds|TABLE|null",
    "table public|ids|VIEW|null",
    "column id|int8|19|NO",
    "column note|varchar|9|YES",
    "column price|numeric|8|YES",
    "column at|timestamptz|35|YES",
    "column seal|bytea|2147483647|YES",
    "column parts|_int4|10|YES",
    "key id|orders_pkey",
    "index orders_pkey|id",
    "index by_price|price",
    "foreign key refunds|of_order|id",
    "types true",
    "cancelled 57014, still valid true",
  ]);
});
