import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "../volume/testing/folders.ts";
import { FileLog } from "./file-log.ts";
import { testLogContract } from "./testing/contract.ts";

testLogContract(() => {
  const folder = join(temporaryFolder(), "log");
  return () => new FileLog(folder);
});

async function threeRecords(word = "record") {
  const folder = temporaryFolder();
  const log = new FileLog(folder);
  for (const position of [1, 2, 3]) await log.append({ position, body: `${word} ${position}` });
  return { log, second: join(folder, "000000000002"), snapshot: join(folder, "snapshot") };
}

test("a snapshot reaches other clients, and frees no position", async () => {
  const { log, snapshot } = await threeRecords();
  expect(await log.loadSnapshot()).toBeUndefined();
  await log.saveSnapshot({ position: 2, body: "state" });
  expect(await new FileLog(join(snapshot, "..")).loadSnapshot()).toEqual({ position: 2, body: "state" });
  expect(await log.append({ position: 1, body: "late" })).toBe(false);
});

function edit(path, from, to) {
  writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
}

test.each([
  ["a changed byte", (path) => edit(path, "record", "rekord"), /checksum/],
  ["an empty record", (path) => writeFileSync(path, ""), /checksum/],
  ["a gap", (path) => rmSync(path), /record 2 is missing/],
  ["another log's record", async (path) => copyFileSync((await threeRecords("other")).second, path), /does not follow/],
  ["a newer format", (path) => edit(path, /^orrery-log 1 .*/, "orrery-log 2 new"), /newer Orrery.*version 2/],
])("refuses %s", async (_, damage, message) => {
  const { log, second } = await threeRecords();
  await damage(second);
  await expect(log.read(0)).rejects.toThrow(message);
});

test("passes over a damaged snapshot, but not one that is ahead of the records", async () => {
  const { log, second, snapshot } = await threeRecords();
  await log.saveSnapshot({ position: 2, body: "state" });
  edit(snapshot, "state", "stale");
  expect(await log.loadSnapshot()).toBeUndefined();
  await log.saveSnapshot({ position: 2, body: "state" });
  rmSync(second);
  await expect(log.loadSnapshot()).rejects.toThrow(/record 2 is missing/);
});
