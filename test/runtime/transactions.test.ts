import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine, query } from "../testing/engine.ts";

test("transfers that run at once lose none, and no reader sees half of one", async () => {
  const root = temporaryFolder();
  const reader = await openEngine(root);
  await query(reader, "CREATE TABLE debits AS SELECT 0 AS n; CREATE TABLE credits AS SELECT 0 AS n");
  const both = "SELECT debits.n + credits.n, credits.n FROM debits, credits";
  let conflicts = 0;
  const transfer = async (engine, amount: number) => {
    const script = `BEGIN; UPDATE debits SET n = n - ${amount}; UPDATE credits SET n = n + ${amount}; COMMIT`;
    await query(engine, script).catch((error) => {
      expect(error.code).toBe("COMMIT_CONFLICT");
      conflicts++;
      return transfer(engine, amount);
    });
    expect((await query(reader, both))[0][0]).toBe("0");
  };
  const writers = [1, 10, 100].map(async (amount) => {
    const engine = await openEngine(root);
    for (let round = 0; round < 4; round++) await transfer(engine, amount);
  });
  await Promise.all(writers);
  expect(await query(reader, both)).toEqual([["0", "444"]]);
  expect(conflicts).toBeGreaterThan(0);
});
