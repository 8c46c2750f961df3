import { spawnSync } from "node:child_process";
import { utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { abandonedIn, ownedName, silenceLimitMs } from "./owner.ts";
import { temporaryFolder } from "./testing/folders.ts";

test("only what a dead or long silent process owned is abandoned", () => {
  const mine = ownedName("x-");
  const dead = mine.replace(`-${process.pid}-`, `-${spawnSync("true").pid}-`);
  const [remote, silent] = [1, 2].map((pid) => `x-${"0".repeat(12)}-${pid}-${"0".repeat(12)}`);
  const folder = temporaryFolder(Object.fromEntries([mine, dead, remote, silent, "x-notes"].map((name) => [name, ""])));
  const longAgo = new Date(Date.now() - 2 * silenceLimitMs);
  for (const name of [mine, silent, "x-notes"]) utimesSync(join(folder, name), longAgo, longAgo);
  expect(new Set(abandonedIn(folder, "x-").map((path) => basename(path)))).toEqual(new Set([dead, silent]));
});
