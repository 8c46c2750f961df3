// A temporary file or folder carries its process in its name, so that others can sweep it once that process is dead.
import { createHash, randomUUID } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, utimesSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { isAbsent, systemCode } from "../errors/system.ts";

/** Whether a process of another machine, container or boot lives shows only in its touching what it owns. */
const touchIntervalMs = 60_000;
export const silenceLimitMs = 24 * 3_600_000;

const hasProc = existsSync("/proc/self/ns/pid");

/** Names the space within which process ids mean the same. */
const processSpace = createHash("sha1")
  .update(hostname())
  .update(hasProc ? readFileSync("/proc/sys/kernel/random/boot_id", "utf8") + readlinkSync("/proc/self/ns/pid") : "")
  .digest("hex")
  .slice(0, 12);

/** A name that no other file has had, and that marks this process as the owner. */
export function ownedName(prefix = ""): string {
  return `${prefix}${processSpace}-${process.pid}-${randomUUID().slice(-12)}`;
}

/** Shows that the owner lives, until the function returned is called. */
export function keepAlive(path: string): () => void {
  const timer = setInterval(() => {
    if (existsSync(path)) utimesSync(path, new Date(), new Date());
  }, touchIntervalMs).unref();
  return () => clearInterval(timer);
}

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // A killed process keeps its id until its parent asks after it, which in a container may be never.
    return !(hasProc && /\) Z [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "utf8")));
  } catch (error) {
    return systemCode(error) !== "ESRCH";
  }
}

/** The paths in a folder that `ownedName(prefix)` named for processes now dead, and that this user may remove. */
export function abandonedIn(folder: string, prefix = ""): string[] {
  let names: string[];
  try {
    names = readdirSync(folder);
  } catch (error) {
    if (isAbsent(error) || systemCode(error) === "EACCES") return [];
    throw error;
  }
  const user = process.getuid?.() ?? 0;
  return names.flatMap((name) => {
    const owner = name.startsWith(prefix) && /^([\da-f]{12})-(\d+)-[\da-f]{12}$/.exec(name.slice(prefix.length));
    const path = join(folder, name);
    const stats = owner && lstatSync(path, { throwIfNoEntry: false });
    if (!owner || !stats || (user !== 0 && stats.uid !== user)) return [];
    const dead = owner[1] === processSpace ? !isRunning(Number(owner[2])) : Date.now() - stats.mtimeMs > silenceLimitMs;
    return dead ? [path] : [];
  });
}
