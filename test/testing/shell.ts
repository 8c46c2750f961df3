import { expect } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { start } from "#lib/volume/testing/processes.ts";

/** Runs commands in a local folder of their own. A string is split at its spaces. */
export function shell(program: string, env, placeFlags = [], files = {}) {
  const [cwd, scratch] = [temporaryFolder(files), temporaryFolder()];
  const launch = (args) => {
    const words = typeof args === "string" ? args.split(" ") : args;
    return start(process.execPath, [program, ...words, ...placeFlags], {
      cwd,
      env: { TMPDIR: scratch, ...env },
    });
  };
  const orrery = (args, input = "") => {
    const { child, ended } = launch(args);
    child.stdin.on("error", () => {}).end(input);
    return ended;
  };
  const ok = async (args, input = "") => {
    const ended = await orrery(args, input);
    expect(ended.status, `${args}: ${ended.stderr}`).toBe(0);
    return ended;
  };
  const json = async (args, input = "") => JSON.parse((await ok(`${args} --json`, input)).stdout);
  return { cwd, scratch, launch, orrery, ok, json };
}

export const failure = (status, text) => ({ status, stderr: expect.stringContaining(text) });
