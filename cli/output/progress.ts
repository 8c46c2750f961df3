import type { SingleBar } from "cli-progress";
import type { JobProgress } from "#lib/plan/report.ts";

/** A job that ends sooner shows no bar, and never loads the library. */
const delayMs = 300;
const steps = 1000;

/** A bar on standard error that erases itself. */
export class ProgressBar {
  private readonly timer = setTimeout(() => this.show(), delayMs);
  private bar: SingleBar | undefined;
  private stopped = false;
  private value = 0;

  constructor(private activity: string) {}

  update({ share, finishedVertices, vertices }: JobProgress): void {
    if (finishedVertices === vertices) this.set(share, "committing");
    else this.set(share, vertices === 1 ? "running" : `${finishedVertices}/${vertices} vertices`);
  }

  set(share: number, activity: string): void {
    this.value = Math.floor(share * steps);
    this.activity = activity;
    this.bar?.update(this.value, { activity });
  }

  /** Lets `write` put lines above the bar. */
  interrupt(write: () => void, activity: string): void {
    this.activity = activity;
    this.bar?.stop();
    write();
    if (!this.stopped) this.bar?.start(steps, this.value, { activity });
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
    this.bar?.stop();
  }

  private async show(): Promise<void> {
    const { default: library } = await import("cli-progress");
    if (this.stopped) return;
    const format = "{bar} {percentage}%  {duration_formatted}  {activity}";
    // With `linewrap` the library leaves the terminal's modes alone, so a killed process cannot leave them wrong.
    const options = { format, barsize: 30, clearOnComplete: true, linewrap: true, stream: process.stderr };
    this.bar = new library.SingleBar(options, library.Presets.shades_classic);
    this.bar.start(steps, this.value, { activity: this.activity });
  }
}

/** None where standard error is no terminal. */
export function progressBar(activity: string): ProgressBar | undefined {
  return process.stderr.isTTY && process.env.TERM !== "dumb" ? new ProgressBar(activity) : undefined;
}
