// The commands that compile a script and run nothing.

import { previewCatalog } from "#lib/catalog/state.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { JobSource } from "#services/compiler/compile.ts";
import { exitStatus } from "../exit-status.ts";
import { jsonText } from "../output/json.ts";
import { planLines } from "../output/plan.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { readScript } from "./script.ts";
import { type JobFlags, type Session, withSession } from "./session.ts";

/** Each job sees the tables that those before it would have made. */
async function* compileAll(session: Session): AsyncIterable<{ job: JobSource; plan: JobPlan }> {
  session.throwFirstSyntaxError();
  let catalog = await session.engine.catalog();
  for (const job of session.jobs) {
    const plan = await session.engine.compile(job, { ...session.options, catalog });
    catalog = previewCatalog(catalog, plan.catalogChanges);
    yield { job, plan };
  }
}

export async function check(file: string, flags: JobFlags): Promise<number> {
  return withSession(await readScript(file), flags, async (session) => {
    for await (const { plan } of compileAll(session)) session.engine.checkOutputs(plan);
    note(`${file}: no errors`);
    return exitStatus.ok;
  });
}

interface ExplainFlags extends JobFlags {
  readonly json?: boolean;
  readonly code?: boolean;
}

export async function explain(file: string, flags: ExplainFlags): Promise<number> {
  return withSession(await readScript(file), flags, async (session) => {
    let number = 0;
    for await (const { job, plan } of compileAll(session)) {
      if (flags.json) await print(`${jsonText(plan)}\n`);
      else {
        if (session.jobs.length > 1) await print(`${number > 0 ? "\n" : ""}statement ${++number}: ${job.command}\n\n`);
        const lines = planLines(plan, { code: flags.code ?? false });
        await print(lines.map((line) => `${printable(line)}\n`).join(""));
      }
    }
    return exitStatus.ok;
  });
}
