// Columns such as `source = FILE.URI()`.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { inputChanged } from "#lib/errors/codes/store.ts";
import type { ScanFile } from "#lib/plan/scan.ts";
import { types } from "#lib/types/data-type.ts";
import type { VolumeReader } from "#lib/volume/volume.ts";
import type { FileProperty } from "../syntax/ast.ts";

export const propertyTypes = {
  URI: types.text,
  LENGTH: types.int64,
  CREATED: types.timestamp,
  MODIFIED: types.timestamp,
};

/** The files, with these properties after their other virtual values. */
export async function withProperties(
  volume: VolumeReader,
  files: ScanFile[],
  properties: readonly FileProperty[],
): Promise<ScanFile[]> {
  if (properties.length === 0) return files;
  const valuesOf = (file: ScanFile): Promise<string[]> =>
    Promise.all(properties.map((property) => propertyOf(volume, file, property)));
  return Promise.all(
    files.map(async (file) => ({ ...file, virtualValues: [...file.virtualValues, ...(await valuesOf(file))] })),
  );
}

async function propertyOf(volume: VolumeReader, { path, size }: ScanFile, property: FileProperty): Promise<string> {
  if (property === "URI") return path;
  if (property === "LENGTH") return String(size);
  const entry = await volume.stat(path);
  if (entry?.kind !== "file") throw inputChanged(volume.describe(path)).hinting("run the job again");
  const time = property === "CREATED" ? entry.created : entry.modified;
  if (time) return new Date(time).toISOString().slice(0, -1);
  throw notSupported(`FILE.${property}() of a file whose store does not record it`).hinting("use FILE.MODIFIED()");
}
