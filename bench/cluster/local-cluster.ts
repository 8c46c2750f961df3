import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { OrreryClient } from "#lib/client/index.ts";
import { delay } from "#lib/time/delay.ts";
import type { Suite } from "../suite.ts";

interface ClusterFile {
  readonly server: string;
  readonly token: string;
  readonly postgres: string;
  readonly processes: readonly { role: string; name: string; pid: number; dir: string; metrics: string }[];
}

export const program = join(import.meta.dirname, "../../bin/orrery");

export async function runNode(args: readonly string[], env = process.env): Promise<string> {
  return (await promisify(execFile)(process.execPath, args, { env, maxBuffer: 2 ** 28 })).stdout;
}

/** The most memory that a live process has had, in MB. */
export function peakMegabytes(pid: number): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1000;
}

/** `orrery up` and a folder for the benchmark's own files on the same disk. */
export class LocalCluster {
  readonly folder = mkdtempSync(join(tmpdir(), "orrery-bench-"));
  readonly dir = join(this.folder, "cluster");
  private supervisor: ChildProcess | undefined;

  get file(): ClusterFile {
    return JSON.parse(readFileSync(join(this.dir, "cluster.json"), "utf8"));
  }

  get env(): NodeJS.ProcessEnv {
    return { ...process.env, ORRERY_SERVER: this.file.server, ORRERY_TOKEN: this.file.token };
  }

  get client(): OrreryClient {
    return new OrreryClient(this.file);
  }

  orrery(...args: string[]): Promise<string> {
    return runNode([program, ...args], this.env);
  }

  /** `prefix` is a command that runs another. */
  async up(flags: readonly string[] = [], prefix: readonly string[] = []): Promise<void> {
    const [command = "", ...args] = [
      ...prefix,
      process.execPath,
      program,
      "up",
      "--dir",
      this.dir,
      "--port",
      "0",
      ...flags,
    ];
    this.supervisor = spawn(command, args, { stdio: "ignore" });
    while (!existsSync(join(this.dir, "cluster.json"))) {
      if (this.supervisor.exitCode !== null) throw new Error("the cluster did not start");
      await delay(20);
    }
  }

  async down(): Promise<void> {
    if (this.supervisor?.kill()) await once(this.supervisor, "exit");
  }

  /** Its caches are then empty. */
  async restart(flags: readonly string[], prefix?: readonly string[]): Promise<void> {
    await this.down();
    await this.up(flags, prefix);
    await this.client.query("SELECT 1");
  }

  async putTables({ orrerySetup }: Suite, data: string): Promise<void> {
    await this.orrery("fs", "put", "-r", data, "/data");
    await this.client.query(orrerySetup.replaceAll("LOCATION '", "LOCATION '/data/"));
  }

  /** Waits until its workers have decoded all that they mean to. */
  async settled(): Promise<void> {
    for (const { metrics } of this.file.processes.filter(({ role }) => role === "vertex"))
      while (!/^orrery_vertex_decoding_backlog\S* 0$/m.test(await (await fetch(metrics)).text())) await delay(200);
  }

  static async with(work: (cluster: LocalCluster) => Promise<void>, flags?: readonly string[]): Promise<void> {
    const cluster = new LocalCluster();
    try {
      await cluster.up(flags);
      await work(cluster);
    } finally {
      await cluster.down();
      rmSync(cluster.folder, { recursive: true });
    }
  }
}
