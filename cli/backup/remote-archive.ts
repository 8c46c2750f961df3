// A backup in S3 or HDFS, through the connections of the folder or virtual cluster that it is of or for.
import { rereadable } from "#lib/client/upload.ts";
import { notEmpty } from "#lib/errors/codes/backup.ts";
import type { Files } from "#lib/volume/files.ts";
import type { ArchiveReader, ArchiveWriter } from "./archive.ts";
import { manifestName } from "./manifest.ts";

/** Nothing there is ever removed, so a backup that failed leaves its files, and no manifest. */
export async function remoteWriter(files: Files, url: string): Promise<ArchiveWriter> {
  for await (const { path } of (await files.stat(url)) ? files.list(url) : [])
    throw notEmpty(url, files.describe(path)).hinting("give each backup a new folder");
  return {
    write: async (name, bytes, signal) =>
      void (await files.write(`${url}/${name}`, rereadable(bytes), { overwrite: true, signal })),
    finish: async (manifest) => void (await files.write(`${url}/${manifestName}`, [Buffer.from(manifest)])),
    close: async () => undefined,
  };
}

export function remoteReader(files: Files, url: string): ArchiveReader {
  return {
    name: url,
    flawOf: async () => undefined,
    read: (name) =>
      files.read(`${url}/${name}`).then(
        ({ bytes }) => bytes,
        (error) => (error.code === "NOT_FOUND" ? undefined : Promise.reject(error)),
      ),
  };
}
