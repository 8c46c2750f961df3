// Declares the commands. Each loads its code only when it is the one chosen.
import { Command, CommanderError, Option } from "commander";
import manifest from "../package.json" with { type: "json" };
import { count, memorySize, parameter, single } from "./arguments.ts";
import { exitStatus } from "./exit-status.ts";

const program = new Command("orrery")
  .description("Runs SCOPE/U-SQL and SQL scripts on the files in a folder.")
  .version(manifest.version)
  .showHelpAfterError("(add --help for usage)")
  .exitOverride();

function jobCommand(name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option("--root <dir>", "the folder that the script's paths start from (default: the current folder)")
    .option("--param <name=value>", "set a parameter of the script; may be repeated", parameter)
    .option("--memory <size>", "memory for a job, such as 4GB (default: 90% of the machine or container)", memorySize)
    .option("--threads <n>", "threads for a job (default: one per core)", count(1024))
    .option("--workers <n>", "vertices that run at once (default: 1)", count(1024))
    .option("--partitions <n>", "cut every scan and exchange n ways, to test or to tune", count(10_000));
}

function formatOption(): Option {
  return new Option("--format <format>", "how results print").choices(["table", "csv", "json"]).default("table");
}

const script = ["<file>", "a .scope, .usql or .sql file"] as const;

jobCommand("run", "run a script")
  .argument(...script)
  .addOption(new Option("--json", "print a report of the run, and no results").conflicts("format"))
  .addOption(formatOption())
  .action(async (file, options) => {
    process.exitCode = await (await import("./commands/run.ts")).run(file, options);
  });

jobCommand("sql", "run SQL statements from an argument, a file or standard input")
  .addOption(new Option("-c, --command <text>", "the statements").argParser(single).conflicts("file"))
  .option("-f, --file <file>", "a file of statements, or - for standard input", single)
  .addOption(formatOption())
  .option("--keep-going", "run the statements after a failed one")
  .action(async (options) => {
    process.exitCode = await (await import("./commands/sql.ts")).sql(options);
  });

jobCommand("check", "compile a script and run nothing")
  .argument(...script)
  .action(async (file, options) => {
    process.exitCode = await (await import("./commands/inspect.ts")).check(file, options);
  });

jobCommand("explain", "show a script's stages with their estimates")
  .argument(...script)
  .option("--code", "add the generated code")
  .option("--json", "print each job's plan as a line of JSON")
  .action(async (file, options) => {
    process.exitCode = await (await import("./commands/inspect.ts")).explain(file, options);
  });

// A write that fails says so to its own callback. Unheard, the event would end the process in mid-job.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

program.parseAsync().catch(async (error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? exitStatus.ok : exitStatus.usage;
  else process.exitCode = await (await import("./output/errors.ts")).reportError(error);
});
