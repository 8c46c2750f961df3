import { type Command, Option } from "commander";
import { count, seconds, wholeNumber } from "../arguments.ts";
import { lazily, reporting } from "./action.ts";
import { scriptArgument, withScriptOptions } from "./scripts.ts";

const load = () => import("../commands/job.ts");

function withTerms(command: Command): Command {
  return command
    .option("--priority <n>", "a higher one leaves the queue first (default: 0)", wholeNumber(-1_000_000, 1_000_000))
    .option("--tokens <n>", "the most vertices that a job runs at once", count(100_000))
    .option("--timeout <time>", "fail a job that has run for this long, such as 2h", seconds(1));
}

export function declareJob(program: Command): void {
  const job = program.command("job").description("submit and follow a cluster's jobs");

  withTerms(withScriptOptions(reporting(job, "submit", "submit a script as one job, and print its id")))
    .argument(...scriptArgument)
    .option("--key <key>", "attach to the running or succeeded job with this key, if there is one")
    .option("--wait", "wait for the job, and exit with its outcome")
    .action(lazily(load, "submit"));
  reporting(job, "wait <id>", "wait for a job, and exit with its outcome").action(lazily(load, "wait"));
  reporting(job, "list", "list jobs, newest first")
    .addOption(
      new Option("--state <state>", "only these").choices(["Queued", "Running", "Succeeded", "Failed", "Cancelled"]),
    )
    .option("--limit <n>", "at most this many (default: 100)", count(10_000))
    .action(lazily(load, "list"));
  reporting(job, "show <id>", "show a job's state, outputs and stages").action(lazily(load, "show"));
  reporting(job, "logs <id>", "show what happened to a job").action(lazily(load, "logs"));
  reporting(job, "cancel <id>", "cancel a job").action(lazily(load, "cancel"));
}
