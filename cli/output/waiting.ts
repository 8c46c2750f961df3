import type { Wait } from "#lib/cluster/job.ts";
import { moment } from "./printable.ts";
import type { ProgressBar } from "./progress.ts";
import { note } from "./streams.ts";

export function waitText({ message, until }: Wait): string {
  return `${message} (gives up at ${moment(until)})`;
}

/** Takes a job's wait as often as it is polled, and says each new cause once. */
export function waitTeller(bar: ProgressBar | undefined): (wait: Wait | undefined) => void {
  let told: string | undefined;
  return (wait) => {
    if (wait && wait.message !== told) {
      const tell = (): void => note(`waiting: ${waitText(wait)}`);
      if (bar) bar.interrupt(tell, "waiting");
      else tell();
    }
    told = wait?.message;
  };
}
