import { describe, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { caseFiles, checkCases, updating } from "../testing/case-file.ts";
import { layouts, openEngine, runsAllLayouts } from "../testing/engine.ts";
import { addFile, runScript } from "../testing/script-case.ts";

describe.each(caseFiles(import.meta.dirname))("$name", ({ path }) => {
  // In `make test` the random queries and changes cover the other layouts.
  test.each(Object.entries(layouts).slice(0, runsAllLayouts ? undefined : 1))("%s", async (_, layout) => {
    const root = temporaryFolder();
    const engine = await openEngine(root);
    const run = (item) => (item.kind === "file" ? addFile(root, item) : runScript(engine, root, item, layout));
    // One layout writes the answers, and the others must still agree with it.
    await checkCases(path, run, { update: updating && layout === layouts["one vertex"] });
  });
});
