import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { layouts, openEngine } from "../testing/engine.ts";

const example = join(import.meta.dirname, "../../examples/log-cooking");

function rowsIn(folder: string, delimiter: string) {
  return readdirSync(join(example, folder)).flatMap((name) =>
    readFileSync(join(example, folder, name), "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => [...line.split(delimiter), name]),
  );
}

/** The demo's answer, worked out without Orrery, less the mean. */
function expectedLines() {
  const accounts = new Map(rowsIn("accounts", ",").map(([account, plan, , region]) => [account, { plan, region }]));
  const logged = [...rowsIn("logs/2026-12-01", "\t"), ...rowsIn("logs/2026-12-02", "\t")];
  const groups = new Map();
  for (const [, , account, url, status] of new Map(logged.map((row) => [row[0], row])).values()) {
    if (url === "/healthz") continue;
    const { plan = "visitor", region } = accounts.get(account) ?? {};
    const key = `"${url.split(/[/?]/)[1].toLowerCase()}","${plan}"`;
    groups.set(key, [...(groups.get(key) ?? []), { region, failed: status >= 500 }]);
  }
  return [...groups]
    .sort(([a, left], [b, right]) => right.length - left.length || (a < b ? -1 : 1))
    .map(([key, rows]) =>
      [
        key,
        rows.length,
        new Set(rows.flatMap((row) => row.region ?? [])).size,
        rows.filter((row) => row.failed).length,
      ].join(),
    );
}

test.each(Object.entries(layouts))("the demo gives the right answer: %s", async (_, layout) => {
  const root = temporaryFolder();
  for (const folder of ["logs", "accounts"]) cpSync(join(example, folder), join(root, folder), { recursive: true });
  const engine = await openEngine(root);
  const [job] = await engine.parse(
    { name: "cook.usql", text: readFileSync(join(example, "cook.usql"), "utf8") },
    "scope",
  );
  await engine.run(job, { layout });
  const lines = readFileSync(join(root, "out/traffic.csv"), "utf8").trimEnd().split("\r\n");
  expect(lines.slice(1).map((line) => line.replace(/,[^,]*$/, ""))).toEqual(expectedLines());
});
