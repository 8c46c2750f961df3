// One process that runs user code, as its parent sees it.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { kernelFailed } from "#lib/errors/codes/evaluation.ts";
import { userCodeStopped } from "#lib/errors/codes/user-code.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { programPath } from "#lib/programs.ts";
import { type MemoryShares, outOfUserMemory } from "./memory.ts";
import { type FromHost, reportDescriptors, type ToHost } from "./protocol.ts";

const lastWordsLength = 4000;
/** A process that the code has started may hold the pipes open. */
const drainMs = 200;

export class HostProcess {
  onMessage: (message: FromHost) => void = () => undefined;
  /** Why it ended, as far as can be told from outside. By then it writes nothing more. */
  readonly ended: Promise<OrreryError>;
  isAlive = true;
  private readonly child: ChildProcess;
  private lastWords = "";

  constructor(
    readonly shares: MemoryShares,
    scratch: string,
  ) {
    const home = mkdtempSync(join(scratch, "user-"));
    this.child = fork(programPath("user-host"), [shares.processBytes, process.pid].map(String), {
      cwd: home,
      env: { PATH: process.env.PATH, TZ: "UTC", TMPDIR: home, UV_THREADPOOL_SIZE: "16" },
      execArgv: [`--max-old-space-size=${Math.floor(shares.heapBytes / 2 ** 20)}`],
      stdio: ["ignore", "ignore", "pipe", "pipe", "pipe", "ipc"],
      // A group of its own, so that whatever the code starts ends with it.
      detached: true,
    });
    // Where memory runs out, Linux should take this process and not its parent.
    writeFile(`/proc/${this.child.pid}/oom_score_adj`, "1000").catch(() => undefined);
    this.child.stderr?.on("data", (chunk) => {
      this.lastWords = (this.lastWords + chunk).slice(0, lastWordsLength);
    });
    for (const descriptor of Object.values(reportDescriptors)) {
      createInterface({ input: this.child.stdio[descriptor] as Readable }).on("line", (line) => this.hear(line));
    }
    this.ended = this.untilEnded().finally(() => rmSync(home, { recursive: true, force: true }));
  }

  send(message: ToHost): void {
    // If it has died, `ended` says why.
    this.child.send(message, () => undefined);
  }

  kill(): void {
    this.isAlive = false;
    try {
      if (this.child.pid) process.kill(-this.child.pid, "SIGKILL");
    } catch {
      // The whole group has ended.
    }
  }

  private hear(line: string): void {
    try {
      this.onMessage(JSON.parse(line));
    } catch {
      this.kill();
    }
  }

  private async untilEnded(): Promise<OrreryError> {
    const closed = new Promise((resolve) => this.child.once("close", resolve));
    const [status, signal] = await once(this.child, "exit").catch((error: Error) => [error.message]);
    this.kill();
    await Promise.race([closed, new Promise((resolve) => setTimeout(resolve, drainMs).unref())]);
    if (/out of memory/i.test(this.lastWords)) return outOfUserMemory(this.shares.heapBytes);
    if (typeof status === "number") return userCodeStopped(`user code ended its process, with the status ${status}`);
    // The system may have done that, so it is worth another attempt.
    return kernelFailed(
      `the process that runs user code was ended by ${signal ?? status}, perhaps for a lack of memory`,
    );
  }
}
