// An engine and a real PostgreSQL, for all the tests of one file.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import { startPostgres } from "../testing/postgres.ts";

export async function engineAndReferee() {
  const [root, server] = [mkdtempSync(join(tmpdir(), "orrery-test-")), await startPostgres()];
  const [postgres, engine] = [await server.connect(), await EmbeddedEngine.open({ root })];
  afterAll(async () => {
    engine.close();
    await server.stop();
    rmSync(root, { recursive: true });
  });
  return { engine, postgres };
}
