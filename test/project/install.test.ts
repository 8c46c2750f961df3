import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";

const checkout = join(import.meta.dirname, "../..");
const sources = [
  "bin",
  "cli",
  "docs",
  "examples",
  "lib",
  "scripts",
  "services",
  "package.json",
  "package-lock.json",
  "tsconfig.json",
  ".npmrc",
  ".gitignore",
];

function run(cwd: string, command: string, ...args: string[]) {
  return execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] }).trim();
}

/** Packing builds, and other tests are using the checkout's own build. */
function copyOfProject() {
  const copy = temporaryFolder();
  for (const name of sources) cpSync(join(checkout, name), join(copy, name), { recursive: true });
  return copy;
}

const origins = {
  "npm pack"(copy: string) {
    symlinkSync(join(checkout, "node_modules"), join(copy, "node_modules"));
    return join(copy, run(copy, "npm", "pack", "--silent"));
  },
  "a git URL"(copy: string) {
    run(copy, "git", "init", "--quiet");
    run(copy, "git", "add", ".");
    run(
      copy,
      "git",
      "-c",
      "user.name=test",
      "-c",
      "user.email=test@example.com",
      "commit",
      "--quiet",
      "--message=copy",
    );
    return `git+file://${copy}`;
  },
};

const clientUse = `
  import { OrreryClient, OrreryError } from "orrery";
  export async function sizes(client: OrreryClient): Promise<number[]> {
    // @ts-expect-error
    await client.tokens.create({ role: "owner" });
    // @ts-expect-error
    (await client.jobs.wait("id")).phase;
    return [(await client.files.write("/a", "text")).size, (await client.query("SELECT 1")).rows.length];
  }
  try {
    new OrreryClient({ server: "no URL" });
  } catch (error) {
    console.log(error instanceof OrreryError, (error as OrreryError).code);
  }`;

test.each(Object.entries(origins))(
  "installed from %s, orrery runs the demo and its client has types",
  { timeout: 300_000 },
  (_, origin) => {
    const home = temporaryFolder({ "package.json": "{}" });
    run(home, "npm", "install", "--prefer-offline", "--no-audit", origin(copyOfProject()));
    cpSync(join(home, "node_modules/orrery/examples/log-cooking"), home, { recursive: true });
    expect(existsSync(join(home, "out"))).toBe(false);
    run(home, join(home, "node_modules/.bin/orrery"), "run", "cook.usql");
    expect(readFileSync(join(home, "out/traffic.csv"), "utf8")).toMatch(
      /^"section",.*\r\n"docs","free",31,3,2,53\.1\r\n/,
    );

    writeFileSync(join(home, "use.mts"), clientUse);
    const tool = (name: string) => join(checkout, "node_modules/.bin", name);
    const typeRoots = join(checkout, "node_modules/@types");
    run(home, tool("tsc"), "use.mts", "--strict", "--module", "nodenext", "--types", "node", "--typeRoots", typeRoots);
    expect(run(home, process.execPath, "use.mjs")).toBe("true USAGE");
  },
);
