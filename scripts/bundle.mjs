// Bundles the programs with their JavaScript dependencies: loading them file by file would double their start-up time.
import { join } from "node:path";
import { build } from "esbuild";

/** The services are apart, so that a command never reads their code. Returns esbuild's metafile. */
export async function bundlePrograms(root, outdir) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: { main: join("cli", "main.ts"), services: join("cli", "cluster", "service-main.ts") },
    outdir,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    format: "cjs",
    minifyWhitespace: true,
    lineLimit: 200,
    platform: "node",
    target: "node20.19",
    external: ["@duckdb/node-bindings", "@node-rs/crc32", "snappy"],
    metafile: true,
    logLevel: "warning",
  });
  return metafile;
}
