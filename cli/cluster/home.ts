// The folder of a local cluster: what it remembers of itself, and its lock.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { join } from "node:path";
import { badUsage } from "#lib/errors/codes/job.ts";
import { cannotWrite, storeDamaged, storeTooNew } from "#lib/errors/codes/store.ts";
import { reasonOf } from "#lib/errors/system.ts";
import { blobPrefix } from "#lib/store/node-api.ts";
import { sync } from "#lib/volume/durable.ts";

const formatVersion = 1;
const settingsName = "store.json";

export interface StoreSettings {
  readonly version: number;
  readonly store: string;
  readonly secret: string;
  readonly extentNodes: number;
  readonly nats?: string | undefined;
}

/** Whole or not at all, and for its owner's eyes. */
export function writePrivate(path: string, value: object, durable = false): void {
  rmSync(`${path}.new`, { force: true });
  writeFileSync(`${path}.new`, `${JSON.stringify(value, undefined, 2)}\n`, { mode: 0o600, flush: durable });
  renameSync(`${path}.new`, path);
}

/** Makes the folder the current one, and holds it. A socket is a lock that its process cannot outlive. */
export async function enterHome(dir: string): Promise<Server> {
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    process.chdir(dir);
  } catch (error) {
    throw cannotWrite(dir, reasonOf(error));
  }
  // Relative, as a socket's path may not be long.
  const path = "up.lock";
  const holder = connect(path);
  const isHeld = await once(holder, "connect").then(Boolean, () => false);
  holder.destroy();
  if (isHeld) throw badUsage(`a cluster is running in ${dir} already`);
  rmSync(path, { force: true });
  const lock = createServer((socket) => socket.destroy()).listen(path);
  await once(lock, "listening");
  return lock;
}

function nodeName(number: number): string {
  return `extent-node-${number}`;
}

function holdsData(dir: string, number: number): boolean {
  const folder = join(dir, nodeName(number), "extents");
  return existsSync(folder) && readdirSync(folder).some((name) => !name.startsWith(blobPrefix));
}

function loadSettings(dir: string): StoreSettings {
  const path = join(dir, settingsName);
  if (existsSync(path)) {
    const settings: StoreSettings = JSON.parse(readFileSync(path, "utf8"));
    if (settings.version > formatVersion)
      throw storeTooNew(path, settings.version, formatVersion).hinting("upgrade Orrery");
    return settings;
  }
  if (existsSync(join(dir, nodeName(1), "node.json")))
    throw storeDamaged(dir, "it has extent nodes, and store.json is missing");
  return {
    version: formatVersion,
    store: randomBytes(6).toString("hex"),
    secret: randomBytes(32).toString("base64url"),
    extentNodes: 3,
  };
}

/** The settings of the last start, with those that are given now. */
export async function settle(
  dir: string,
  given: { extentNodes?: number; nats?: string | false },
): Promise<StoreSettings> {
  const earlier = loadSettings(dir);
  const { extentNodes = earlier.extentNodes, nats = earlier.nats } = given;
  for (let number = extentNodes + 1; number <= earlier.extentNodes; number++) {
    if (!holdsData(dir, number)) continue;
    throw badUsage(`${nodeName(number)} still holds data`).hinting(
      `start with it, and run \`orrery admin drain ${nodeName(number)}\``,
    );
  }
  // A new place for the log is remembered only once it has worked.
  await remember(dir, { ...earlier, extentNodes });
  return { ...earlier, extentNodes, nats: nats || undefined };
}

export async function remember(dir: string, settings: StoreSettings): Promise<void> {
  const path = join(dir, settingsName);
  // A start must not need room on the disk.
  if (existsSync(path) && JSON.stringify(loadSettings(dir)) === JSON.stringify(settings)) return;
  writePrivate(path, settings, true);
  await sync(dir);
}
