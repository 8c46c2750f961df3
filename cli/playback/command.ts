import { constants, copyFileSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join, posix, resolve } from "node:path";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { JobRecord } from "#lib/history/record.ts";
import { exitStatus } from "../exit-status.ts";
import { printable } from "../output/printable.ts";
import { printJson, type ReportFlags } from "../output/report.ts";
import { note, print } from "../output/streams.ts";
import { type Origin, openOrigin } from "../rerun/origin.ts";
import { type BudgetFlags, userCodeWarning, Workshop } from "../rerun/workshop.ts";
import { contentOf, rowOutputs } from "./contents.ts";
import { Judge } from "./judge.ts";
import { pastOf } from "./past.ts";
import type { Played } from "./replay.ts";
import { type JobPlayback, jobLines, summaryLine, summaryOf } from "./report.ts";
import { Shelf } from "./sandbox.ts";

interface PlaybackFlags extends ReportFlags, BudgetFlags {
  readonly since?: number;
  readonly search?: string;
  readonly limit?: number;
  readonly keep?: string;
}

const usualLimit = 20;
const pageJobs = 1000;

/** Newest first. */
async function choose({ history }: Origin, { since = 0, search, limit }: PlaybackFlags): Promise<string[]> {
  const [ids, most] = [new Set<string>(), limit ?? (since > 0 ? Infinity : usualLimit)];
  for (let offset = 0; ids.size < most; offset += pageJobs) {
    const { jobs } = await history.search({ state: "Succeeded", search, offset, limit: pageJobs });
    const recent = jobs.filter(({ submitted }) => submitted >= since);
    for (const { id } of recent) ids.add(id);
    if (recent.length < pageJobs) break;
  }
  return [...ids].slice(0, most);
}

/** Files lie under their own paths, and results and the new files of tables under their statements. */
async function keep(played: readonly Played[], shelf: Shelf, folder: string): Promise<void> {
  for (const [index, outcome] of played.entries()) {
    for (const [name, at] of rowOutputs(outcome.plan)) {
      const { output, pieces } = contentOf(outcome, at, shelf);
      const isFile = !["table", "result"].includes(output.target.kind);
      const own = `statement-${index + 1}/${name.replace(/^the /, "").replace(/[^\w.]/g, "-")}`;
      for (const piece of pieces.filter((each) => shelf.has(each))) {
        const to = join(folder, isFile ? posix.join("/", piece.path) : join(own, posix.basename(piece.path)));
        mkdirSync(dirname(to), { recursive: true });
        copyFileSync(await shelf.volume.localPath(piece), to, constants.COPYFILE_FICLONE);
      }
    }
  }
}

async function playJob(
  record: JobRecord,
  origin: Origin,
  workshop: Workshop,
  flags: PlaybackFlags,
): Promise<JobPlayback> {
  const { id, name, state } = record.job;
  if (state !== "Succeeded" || record.statements.length === 0) {
    const reason = state === "Succeeded" ? "its record has no plan" : `its state is ${state}, so it has no results`;
    return { id, name, verdict: "not-compared", reason, statements: [] };
  }
  if (record.statements.some(({ plan }) => plan.connections))
    return { id, name, verdict: "not-compared", reason: "it uses a connection to another system", statements: [] };
  const [now, folder] = [await origin.catalog(), workshop.newFolder()];
  return origin
    .reading(async (volume) => {
      const shelf = new Shelf(volume, folder, workshop, origin.folders);
      const judge = new Judge(record, await pastOf(record, now, volume), shelf, now, origin);
      const { playback, played } = await judge.play();
      if (flags.keep === undefined || !played.some(({ plan }) => rowOutputs(plan).size > 0)) return playback;
      const kept = resolve(flags.keep, id.replace(/[^\w-]/g, "_"));
      await keep(played, shelf, kept);
      return { ...playback, kept };
    })
    .finally(() => rmSync(folder, { recursive: true, force: true }));
}

export async function playback(named: readonly string[], flags: PlaybackFlags): Promise<number> {
  if (named.length > 0 && (flags.since ?? flags.search ?? flags.limit) !== undefined)
    throw badUsage("name jobs, or choose them with --since, --search and --limit, but not both");
  const jobs = await Workshop.use(flags, async (workshop) => {
    const origin = await openOrigin(flags, workshop.scratch, workshop.signal);
    const ids = named.length > 0 ? [...new Set(named)] : await choose(origin, flags);
    if (ids.length === 0) throw notFound("succeeded job in the history that matches");
    const done: JobPlayback[] = [];
    let hasWarned = false;
    for (const id of ids) {
      const play = async (): Promise<JobPlayback> => {
        const record = await origin.history.record(id);
        if (!hasWarned && record.statements.some(({ plan }) => plan.code)) {
          note(userCodeWarning);
          hasWarned = true;
        }
        return playJob(record, origin, workshop, flags);
      };
      // One job that cannot be played must neither end the rest nor pass for sound.
      const job = await play().catch((error): JobPlayback => {
        const reason = "it could not be played";
        return { id, name: "", verdict: "failed", reason, error: toOrreryError(error).toFailure(), statements: [] };
      });
      if (workshop.signal.aborted) throw cancelled();
      if (!flags.json)
        await print(
          jobLines(job)
            .map((line) => `${printable(line)}\n`)
            .join(""),
        );
      done.push(job);
    }
    return done;
  });
  if (flags.json) await printJson({ summary: summaryOf(jobs), jobs });
  else note(summaryLine(jobs));
  return jobs.some(({ verdict }) => verdict === "failed" || verdict === "changed") ? exitStatus.failed : exitStatus.ok;
}
