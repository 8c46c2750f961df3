// Whether compiling grows linearly: a generated script against four runs of one that is a quarter as long.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import { present } from "#lib/errors/assert.ts";
import { printHeading, printTiming, race } from "./race.ts";

const lines = 10_000;
const output = (name: string, n: number): string => `OUTPUT ${name} TO "/out/${n}.csv" USING Outputters.Csv();`;

const shapes: Readonly<Record<string, (n: number) => string>> = {
  "a chain of rowsets": (n) => `@r = SELECT k + ${n % 7} AS k, s.Trim() AS s FROM @r WHERE k != ${n};`,
  "groups and outputs": (n) =>
    n % 2 === 0 ? `@g = SELECT s, SUM(k) AS total FROM @r WHERE k > ${n} GROUP BY s;` : output("@g", n),
  "variables, joins and user code": (n) =>
    present(
      [
        `DECLARE @v${n} = "name" + ${n};`,
        `@r = SELECT a.k, a.s FROM @r AS a SEMIJOIN @first AS b ON a.k == b.k WHERE a.s != @v${n - 1};`,
        "@r = PROCESS @r PRODUCE k, s USING new Same();",
        "@r = SELECT k, w AS s FROM @r CROSS APPLY EXPLODE(s.Split(' ')) AS t(w);",
      ][n % 4],
    ),
};

export async function raceCompiling(rounds: number): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "orrery-bench-"));
  writeFileSync(join(root, "in.csv"), "1,a\n");
  const engine = await EmbeddedEngine.open({ root });
  const compile = async (count: number, line: (n: number) => string): Promise<void> => {
    const text = [
      "#TS export const Same = (rows) => rows; #ENDTS",
      '@first = EXTRACT k int, s string FROM "/in.csv" USING Extractors.Csv(); @r = SELECT * FROM @first;',
      ...Array.from({ length: count }, (_, n) => line(n)),
      output("@r", count),
    ].join("\n");
    await engine.compile(present((await engine.parse({ name: "long.usql", text }, "scope"))[0]));
  };
  try {
    printHeading("Compiling 10,000 lines, against 4 x 2,500", "4 x");
    for (const [name, line] of Object.entries(shapes)) {
      const quarters = async (): Promise<void> => {
        for (let part = 0; part < 4; part++) await compile(lines / 4, line);
      };
      printTiming(await race(name, rounds, () => compile(lines, line), quarters));
    }
  } finally {
    engine.close();
    rmSync(root, { recursive: true });
  }
}
