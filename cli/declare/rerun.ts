import type { Command } from "commander";
import { count, memorySize, sinceTime, single, wholeNumber } from "../arguments.ts";
import { lazily, reporting } from "./action.ts";

function withBudget(command: Command): Command {
  return command
    .option("--memory <size>", "memory for it here, such as 4GB (default: 90% of the machine or container)", memorySize)
    .option("--threads <n>", "threads for it here (default: one per core)", count(1024));
}

/** The commands that do a past job's work again, on this machine. */
export function declareReruns(job: Command): void {
  withBudget(
    reporting(job, "playback [ids...]", "compile and run past jobs again into scratch, and report what differs"),
  )
    .option("--since <time>", "the jobs since then, such as 7d or 2027-01-03 (UTC)", sinceTime)
    .option("--search <words>", "only those with all these words in their id, name or script", single)
    .option("--limit <n>", "the newest so many (default: 20, or all with --since)", count(1_000_000))
    .option("--keep <dir>", "keep what each job writes, in a folder of its own there", single)
    .action(lazily(() => import("../playback/command.ts"), "playback"));
  withBudget(reporting(job, "debug [id]", "download a job's failed vertex with its inputs, and run it on this machine"))
    .option("--dir <dir>", "its folder, which without an id is run again (default: debug-ID)", single)
    .option("--inspect", "run the user's code under Node's inspector, and wait for a debugger")
    .option("--port <n>", "the inspector's port on 127.0.0.1, or 0 for a free one", wholeNumber(0, 65_535), 9229)
    .action(lazily(() => import("../debug/command.ts"), "debug"));
}
