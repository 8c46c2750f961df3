import { existsSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { BackupSource, RestoreTarget } from "#lib/backup/places.ts";
import { ClusterSource, ClusterTarget } from "#lib/client/backups.ts";
import { Connection } from "#lib/client/connection.ts";
import { namesRemote } from "#lib/connectors/files.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { reasonOf, systemCode } from "#lib/errors/system.ts";
import { counted, size } from "#lib/text/amounts.ts";
import { FolderStore } from "#services/metadata/folder/folder-store.ts";
import { FolderSource } from "#services/metadata/folder-backup/source.ts";
import { FolderTarget } from "#services/metadata/folder-backup/target.ts";
import { loadBackup, verifyBackup } from "../backup/load.ts";
import { localReader, localWriter } from "../backup/local-archive.ts";
import { type Manifest, readManifest } from "../backup/manifest.ts";
import { remoteReader, remoteWriter } from "../backup/remote-archive.ts";
import { saveBackup } from "../backup/save.ts";
import { recoverFolder, volumeAt } from "../embedded/root.ts";
import { confirm, printJson, type ReportFlags } from "../output/report.ts";
import { note, print } from "../output/streams.ts";
import { openFiles, type PlaceFlags, placeOf } from "../place.ts";
import { stopSignal } from "../signals.ts";

async function storeAt(root: string): Promise<FolderStore> {
  const store = new FolderStore(volumeAt(root));
  await recoverFolder(store);
  return store;
}

async function openSource(flags: PlaceFlags, backup?: string): Promise<BackupSource> {
  const place = placeOf(flags);
  if (place.kind === "cluster") return new ClusterSource(new Connection(place));
  const store = await storeAt(place.root);
  if (backup && realpathSync.native(place.root) === backup) throw badUsage("a backup cannot be the root itself");
  return new FolderSource(store, backup);
}

async function openTarget(flags: PlaceFlags, backup: string): Promise<RestoreTarget> {
  const place = placeOf(flags);
  if (place.kind === "cluster") return new ClusterTarget(new Connection(place), backup);
  try {
    if (!existsSync(place.root)) mkdirSync(place.root, { recursive: true });
  } catch (error) {
    throw cannotWrite(resolve(place.root), reasonOf(error));
  }
  return new FolderTarget(await storeAt(place.root));
}

function report(verb: string, { time, entries, catalog, tableFiles }: Manifest, flags: ReportFlags): Promise<void> {
  const blobs = entries.flatMap(({ blob }) => blob ?? []);
  const bytes = [...blobs, ...tableFiles].reduce((sum, blob) => sum + blob.size, 0);
  const [tables, objects, files] = [catalog.tables.length, catalog.objects.length, blobs.length];
  const held = `${counted(tables, "table")}, ${counted(objects, "other object")} and ${counted(files, "file")}`;
  const message = `${verb} ${held}, ${size(bytes)}, as of ${new Date(time).toISOString()}`;
  return confirm(flags, { time, tables, objects, files, bytes }, message);
}

async function dumpSchema(file: string | undefined, flags: ReportFlags): Promise<void> {
  const { dumpCatalog } = await import("#services/compiler/dump/catalog.ts");
  const script = dumpCatalog(await (await openSource(flags)).catalog());
  if (file === undefined || file === "-") return void (await (flags.json ? printJson({ script }) : print(script)));
  await writeFile(file, script).catch((error) => Promise.reject(cannotWrite(resolve(file), reasonOf(error))));
  await confirm(flags, { file: resolve(file) }, `wrote ${resolve(file)}`);
}

async function save(path: string, flags: ReportFlags): Promise<Manifest> {
  const signal = stopSignal();
  const archive = namesRemote(path) ? await remoteWriter(await openFiles(flags), path) : localWriter(resolve(path));
  try {
    return await saveBackup(await openSource(flags, archive.realPath), archive, signal);
  } finally {
    await archive.close();
  }
}

export async function backup(path: string | undefined, flags: ReportFlags & { schemaOnly?: boolean }): Promise<void> {
  if (flags.schemaOnly) return dumpSchema(path, flags);
  if (!path || path === "-") throw badUsage("name a folder for the backup, or add --schema-only");
  const manifest = await save(path, flags).catch((error) =>
    Promise.reject(systemCode(error) ? cannotWrite(resolve(path), reasonOf(error)) : error),
  );
  await report("backed up", manifest, flags);
}

export async function restore(path: string, flags: ReportFlags & { verify?: boolean }): Promise<void> {
  const folder = resolve(path);
  if (statSync(folder, { throwIfNoEntry: false })?.isFile())
    throw badUsage(`${folder} is a file, and a backup is a folder`).hinting("run a dump with `orrery sql -f`");
  const archive = namesRemote(path) ? remoteReader(await openFiles(flags), path) : localReader(folder);
  const manifest = await readManifest(archive);
  if (flags.verify) {
    await verifyBackup(archive, manifest, stopSignal());
    return report("verified", manifest, flags);
  }
  await loadBackup(archive, manifest, await openTarget(flags, manifest.id), stopSignal());
  const isFolder = placeOf(flags).kind === "folder";
  const kept = manifest.entries.filter(({ expires }) => expires !== undefined && (isFolder || expires <= Date.now()));
  if (kept.length > 0) {
    const cause = isFolder ? "a plain folder has no expiry" : "the time has passed";
    note(`${counted(kept.length, "file")} with an expiry will be kept, since ${cause}`);
  }
  await report("restored", manifest, flags);
}
