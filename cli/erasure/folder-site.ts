// A plain folder has no process that could delete anything later, so the command waits and does it itself.
import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { lossesBetween } from "#lib/catalog/erasure.ts";
import { type PurgeRequest, subjectsFolder } from "#lib/cluster/erasure.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { deleteRecords, findRecords } from "#lib/history/folder-erasing.ts";
import { jobPlanVersion } from "#lib/plan/job-plan.ts";
import { FolderStore } from "#services/metadata/folder/folder-store.ts";
import { FolderFiles } from "#services/metadata/folder-files/folder-files.ts";
import { trashFolder } from "#services/metadata/folder-files/trash.ts";
import { sweepShelf } from "../embedded/decoding.ts";
import { recoverFolder, volumeAt } from "../embedded/root.ts";
import type { Site } from "./site.ts";

const longestTimerMs = 2 ** 31 - 1;

async function commitErasure(
  store: FolderStore,
  tables: PurgeRequest["tables"],
): Promise<ReturnType<typeof lossesBetween>> {
  const before = (await store.latest()).state;
  const catalogChanges = [{ kind: "erase", tables } as const];
  const job = store.begin(randomUUID(), { version: jobPlanVersion, stages: [], outputs: [], catalogChanges });
  await job.commit([], undefined).finally(() => job.close());
  return lossesBetween(before, (await store.latest()).state);
}

/** Of all tables, since a retired file no longer says whose it was. */
async function deleteRetired(store: FolderStore, graceMs: number, signal: AbortSignal | undefined): Promise<void> {
  const view = await store.latest();
  for (let left = graceMs; left > 0; left -= longestTimerMs)
    await sleep(Math.min(left, longestTimerMs), undefined, { signal }).catch(() => Promise.reject(cancelled()));
  new FolderStore(store.volume, -Infinity).collect(view);
  const left = view.state.retired.map(({ path }) => join(store.volume.root, path)).find(existsSync);
  if (left) throw cannotWrite(left, "this old copy could not be deleted");
  await sweepShelf(store);
}

export async function folderSite(root: string): Promise<Site> {
  const volume = volumeAt(root);
  const [store, files] = [new FolderStore(volume), new FolderFiles(volume)];
  const local = (path: string): string => join(volume.root, path);
  await recoverFolder(store);
  return {
    kind: "folder",
    files,
    usualGraceMs: 0,
    sweepMs: 0,
    listLifetimeMs: undefined,
    async catalog() {
      const { tables, objects, trash } = (await store.latest()).state;
      return { tables: [...tables.values()], objects: [...objects.values()], trash };
    },
    checkReplaceable(path) {
      if (lstatSync(local(path)).isSymbolicLink())
        throw cannotWrite(local(path), "it is a link, whose target would keep the rows").hinting("name the target");
    },
    async hiddenTrash() {
      const all = existsSync(local(trashFolder)) ? readdirSync(local(trashFolder)) : [];
      return Math.max(0, all.length - (await files.listTrash()).length);
    },
    findRecords: async (test) => findRecords(volume.root, test),
    async purge({ id, step, tables, paths, jobs, graceMs }, signal) {
      const losses = { trash: 0, transactions: 0 };
      if (step === "begin" || step === "end") {
        Object.assign(losses, await commitErasure(store, tables));
        const trashed = new Set((await files.listTrash()).map(({ path }) => path));
        for (const path of paths) if (trashed.has(path)) losses.trash += (await files.purge(path)).length;
      }
      deleteRecords(volume.root, jobs);
      const lists = local(subjectsFolder);
      if (step !== "begin") rmSync(step === "end" ? lists : join(lists, id), { recursive: true, force: true });
      if (step !== "begin" && existsSync(lists) && readdirSync(lists).length === 0) rmdirSync(lists);
      if (step === "end") await deleteRetired(store, graceMs, signal);
      return { ...losses, deadline: Date.now(), isCollectionHeld: false };
    },
  };
}
