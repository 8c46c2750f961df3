import type { Source } from "#lib/errors/source.ts";
import { exitStatus } from "../exit-status.ts";
import { reportError } from "../output/errors.ts";
import { printJsonError } from "../output/report.ts";
import type { ResultFormat } from "../output/results.ts";
import { Shell } from "../shell/shell.ts";
import { readSource, readStandardInput } from "./script.ts";
import { inSession, type JobFlags } from "./session.ts";

interface SqlFlags extends JobFlags {
  readonly command?: string;
  readonly file?: string;
  readonly format: ResultFormat;
  readonly keepGoing?: boolean;
}

/** Undefined where they are to be typed. */
async function readStatements({ command, file }: SqlFlags): Promise<Source | undefined> {
  if (command !== undefined) return { name: "<command>", text: command };
  if (file !== undefined && file !== "-") return readSource(file);
  return file === undefined && process.stdin.isTTY ? undefined : readStandardInput();
}

export async function sql(flags: SqlFlags): Promise<number> {
  try {
    const source = await readStatements(flags);
    return await inSession(flags, source !== undefined, async (session) => {
      const shell = new Shell(session, flags.format, flags.keepGoing ?? false);
      if (source) await shell.runScript(source);
      else await (await import("../shell/terminal.ts")).Terminal.run(shell);
      return source ? shell.status : exitStatus.ok;
    });
  } catch (error) {
    if (flags.format === "json") await printJsonError(error);
    return reportError(error);
  }
}
