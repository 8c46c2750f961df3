// The commands that compile a script and run nothing.

import { planLines } from "#lib/plan/plan-lines.ts";
import { exitStatus } from "../exit-status.ts";
import { jsonText } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { readScript } from "./script.ts";
import { type JobFlags, throwFirstSyntaxError, withScript } from "./session.ts";

export async function check(file: string, flags: JobFlags): Promise<number> {
  return withScript(await readScript(file), flags, async (session, jobs) => {
    throwFirstSyntaxError(jobs);
    await session.engine.check(jobs, session.options);
    note(`${file}: no errors`);
    return exitStatus.ok;
  });
}

interface ExplainFlags extends JobFlags {
  readonly json?: boolean;
  readonly code?: boolean;
}

export async function explain(file: string, flags: ExplainFlags): Promise<number> {
  return withScript(await readScript(file), flags, async (session, jobs) => {
    throwFirstSyntaxError(jobs);
    let number = 0;
    for await (const { command, plan } of session.engine.explain(jobs, session.options)) {
      if (flags.json) await print(`${jsonText(plan)}\n`);
      else {
        if (jobs.length > 1) await print(`${number > 0 ? "\n" : ""}statement ${++number}: ${command}\n\n`);
        const lines = planLines(plan, { code: flags.code ?? false });
        await print(lines.map((line) => `${printable(line)}\n`).join(""));
      }
    }
    return exitStatus.ok;
  });
}
