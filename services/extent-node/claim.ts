import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "@node-rs/crc32";
import { storeDamaged, storeTooNew } from "#lib/errors/codes/store.ts";
import { sync, writeSynced } from "#lib/volume/durable.ts";

const formatVersion = 1;

interface Marker {
  readonly version: number;
  readonly store: string;
  readonly name: string;
}

function encode({ version, store, name }: Marker): string {
  return `${JSON.stringify({ version, store, name, checksum: crc32(`${version} ${store} ${name}`) })}\n`;
}

/** Undefined where it is missing or damaged. */
function readMarker(path: string): Marker | undefined {
  const text = existsSync(path) ? readFileSync(path, "utf8") : "";
  try {
    const marker = JSON.parse(text);
    return encode(marker) === text ? marker : undefined;
  } catch {
    return undefined;
  }
}

/** Marks a new disk as this node's, and refuses one that is another's. Returns the folder of replicas. */
export async function claimDisk(dir: string, { store, name }: Omit<Marker, "version">): Promise<string> {
  const [folder, path, draft] = [join(dir, "extents"), join(dir, "node.json"), join(dir, "node.json.new")];
  const found = readMarker(path);
  if (found && found.version > formatVersion) throw storeTooNew(path, found.version, formatVersion);
  if (found && (found.store !== store || found.name !== name)) {
    throw storeDamaged(dir, `it is the disk of ${found.name} in the store ${found.store}`);
  }
  mkdirSync(folder, { recursive: true });
  if (!found) {
    rmSync(draft, { force: true });
    await writeSynced(draft, encode({ version: formatVersion, store, name }));
    renameSync(draft, path);
    await sync(dir);
  }
  return folder;
}
