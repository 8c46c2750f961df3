import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { temporaryFolder } from "../volume/testing/folders.ts";
import { KernelPool } from "./pool.ts";

function setUp() {
  const scratch = temporaryFolder();
  const data = temporaryFolder({ "granted.txt": "yes", "other.txt": "no" });
  const pool = new KernelPool({ memoryBytes: 2 ** 28, threads: 2, spillBytes: 2 ** 30 }, scratch);
  onTestFinished(() => pool.close());
  const query = (sql, signal) => pool.use([join(data, "granted.txt")], signal, (kernel) => kernel.query(sql));
  return { scratch, data, pool, query };
}

test("a kernel reaches its grants and no other file", async () => {
  const { scratch, data, query } = setUp();
  expect((await query(`SELECT content FROM read_text('${data}/granted.txt')`)).rows).toEqual([["yes"]]);
  symlinkSync(join(data, "other.txt"), join(scratch, "link"));
  for (const sql of [
    `FROM read_text('${data}/other.txt')`,
    `FROM read_text('${scratch}/link')`,
    `FROM glob('${data}/*')`,
    `COPY (SELECT 1) TO '${data}/new'`,
    `ATTACH '${data}/new'`,
  ]) {
    await expect(query(sql), sql).rejects.toThrow(/disabled by configuration/);
  }
  expect(existsSync(join(data, "new"))).toBe(false);
});

test("a kernel loads no extension and keeps its settings", async () => {
  const { scratch, query } = setUp();
  await expect(query(`LOAD '${scratch}/none.duckdb_extension'`)).rejects.toThrow(/disabled/);
  for (const sql of ["SET enable_external_access = true", "SET memory_limit = '1TB'", "RESET lock_configuration"]) {
    await expect(query(sql), sql).rejects.toThrow(/locked/);
  }
  const settings = ["autoinstall_known_extensions", "autoload_known_extensions", "TimeZone"];
  const { rows } = await query(`SELECT ${settings.map((name) => `current_setting('${name}')`)}`);
  expect(rows).toEqual([[false, false, "UTC"]]);
});

test("the next borrower sees no temporary table", async () => {
  const { pool, query } = setUp();
  pool.warm();
  await query("CREATE TEMPORARY TABLE t AS SELECT 1");
  await expect(query("FROM t")).rejects.toThrow(/does not exist/);
});

test("a signal stops a running query, and the kernel goes on serving", async () => {
  const { query } = setUp();
  const endless = query("SELECT sum(hash(i)) FROM range(1000000000000) t(i)", AbortSignal.timeout(100));
  await expect(endless).rejects.toMatchObject({ code: "CANCELLED" });
  expect((await query("SELECT 1")).rows).toEqual([[1]]);
});
