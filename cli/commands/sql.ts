import { badUsage } from "#lib/errors/codes/job.ts";
import type { Source } from "#lib/errors/source.ts";
import { exitStatus } from "../exit-status.ts";
import { reportError } from "../output/errors.ts";
import { printJsonError } from "../output/report.ts";
import { printReport, type ResultFormat } from "../output/results.ts";
import { readSource, readStandardInput } from "./script.ts";
import { type JobFlags, withSession } from "./session.ts";

interface SqlFlags extends JobFlags {
  readonly command?: string;
  readonly file?: string;
  readonly format: ResultFormat;
  readonly keepGoing?: boolean;
}

async function readStatements({ command, file }: SqlFlags): Promise<Source> {
  if (command !== undefined) return { name: "<command>", text: command };
  if (file !== undefined && file !== "-") return readSource(file);
  if (file === undefined && process.stdin.isTTY) {
    throw badUsage("there is no interactive shell yet").hinting("give statements with -c, -f or on standard input");
  }
  return readStandardInput();
}

export async function sql(flags: SqlFlags): Promise<number> {
  const fail = async (error: unknown): Promise<number> => {
    if (flags.format === "json") await printJsonError(error);
    return reportError(error);
  };
  try {
    return await withSession({ source: await readStatements(flags), dialect: "sql" }, flags, async (session) => {
      let status: number = exitStatus.ok;
      for (const job of session.jobs) {
        const report = await session.run(job).catch(async (error) => {
          status = await fail(error);
        });
        if (report) {
          await printReport(job.command, report, flags.format, session.signal);
          report.release();
        } else if (!flags.keepGoing || session.signal.aborted) break;
      }
      return status;
    });
  } catch (error) {
    return fail(error);
  }
}
