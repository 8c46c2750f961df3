// Bundles the command with its JavaScript dependencies: loading them file by file would double its start-up time.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const outdir = join(root, "dist");
const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ["cli/main.ts"],
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  external: Object.keys(dependencies),
  banner: {
    js: 'import { createRequire as bundleRequire } from "node:module"; const require = bundleRequire(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});

const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
);
const notices = [...bundled].sort().flatMap((folder) =>
  readdirSync(join(root, folder))
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(join(root, folder, name), "utf8")}`),
);
writeFileSync(join(outdir, "THIRD_PARTY_LICENSES.txt"), notices.join("\n\n----\n\n"));
