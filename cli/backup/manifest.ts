// A backup's manifest. It is written last, and is read as a stranger's file.

import { createHash } from "node:crypto";
import { posix } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import * as z from "zod/mini";
import { lastingCatalog, restoringChanges, savedCatalogSchema, tableFilesOf } from "#lib/backup/catalog.ts";
import { applyTransaction, emptyCatalog } from "#lib/catalog/state.ts";
import { badBackup } from "#lib/errors/codes/backup.ts";
import { cannotRead, storeTooNew } from "#lib/errors/codes/store.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { reasonOf, systemCode } from "#lib/errors/system.ts";
import { normalizePath } from "#lib/volume/path.ts";
import type { ArchiveReader } from "./archive.ts";

export const manifestName = "manifest.json";
export const dataFolder = "data";

const format = "orrery-backup";
const formatVersion = 1;

const count = z.int().check(z.gte(0));
const time = z.number().check(z.gte(-8e15), z.lte(8e15));

/** A file's bytes. They go by a number, so that a manifest can name nothing outside its folder. */
const blobSchema = z.object({ number: count, size: count, sha256: z.string() });
export type Blob = z.infer<typeof blobSchema>;

const contentSchema = z.object({
  time,
  /** Each folder comes before what is in it, and has no blob. */
  entries: z.array(
    z.object({
      path: z.string(),
      modified: time,
      expires: z.optional(time),
      mode: z.optional(count.check(z.lte(0o777))),
      blob: z.optional(blobSchema),
    }),
  ),
  catalog: savedCatalogSchema,
  /** In the order of `tableFilesOf`. */
  tableFiles: z.array(blobSchema),
});
export type Manifest = z.infer<typeof contentSchema>;

export function blobPath(number: number): string {
  return `${dataFolder}/${Math.floor(number / 1000)}/${number}`;
}

function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

export function manifestText(manifest: Manifest): string {
  const content = JSON.stringify(manifest);
  return `{"format":"${format}","version":${formatVersion},"sha256":"${digestOf(content)}","content":${content}}\n`;
}

/** Why it cannot be restored. May also throw that. */
function flawOf({ entries, catalog, tableFiles, time }: Manifest): string | undefined {
  const isFolder = new Map([["/", true]]);
  for (const { path, blob } of entries) {
    if (normalizePath(path) !== path || isFolder.has(path) || !isFolder.get(posix.dirname(path)))
      return `the path ${JSON.stringify(path)} is out of place`;
    isFolder.set(path, !blob);
  }
  const held = tableFilesOf(catalog);
  if (held.length !== tableFiles.length || held.some(({ size }, at) => size !== tableFiles[at]?.size))
    return "the tables' files are not those that it lists";
  if (lastingCatalog(catalog.tables, []).tables.length < catalog.tables.length)
    return "a table is temporary or granted";
  const changes = restoringChanges(
    catalog,
    (number) => ({ path: String(number), version: "" }),
    () => undefined,
  );
  applyTransaction(emptyCatalog, { ...changes, job: "", time, collected: [] });
  return undefined;
}

/** `id` tells it from every other backup. */
export async function readManifest(archive: ArchiveReader): Promise<Manifest & { readonly id: string }> {
  const folder = archive.name;
  const bytes = await archive
    .read(manifestName)
    .catch((error) =>
      Promise.reject(systemCode(error) ? cannotRead(`${folder}/${manifestName}`, reasonOf(error)) : error),
    );
  if (!bytes) throw badBackup(folder, `it has no ${manifestName}`).hinting("a backup that was interrupted has none");
  const text = (await buffer(Readable.from(bytes))).toString();
  const damaged = (reason: string): OrreryError => badBackup(folder, `${manifestName} is damaged: ${reason}`);
  try {
    const { format: found, version, sha256, content = null } = JSON.parse(text) ?? {};
    if (found !== format) throw damaged("it is not Orrery's");
    if (version > formatVersion) throw storeTooNew(folder, version, formatVersion).hinting("upgrade Orrery");
    if (digestOf(JSON.stringify(content)) !== sha256) throw damaged("it fails its checksum");
    const { data, error } = contentSchema.safeParse(content);
    if (!data) throw damaged(`${error?.issues[0]?.path.join(".")} is not as expected`);
    const flaw = flawOf(data);
    if (flaw) throw damaged(flaw);
    return { ...data, id: sha256.slice(0, 16) };
  } catch (error) {
    const isTold = error instanceof OrreryError && (error.code === badBackup.code || error.code === storeTooNew.code);
    throw isTold ? error : damaged((error as Error).message);
  }
}
