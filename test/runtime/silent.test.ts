import { expect, test } from "vitest";
import { omittedIn } from "#lib/plan/report.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { layouts, openEngine } from "../testing/engine.ts";

test.each(Object.entries(layouts))("silent counts what it leaves out: %s", async (_, layout) => {
  const engine = await openEngine(
    temporaryFolder({ "a.csv": "1,2\n3\n\nx,\n4,5,6\ny,z\n".repeat(10), "b.csv": "7,?\n" }),
  );
  const text = `@r = EXTRACT a int?, b int? FROM "/{*}.csv" USING Extractors.Csv(silent: true); OUTPUT @r TO "/out.txt";`;
  const [job] = await engine.parse({ name: "script", text }, "scope");
  const notes = [];
  const { stages } = await engine.run(job, { layout, onNote: (note) => notes.push(note) });
  expect(omittedIn(stages)).toEqual({ rowsSkipped: 20, valuesNulled: 31 });
  expect(stages.at(-1).rowsOut).toBe(31);
  expect(notes.join("\n")).toMatch(/a\.csv: silent skipped \d+ row\(s\) without exactly 2 field\(s\), such as "3"/);
});
