// Jobs for the store alone: their parts are given as text, with no vertex to write them.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import { FolderStore } from "../folder/folder-store.ts";

export const file = (path, ...parts) => ({ target: { kind: "file", path }, parts });
export const fileSet = (pattern, ...parts) => ({ target: { kind: "file-set", pattern }, parts });
export const insert = (name, ...parts) => ({ target: { kind: "table", name, tableId: name }, parts });
export const overwrite = (name, replacesVersion, ...parts) => ({
  target: { kind: "table", name, tableId: name, replacesVersion },
  parts,
});
export const replaceFolder = (path, seen, ...parts) => ({
  target: { kind: "folder", path, name: "p{*}", seen },
  parts,
});
export const create = (name, { id = name, ifNotExists = false, external } = {}) => ({
  kind: "create-table",
  table: { id, name, columns: [], external },
  ifNotExists,
});
export const drop = (name, ifExists = false) => ({ kind: "drop-table", name, tableId: name, ifExists });

export function storeAt(root, graceMs) {
  return new FolderStore(new FolderVolume(root), graceMs);
}

export function planOf({ outputs = [], changes = [], inputs = [] }) {
  return {
    stages: [{ inputs: [{ kind: "files", scan: { files: inputs } }] }],
    outputs: outputs.map(({ target }) => ({ target, format: { kind: "text" } })),
    catalogChanges: changes,
  };
}

export async function commit(store, description, signal) {
  const job = store.begin(randomUUID(), planOf(description));
  try {
    const parts = (description.outputs ?? []).map(({ parts }, output) =>
      parts.map((text, part) => {
        const location = join(job.partFolder, `part-${output}-${part}`);
        writeFileSync(location, text);
        return { output, location, rows: text.length, bytes: text.length };
      }),
    );
    await job.commit(parts, signal);
    return job.written;
  } finally {
    await job.close();
  }
}
