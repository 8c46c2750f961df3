import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine, query, runsAllLayouts } from "../testing/engine.ts";

// A million rounds take too long for `make test`.
test.runIf(runsAllLayouts)("a recursion that always finds a new row is stopped", async () => {
  const engine = await openEngine(temporaryFolder());
  const sql = "WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT n + 1 FROM r) SELECT count(*) FROM r";
  await expect(query(engine, sql)).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
});
