import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { printHeading, printTiming, race } from "../race.ts";
import { type LocalCluster, peakMegabytes, program, runNode } from "./local-cluster.ts";

const peer = join(import.meta.dirname, "bare-files.cjs");

/** Runs a command, and returns the most memory that it was seen to have. */
async function watched(cluster: LocalCluster, ...args: string[]): Promise<number> {
  const child = spawn(process.execPath, [program, ...args], { env: cluster.env, stdio: "ignore" });
  let peak = 0;
  const watch = setInterval(() => {
    peak = Math.max(peak, child.exitCode === null && child.pid ? peakMegabytes(child.pid) : 0);
  }, 50);
  const [status] = await once(child, "exit");
  clearInterval(watch);
  if (status !== 0) throw new Error(`orrery ${args.join(" ")} failed`);
  return peak;
}

export async function raceTransfers(cluster: LocalCluster, gigabytes: number, rounds: number): Promise<void> {
  const [source, target] = [join(cluster.folder, "noise"), join(cluster.folder, "fetched")];
  for (let written = 0; written < gigabytes * 1e9; written += 5e7) appendFileSync(source, randomBytes(5e7));
  // Neither side should pay for writing back what the other has left in the page cache. Both keep what they have put,
  // as memory that was just freed is much cheaper to fill than fresh memory.
  const settle = (): void => {
    rmSync(target, { force: true });
    execFileSync("sync");
  };
  const peaks = new Map<string, number>();
  const run = async (...args: string[]): Promise<void> => {
    peaks.set("command", Math.max(peaks.get("command") ?? 0, await watched(cluster, "fs", ...args)));
  };
  printHeading(`${gigabytes} GB that does not compress`, "Peer");
  const put = (): Promise<void> => run("put", source, "/noise");
  printTiming(
    await race("fs put : three synced local copies", rounds, put, () => runNode([peer, "copy", source]), settle),
  );
  const server = spawn(process.execPath, [peer, "serve", source]);
  try {
    const port = String(await once(server.stdout, "data")).trim();
    const get = (): Promise<void> => run("get", "/noise", target);
    printTiming(
      await race("fs get : a bare Node file server", rounds, get, () => runNode([peer, "get", port, target]), settle),
    );
    await get();
    execFileSync("cmp", [source, target]);
  } finally {
    server.kill();
  }
  for (const { role, pid } of cluster.file.processes)
    peaks.set(role, Math.max(peaks.get(role) ?? 0, peakMegabytes(pid)));
  console.log(`  peak MB: ${[...peaks].map(([role, peak]) => `${role} ${Math.round(peak)}`).join(", ")}`);
}
