import { test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { caseFiles, checkCases } from "../testing/case-file.ts";
import { openEngine, query } from "../testing/engine.ts";
import { addFile, jobsOf } from "../testing/script-case.ts";

test.each(caseFiles(import.meta.dirname))("$name", async ({ path }) => {
  const root = temporaryFolder();
  const engine = await openEngine(root);
  await checkCases(path, async (item) => {
    if (item.kind === "file") return addFile(root, item);
    if (item.kind === "setup") return void (await query(engine, item.input));
    if (item.options.setup) return void (await engine.run(jobsOf(item)[0]));
    const layout = Object.fromEntries(Object.entries(item.options).map(([key, value]) => [key, Number(value)]));
    const { stages } = await engine.compile(jobsOf(item)[0], { layout });
    const heading = ({ name, vertices, repeatable }) =>
      `stage ${name} x${vertices}${repeatable ? "" : ", may not repeat"}`;
    return stages.flatMap((stage) => [heading(stage), ...stage.operators.map((line) => `  ${line}`)]).join("\n");
  });
});
