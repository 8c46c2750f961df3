// Rows by key and erasure, where the log is NATS's and the caches are in pods.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { collect } from "#lib/volume/testing/files-contract.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { connected, newVc, until } from "./testing/jobs.ts";

const frontend = connected();

test("[core] a subject who was put by key is erased from a table and a stream, and the old copies go", async () => {
  const { vc, client } = await newVc(frontend);
  await client.query("CREATE TABLE people (email text PRIMARY KEY, n int)");
  await client.rows.put("people", [
    ["ann@x.test", "1"],
    ["bo@x.test", "2"],
  ]);
  await client.query(`DO LANGUAGE usql $$ OUTPUT people TO SSTREAM "/people.ss" CLUSTERED BY n INTO 8; $$`);
  const list = join(temporaryFolder(), "subjects.txt");
  writeFileSync(list, "ann@x.test\n");
  const targets = ["--table", "people", "--stream", "/people.ss"];
  await frontend.orrery("erase", "--vc", vc, "--column", "email", "--subjects", list, "--grace", "0s", ...targets);

  const { rows } = await client.query("TABLE people UNION ALL TABLE '/people.ss'");
  expect(rows.map(String)).toEqual(["bo@x.test,2", "bo@x.test,2"]);
  await until(async () => (await collect(client.audit())).some(({ action }) => action === "erase-purged"), true);
});
