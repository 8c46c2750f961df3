import { type Command, Option } from "commander";
import { count, memorySize, parameter, repeated, single } from "../arguments.ts";
import { lazily } from "./action.ts";

export const scriptArgument = ["<file>", "a .scope, .usql or .sql file"] as const;

export function withScriptOptions(command: Command): Command {
  return command
    .option("--param <name=value>", "set a parameter of the script; may be repeated", parameter)
    .option("--partitions <n>", "cut every scan and exchange n ways, to test or to tune", count(10_000));
}

export function withFollowOptions(command: Command): Command {
  return command
    .option("--follow", "run continuously: process what is added to the script's input, until stopped")
    .option("--drain", "with --follow: process what is there now, and end")
    .option("--close", "with --follow: take the input to be complete, write all open windows, and end for good")
    .option("--name <name>", "with --follow: what its progress is kept under (default: the file's name)", single)
    .option("--lookup <input>", "with --follow: a path or external table to read whole; may be repeated", repeated);
}

function formatOption(): Option {
  return new Option("--format <format>", "how results print").choices(["table", "csv", "json"]).default("table");
}

export function declareScripts(program: Command): void {
  const jobCommand = (name: string, description: string): Command =>
    withScriptOptions(program.command(name).description(description))
      .option("--memory <size>", "memory for a job, such as 4GB (default: 90% of the machine or container)", memorySize)
      .option("--threads <n>", "threads for a job (default: one per core)", count(1024))
      .option("--workers <n>", "vertices that run at once (default: 1, or one per thread for user code)", count(1024));

  withFollowOptions(jobCommand("run", "run a script"))
    .argument(...scriptArgument)
    .addOption(new Option("--json", "print a report of the run, and no results").conflicts("format"))
    .addOption(formatOption())
    .action(lazily(() => import("../commands/run.ts"), "run"));

  jobCommand("sql", "run SQL statements from an argument, a file or standard input, or open a shell")
    .addOption(new Option("-c, --command <text>", "the statements").argParser(single).conflicts("file"))
    .option("-f, --file <file>", "a file of statements, or - for standard input", single)
    .addOption(formatOption())
    .option("--keep-going", "run the statements after a failed one")
    .action(lazily(() => import("../commands/sql.ts"), "sql"));

  program
    .command("package")
    .description("bundle a module with its imports into one file, for a ScopeJob or the store")
    .argument("<module>", "a TypeScript or JavaScript file")
    .option("-o, --output <file>", "where it goes (default: standard output)", single)
    .action(lazily(() => import("../commands/package.ts"), "packageModule"));

  jobCommand("check", "compile a script and run nothing")
    .argument(...scriptArgument)
    .action(lazily(() => import("../commands/inspect.ts"), "check"));

  jobCommand("explain", "show a script's stages with their estimates")
    .argument(...scriptArgument)
    .option("--code", "add the generated code")
    .option("--json", "print each job's plan as a line of JSON")
    .action(lazily(() => import("../commands/inspect.ts"), "explain"));
}
