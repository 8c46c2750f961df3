import { maxGraceMs } from "#lib/cluster/erasure.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { runErasure } from "../erasure/erasure.ts";
import { describeRecord, targetLines } from "../erasure/record.ts";
import { openSite } from "../erasure/site.ts";
import { readSubjects } from "../erasure/subjects.ts";
import { exitStatus } from "../exit-status.ts";
import { printable } from "../output/printable.ts";
import { printJson, type ReportFlags } from "../output/report.ts";
import { note, print } from "../output/streams.ts";
import { inSession } from "./session.ts";

interface EraseFlags extends ReportFlags {
  readonly column: string;
  readonly subjects: string;
  readonly table?: readonly string[];
  readonly stream?: readonly string[];
  readonly grace?: number;
  readonly dryRun?: boolean;
}

export async function erase(flags: EraseFlags): Promise<number> {
  const { column, table: tables = [], stream: streams = [], grace, dryRun: isDryRun = false } = flags;
  if (tables.length + streams.length === 0) throw badUsage("name what to erase from, with --table or --stream");
  if ((grace ?? 0) > maxGraceMs) throw badUsage("--grace may be up to 30d");
  const subjects = await readSubjects(flags.subjects, column);
  const site = await openSite(flags);
  return inSession(flags, true, async ({ engine, signal }) => {
    const record = await runErasure(
      { column, subjects, tables, streams, isDryRun, graceMs: grace ?? site.usualGraceMs },
      { site, engine, signal, announce: (targets) => note("erasing from", ...targetLines(targets)) },
    );
    if (flags.json) await printJson(record);
    else await print(`${describeRecord(record).map(printable).join("\n")}\n`);
    if (record.targets.every(({ rows }) => !rows))
      note("no row of any subject was found: unless they were deleted before, check the list and its spelling");
    return record.targets.some(({ remaining }) => remaining) ? exitStatus.failed : exitStatus.ok;
  });
}
