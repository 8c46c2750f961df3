import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { afterAll, onTestFinished } from "vitest";

/** Bundles a program so that each of its many processes starts quickly. It lies where it can find the kernel. */
export function bundle(entry) {
  const cache = join(import.meta.dirname, "../../../node_modules/.cache");
  mkdirSync(cache, { recursive: true });
  const outfile = join(mkdtempSync(join(cache, "orrery-")), "program.mjs");
  afterAll(() => rmSync(join(outfile, ".."), { recursive: true, force: true }));
  buildSync({
    entryPoints: [entry],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    external: ["@duckdb/node-bindings", "@node-rs/crc32", "snappy", "esbuild"],
    banner: {
      js: 'import { createRequire as bundleRequire } from "node:module"; const require = bundleRequire(import.meta.url);',
    },
  });
  return outfile;
}

/** Starts a process that is killed if it outlives its test. `ended` gives its status and what it printed. */
export function start(command, args, options = {}) {
  const child = spawn(command, args, options);
  onTestFinished(() => void child.kill("SIGKILL"));
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      printed[name] += text;
    });
  }
  const ended = new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (status, signal) => resolve({ status, signal, ...printed }));
  });
  return { child, ended, printed };
}
