// The client that users import: one module, and its declarations.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { build } from "esbuild";

const entry = "lib/client/index.ts";

/** Writes `client.js` and `types/` into `outdir`. Returns esbuild's metafile, which names what was bundled. */
export async function buildClient(root, outdir) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    outfile: join(outdir, "client.js"),
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    metafile: true,
    logLevel: "warning",
  });
  const compiler = join(root, "node_modules", "typescript", "bin", "tsc");
  const flags = `--ignoreConfig --declaration --emitDeclarationOnly --strict --skipLibCheck --allowImportingTsExtensions
    --module nodenext --target es2023 --types node --rootDir .`.split(/\s+/);
  execFileSync(process.execPath, [compiler, entry, ...flags, "--outDir", join(outdir, "types")], {
    cwd: root,
    stdio: ["ignore", 2, 2],
  });
  return metafile;
}
