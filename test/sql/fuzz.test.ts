import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { OrreryError } from "#lib/errors/error.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import { caseFiles, parseCases } from "../testing/case-file.ts";
import { openEngine, query } from "../testing/engine.ts";
import { addFile } from "../testing/script-case.ts";

const cases = caseFiles(import.meta.dirname).flatMap(({ path }) => parseCases(readFileSync(path, "utf8")));
const piecesOf = (text: string) => text.match(/\s+|[\w@]+|"[^"]*"|'[^']*'|./gs) ?? [];

/** One of the suite's scripts with a few pieces dropped, or swapped for pieces of others. */
function damagedScripts(dialect: string) {
  const scripts = cases.filter(({ kind }) => kind === dialect).map(({ input }) => piecesOf(input));
  const piece = fc.oneof(
    { arbitrary: fc.constantFrom("", ...new Set(scripts.flat())), weight: 9 },
    fc.string({ unit: "binary", maxLength: 2 }),
  );
  return fc
    .tuple(fc.constantFrom(...scripts), fc.array(fc.tuple(fc.nat(), piece), { minLength: 1, maxLength: 2 }))
    .map(([script, edits]) => {
      const pieces = [...script];
      for (const [at, replacement] of edits)
        pieces[at % pieces.length] = pieces[at % pieces.length].trim() ? replacement : ` ${replacement} `;
      return pieces.join("");
    });
}

test.each(["sql", "scope"])("a damaged %s script compiles or gets a user error with a place", async (dialect) => {
  const root = temporaryFolder();
  for (const item of cases) if (item.kind === "file") addFile(root, item);
  const engine = await openEngine(root);
  for (const table of ["people", "teams"])
    await query(engine, `CREATE EXTERNAL TABLE ${table} USING csv LOCATION '${table}.csv'`);
  const property = fc.asyncProperty(damagedScripts(dialect), async (text) => {
    for (const job of parseJobs({ name: "fuzz", text }, dialect)) {
      await engine.compile(job, { layout: { partitions: 2 } }).catch((error) => {
        if (!(error instanceof OrreryError) || error.fault !== "user") throw error;
        expect(error.place?.line, error.message).toBeGreaterThan(0);
      });
    }
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.RUNS ?? 2500), endOnFailure: true });
});
