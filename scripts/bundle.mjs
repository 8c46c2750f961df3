// Bundles the programs with their JavaScript dependencies: loading them file by file would double their start-up time.
import { join } from "node:path";
import { build } from "esbuild";

/** The services are apart, so that a command never reads their code. */
const programs = {
  main: join("cli", "main.ts"),
  editing: join("cli", "editing-main.ts"),
  services: join("cli", "cluster", "service-main.ts"),
  "user-host": join("services", "vertex", "user-code", "host-main.ts"),
  "user-watchdog": join("services", "vertex", "user-code", "watchdog-main.ts"),
  "format-thread": join("lib", "formats", "blocks", "thread-main.ts"),
};

/** The Kubernetes client is apart, so that a job's pods start without it. */
export const imagePrograms = {
  ...programs,
  pod: join("cli", "pod", "main.ts"),
  "pod-kubernetes": join("cli", "pod", "kubernetes-main.ts"),
};

function bundleConsole(root, outdir) {
  return build({
    absWorkingDir: root,
    entryPoints: [join("services", "frontend", "console", "main.tsx")],
    outdir: join(outdir, "console"),
    entryNames: "[name]-[hash]",
    publicPath: "/console/assets",
    loader: { ".svg": "file" },
    bundle: true,
    format: "esm",
    minify: true,
    metafile: true,
    logLevel: "warning",
  });
}

/** With the console, which the frontend serves. Returns esbuild's list of the inputs. */
export async function bundlePrograms(root, outdir, entryPoints = programs) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints,
    outdir,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    format: "cjs",
    minifyWhitespace: true,
    lineLimit: 200,
    platform: "node",
    target: "node20.19",
    external: ["@duckdb/node-bindings", "@node-rs/crc32", "snappy", "esbuild"],
    // A program that is run from its compiled cache can only `require`.
    supported: { "dynamic-import": false },
    define: { "import.meta.dirname": "__dirname" },
    metafile: true,
    logLevel: "warning",
  });
  return { inputs: { ...metafile.inputs, ...(await bundleConsole(root, outdir)).metafile.inputs } };
}
