import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";

const checkout = join(import.meta.dirname, "../..");

test.each([
  ["lib/a/b.ts", "#services/vertex/vertex.ts", false],
  ["lib/a/b.ts", "../../services/vertex/vertex.ts", false],
  ["lib/a/b.ts", "../../cli/main.ts", false],
  ["services/compiler/a.ts", "../vertex/vertex.ts", false],
  ["services/compiler/a/b.ts", "../../job-manager/core/machine.ts", false],
  ["services/compiler/a.ts", "#services/vertex/vertex.ts", false],
  ["services/compiler/a.ts", "#cli/main.ts", false],
  ["services/compiler/a/b.ts", "../plan/plan.ts", true],
  ["services/compiler/a.ts", "#lib/plan/scan.ts", true],
  ["cli/a.ts", "#services/vertex/vertex.ts", true],
])("the linter on %s importing %s: allowed is %s", (path, imported, allowed) => {
  const root = temporaryFolder({
    "biome.json": readFileSync(join(checkout, "biome.json"), "utf8"),
    [path]: `import { a } from "${imported}";\n\nexport const b = a;\n`,
  });
  const { status, stderr } = spawnSync(
    join(checkout, "node_modules/.bin/biome"),
    ["lint", "--vcs-enabled=false", path],
    { cwd: root, encoding: "utf8" },
  );
  expect([status === 0, stderr.includes("noRestrictedImports")]).toEqual([allowed, !allowed]);
});

test("the manual lists every error code, and no other", async () => {
  const folder = join(checkout, "lib/errors/codes");
  const modules = await Promise.all(readdirSync(folder).map((name) => import(join(folder, name))));
  const declared = modules.flatMap((module) => Object.values(module).flatMap((kind) => kind.code ?? []));
  const listed = [...readFileSync(join(checkout, "docs/errors.md"), "utf8").matchAll(/^\| `(\w+)`/gm)].map(
    ([, code]) => code,
  );
  expect(listed.sort()).toEqual(declared.sort());
});
