// What can happen to an extent node's disk.
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** The paths of a node's replicas of users' data. */
export function replicasIn(dir: string) {
  const names = readdirSync(join(dir, "extents")).filter((name) => !name.startsWith("meta-"));
  return names.map((name) => join(dir, "extents", name));
}

/** `where` is a share of the file's length. The file may have been collected meanwhile. */
export function flipByte(path: string, where: number) {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (!size) return;
  const [file, byte, position] = [openSync(path, "r+"), Buffer.alloc(1), Math.floor(where * (size - 1))];
  readSync(file, byte, 0, 1, position);
  byte[0] ^= 0x40;
  writeSync(file, byte, 0, 1, position);
  closeSync(file);
}

export function wipe(dir: string) {
  // Moved aside first, as the node goes on making files.
  const aside = mkdtempSync(join(dir, "wiped-"));
  for (const name of ["node.json", "extents"]) renameSync(join(dir, name), join(aside, name));
  rmSync(aside, { recursive: true, maxRetries: 5 });
}

/** A small file system that can really fill up. It lives in a mount namespace of its own, so it needs no root. */
export async function smallDisk(megabytes: number) {
  const isRoot = process.getuid() === 0;
  const mountPoint = mkdtempSync(join(tmpdir(), "orrery-disk-"));
  const script = `mount -t tmpfs -o size=${megabytes}m tmpfs "$0" && echo mounted && exec cat`;
  const holder = spawn("unshare", [...(isRoot ? [] : ["--map-root-user"]), "--mount", "sh", "-c", script, mountPoint], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const [first] = await Promise.race([once(holder.stdout, "data"), once(holder, "exit")]);
  if (!String(first).includes("mounted")) throw new Error("this test needs `unshare`, and root or user namespaces");
  const path = `/proc/${holder.pid}/root${mountPoint}`;
  return {
    path,
    /** Runs a command where the disk is mounted. */
    prefix: ["nsenter", `--target=${holder.pid}`, "--mount", ...(isRoot ? [] : ["--user", "--preserve-credentials"])],
    fill() {
      const file = openSync(join(path, "filler"), "a");
      try {
        for (const chunk = Buffer.alloc(2 ** 20); ; ) writeSync(file, chunk);
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      } finally {
        closeSync(file);
      }
    },
    free: () => rmSync(join(path, "filler"), { force: true }),
    async remove() {
      holder.stdin.end();
      await once(holder, "exit");
      rmSync(mountPoint, { recursive: true });
    },
  };
}
