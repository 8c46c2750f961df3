import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withItsFiles } from "#cli/commands/script.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine } from "../testing/engine.ts";

const folder = join(import.meta.dirname, "../../examples/user-code");

test("each example of user code writes what it should", async () => {
  const root = temporaryFolder();
  cpSync(join(folder, "data"), join(root, "data"), { recursive: true });
  const engine = await openEngine(root);
  const written = [];
  for (const script of readdirSync(folder).filter((name) => name.endsWith(".usql"))) {
    const name = join(folder, script);
    const source = await withItsFiles({ source: { name, text: readFileSync(name, "utf8") }, dialect: "scope" });
    const [job] = await engine.parse(source, "scope");
    const [path] = (await engine.run(job)).outputs;
    written.push(`${script}:\n${readFileSync(join(root, path), "utf8").replaceAll("\r", "")}`);
  }
  await expect(written.join("\n")).toMatchFileSnapshot(join(import.meta.dirname, "testdata/user-code-examples.txt"));
});
