import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { delay } from "#lib/time/delay.ts";
import type { ProcessPlan } from "./layout.ts";

const restartMs = { least: 60, most: 5000 };
/** A process that dies sooner than this, and before it was ready, waits longer each time. */
const steadyMs = 10_000;
const maxLinesSinceDeath = 5;

export interface Watcher {
  /** It has been started or has become ready. */
  onChange(): void;
  onDeath(how: string): void;
}

/** One service's process, started again whenever it dies. */
export class Supervised {
  isReady = false;
  deaths = 0;
  private child: ChildProcess | undefined;

  constructor(
    readonly plan: ProcessPlan,
    private readonly program: string,
    readonly logPath: string,
  ) {}

  get pid(): number | undefined {
    return this.child?.pid;
  }

  /** Why it died, if it could tell. */
  get lastWords(): string {
    const lines = readFileSync(this.logPath, "utf8").trimEnd().split("\n");
    // Node itself writes plain text, and the next start may have begun to log.
    const line = lines.slice(-maxLinesSinceDeath).findLast((each) => /^{"level":"fatal".*}$/.test(each));
    return line ? JSON.parse(line).msg : lines.slice(-1).join();
  }

  /** Resolves once it has been stopped and is gone. Every service survives a kill, so there is no gentler way. */
  async run(watcher: Watcher, signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.child?.kill("SIGKILL"));
    for (let pauseMs = restartMs.least; !signal.aborted; ) {
      const started = Date.now();
      const [status, killer] = await this.live(watcher).catch((error: Error) => [error.message]);
      // A signal to the whole group may reach it before its supervisor.
      await delay(restartMs.least / 2);
      if (signal.aborted) return;
      this.deaths++;
      watcher.onDeath(killer ? `was killed by ${killer}` : `ended with ${status}`);
      const isHopeless = !killer && !this.isReady && Date.now() - started < steadyMs;
      pauseMs = isHopeless ? Math.min(restartMs.most, 2 * pauseMs) : restartMs.least;
      this.isReady = false;
      await delay(pauseMs, signal).catch(() => undefined);
    }
  }

  private async live(watcher: Watcher): Promise<unknown[]> {
    const { role, config } = this.plan;
    mkdirSync(config.dir, { recursive: true, mode: 0o700 });
    const log = openSync(this.logPath, "a", 0o600);
    // The arguments are for `ps`. The configuration holds secrets, so it goes by the channel.
    const child = fork(this.program, [role, config.name], { stdio: ["ignore", log, log, "ipc"], execArgv: [] });
    closeSync(log);
    this.child = child;
    child.send(this.plan, () => undefined);
    child.on("message", () => {
      this.isReady = true;
      watcher.onChange();
    });
    watcher.onChange();
    return once(child, "exit");
  }
}
