// Builds dist/: the bundles, the licences of what they hold, and the command's bytecode.
// With --image it builds the programs of pods too, and not the client library.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildClient } from "./build-client.mjs";
import { bundlePrograms, imagePrograms } from "./bundle.mjs";

const root = join(import.meta.dirname, "..");
const outdir = join(root, "dist");

rmSync(outdir, { recursive: true, force: true });
const metafiles = process.argv.includes("--image")
  ? [await bundlePrograms(root, outdir, imagePrograms)]
  : [await bundlePrograms(root, outdir), await buildClient(root, outdir)];

const bundled = new Set(
  metafiles
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
);
const notices = [...bundled].sort().flatMap((folder) =>
  readdirSync(join(root, folder))
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(join(root, folder, name), "utf8")}`),
);
writeFileSync(join(outdir, "THIRD_PARTY_LICENSES.txt"), notices.join("\n\n----\n\n"));

// Typical commands, so that the saved bytecode covers what users run.
const scratch = mkdtempSync(join(tmpdir(), "orrery-build-"));
const statements = `CREATE TABLE t AS SELECT * FROM 'out/traffic.csv';
  SELECT a.plan, avg(b.requests * 0.5) FROM t a, t b WHERE a.plan = b.plan AND b.section LIKE 'd%' AND EXISTS (SELECT 1 FROM t WHERE failures = b.failures)
  AND a.requests >= (SELECT min(requests) FROM t WHERE plan = a.plan) AND current_date > DATE '2020-01-01' GROUP BY 1 ORDER BY 2 LIMIT 5`;
try {
  cpSync(join(root, "examples", "log-cooking"), scratch, {
    recursive: true,
    filter: (path) => !path.endsWith(".orrery"),
  });
  for (const command of [
    ["run", "cook.usql"],
    ["sql", "-c", statements],
  ]) {
    execFileSync(process.execPath, [join(root, "scripts", "save-bytecode.cjs"), ...command], {
      cwd: scratch,
      // Otherwise they would run on the builder's cluster.
      env: { ...process.env, ORRERY_SERVER: undefined },
      stdio: "pipe",
    });
  }
} finally {
  rmSync(scratch, { recursive: true });
}
