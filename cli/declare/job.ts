import { type Command, Option } from "commander";
import { count, localPeriod, seconds, timeParameter, wholeNumber } from "../arguments.ts";
import { lazily, reporting } from "./action.ts";
import { declareReruns } from "./rerun.ts";
import { scriptArgument, withFollowOptions, withScriptOptions } from "./scripts.ts";

const load = () => import("../commands/job.ts");

function withTerms(command: Command): Command {
  return command
    .option("--priority <n>", "a higher one leaves the queue first (default: 0)", wholeNumber(-1_000_000, 1_000_000))
    .option("--tokens <n>", "the most vertices that a job runs at once", count(100_000))
    .option("--timeout <time>", "fail a job that has run for this long, such as 2h", seconds(1));
}

export function declareJob(program: Command): void {
  const job = program.command("job").description("submit and follow a cluster's jobs, and look up past ones");

  withTerms(
    withFollowOptions(withScriptOptions(reporting(job, "submit", "submit a script as one job, and print its id"))),
  )
    .argument(...scriptArgument)
    .option("--key <key>", "attach to the running or succeeded job with this key, if there is one")
    .option("--wait", "wait for the job, and exit with its outcome")
    .action(lazily(load, "submit"));
  withTerms(withScriptOptions(reporting(job, "backfill", "run a schedule's past times, and resume if run again")))
    .argument("<job>", "a RecurringJob as NAMESPACE/NAME, or with --schedule a script file")
    .requiredOption("--from <date>", "the first date or time, in the schedule's zone", localPeriod)
    .option("--to <date>", "the last date or time (default: now)", localPeriod)
    .option("--parallel <n>", "how many run at once (default: 4, or 1 where runs may not overlap)", count(1000))
    .option("--key <key>", "run every time anew, and resume only backfills with this key")
    .option("--dry-run", "list the times and their parameters, and run nothing")
    .option("--schedule <cron>", 'for a script file: its schedule, such as "0 2 * * *" or @daily')
    .option("--time-zone <zone>", "for a script file: the schedule's zone (default: UTC)")
    .option("--time-param <name=form>", "for a script file: a parameter for the time, as day=localDate", timeParameter)
    .action(lazily(() => import("../commands/backfill.ts"), "backfill"));
  reporting(job, "wait <id>", "wait for a job, and exit with its outcome").action(lazily(load, "wait"));
  reporting(job, "list", "list jobs, newest first")
    .addOption(
      new Option("--state <state>", "only these").choices(["Queued", "Running", "Succeeded", "Failed", "Cancelled"]),
    )
    .option("--search <words>", "only those with all these words in their id, name, script or error")
    .option("--read <path>", "only those that read this file, a file in this folder, or table:NAME")
    .option("--wrote <path>", "the same for those that wrote it")
    .option("--limit <n>", "at most this many (default: 100)", count(10_000))
    .action(lazily(load, "list"));
  reporting(job, "show <id>", "show a job's state, outputs, stages and findings").action(lazily(load, "show"));
  reporting(job, "logs <id>", "show what happened to a job").action(lazily(load, "logs"));
  reporting(job, "cancel <id>", "cancel a job").action(lazily(load, "cancel"));
  declareReruns(job);
}
