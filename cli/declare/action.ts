import type { Command, CommandOptions } from "commander";
import { exitStatus } from "../exit-status.ts";

/** Takes the command's arguments and then its options, and returns the exit status unless that is 0. */
type Handler = (...values: never[]) => Promise<unknown>;

const reporters = new Set<Command>();

/** An action that loads its code only when its command is the one chosen. */
export function lazily<Name extends string>(
  load: () => Promise<Readonly<Record<NoInfer<Name>, Handler>>>,
  name: Name,
): (this: Command) => Promise<void> {
  return async function () {
    const flags = this.optsWithGlobals();
    try {
      const status = await (await load())[name](...([...this.processedArgs, flags] as never[]));
      process.exitCode = typeof status === "number" ? status : exitStatus.ok;
    } catch (error) {
      if (flags.json && reporters.has(this)) await (await import("../output/report.ts")).printJsonError(error);
      throw error;
    }
  };
}

/** A command that with `--json` prints one JSON value, which is `{"error": ...}` if it fails. */
export function reporting(parent: Command, usage: string, description: string, options?: CommandOptions): Command {
  const command = parent.command(usage, options).description(description).option("--json", "print the outcome as JSON");
  reporters.add(command);
  return command;
}
