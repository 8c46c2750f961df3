import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { claimDisk } from "./claim.ts";

test("a disk is refused by any other node, and a marker that has rotted is written again", async () => {
  const [dir, own] = [temporaryFolder(), { store: "abc", name: "node-1" }];
  await claimDisk(dir, own);
  for (const other of [
    { ...own, store: "xyz" },
    { ...own, name: "node-2" },
  ]) {
    await expect(claimDisk(dir, other)).rejects.toThrow("it is the disk of node-1 in the store abc");
  }
  const marker = readFileSync(join(dir, "node.json"), "utf8");
  for (const rotten of [marker.replace("abc", "abd"), marker.replace("{", ";"), "null"]) {
    writeFileSync(join(dir, "node.json"), rotten);
    await claimDisk(dir, own);
    expect(readFileSync(join(dir, "node.json"), "utf8")).toBe(marker);
  }
});
