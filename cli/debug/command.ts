import { mkdirSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { cancelled, internalError } from "#lib/errors/codes/evaluation.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { type Failure, OrreryError } from "#lib/errors/error.ts";
import type { AttemptResult } from "#lib/plan/attempt.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { counted } from "#lib/text/amounts.ts";
import { UserHosts } from "#services/vertex/user-code/hosts.ts";
import type { VertexSite } from "#services/vertex/vertex.ts";
import { exitStatus } from "../exit-status.ts";
import { errorJson, errorLines } from "../output/errors.ts";
import { printJson, type ReportFlags } from "../output/report.ts";
import { note } from "../output/streams.ts";
import { openOrigin } from "../rerun/origin.ts";
import { type BudgetFlags, userCodeWarning, Workshop } from "../rerun/workshop.ts";
import { download } from "./download.ts";
import { sourcesOf, withLocalCode } from "./sources.ts";
import { stageOf } from "./upstream.ts";
import { inputsFolder, type Manifest, manifestName, pathOfInput, readManifest, volumeOf } from "./vertex-folder.ts";

interface DebugFlags extends ReportFlags, BudgetFlags {
  readonly dir?: string;
  readonly inspect?: boolean;
  readonly port: number;
}

const shown = (path: string): string => (relative(".", path).startsWith("..") ? path : relative(".", path) || ".");

function warnOfCode({ code }: JobPlan): void {
  if (code) note(userCodeWarning);
}

async function obtain(
  job: string | undefined,
  folder: string,
  flags: DebugFlags,
  workshop: Workshop,
): Promise<Manifest> {
  const held = readManifest(folder);
  if (held && (job === undefined || held.job === job)) {
    warnOfCode(held.plan);
    return held;
  }
  if (job === undefined)
    throw badUsage(`${folder} has no ${manifestName}`).hinting("name a job, or its folder with --dir");
  const origin = await openOrigin(flags, workshop.scratch, workshop.signal);
  const record = await origin.history.record(job);
  const last = record.statements.at(-1);
  if (last && record.job.state === "Failed") warnOfCode(last.plan);
  return download(record, folder, origin, workshop);
}

async function runVertex(
  folder: string,
  manifest: Manifest,
  inspector: VertexSite["inspector"],
  workshop: Workshop,
): Promise<AttemptResult> {
  const { plan, stage, vertex } = manifest;
  const shuffles = manifest.shuffles.map((inputs) =>
    inputs.map((input) => ({ path: pathOfInput(folder, input), bytes: input.bytes })),
  );
  const [scratch, hosts] = [workshop.newFolder(), new UserHosts()];
  let parts = 0;
  const site: VertexSite = {
    workspace: workshop.workspace(volumeOf(folder, manifest), [realpathSync.native(inputsFolder(folder))]),
    temporaryFolder: join(scratch, "temporary"),
    shuffleFolder: join(scratch, "shuffle"),
    findShuffle: (input) => shuffles[input],
    partPath: () => join(scratch, `part-${parts++}`),
    inspector,
  };
  mkdirSync(site.temporaryFolder);
  const task = { attempt: 1, stage, vertex, producers: shuffles.map(() => [0]) };
  return hosts.run(plan, task, site, { signal: workshop.signal }).finally(() => hosts.close());
}

function inspectorFor(folder: string, { plan, ...ref }: Manifest, port: number): VertexSite["inspector"] {
  const { code, name } = stageOf(plan, ref);
  if (!code) throw badUsage(`stage ${name} runs no user code, so there is nothing to inspect`);
  const sources = [...sourcesOf(folder, plan).values()].flat().map(({ path }) => `  ${shown(path)}`);
  const onListening = (url: string): void =>
    note(
      `Debugger listening on ${url}`,
      "attach from chrome://inspect or an editor, and set breakpoints in:",
      ...sources,
    );
  return { port, onListening };
}

/** With a place in the folder's own copy of the file. */
function localFailure(failure: Failure): Failure {
  const { place } = failure;
  if (!place?.file.startsWith("file:")) return failure;
  return { ...failure, place: { ...place, file: shown(fileURLToPath(place.file)) } };
}

export function debug(job: string | undefined, flags: DebugFlags): Promise<number> {
  return Workshop.use(flags, (workshop) => debugIn(workshop, job, flags));
}

async function debugIn(workshop: Workshop, job: string | undefined, flags: DebugFlags): Promise<number> {
  const folder = resolve(flags.dir ?? (job === undefined ? "." : `debug-${job.replace(/\W/g, "").slice(0, 8)}`));
  const manifest = await obtain(job, folder, flags, workshop);
  const { vertex, failure: original, caveats } = manifest;
  const stage = stageOf(manifest.plan, manifest).name;
  const about = {
    job: manifest.job,
    dir: folder,
    stage,
    vertex,
    original: errorJson(new OrreryError(original)),
    caveats,
  };
  note(`vertex ${vertex} of stage ${stage} is in ${shown(folder)}`);

  const inspector = flags.inspect ? inspectorFor(folder, manifest, flags.port) : undefined;
  const { plan, edited } = await withLocalCode(folder, manifest.plan);
  if (edited.length > 0) note(`running it with your changes to ${edited.map(shown).join(", ")}`);
  const result = await runVertex(folder, { ...manifest, plan }, inspector, workshop);
  if (result.kind !== "succeeded" && result.kind !== "failed")
    throw internalError(`the vertex ended as ${result.kind}`);
  const error = result.kind === "failed" ? new OrreryError(localFailure(result.failure)) : undefined;
  if (error?.code === cancelled.code || error?.code === badUsage.code) throw error;
  note(...(result.notes ?? []), ...(error ? await errorLines(error) : []));

  const isSame = error?.code === original.code && error.message === original.message;
  const outcome = !error ? "succeeded" : isSame ? "reproduced" : "failed-otherwise";
  const rows = result.kind === "succeeded" ? result.metrics.rowsOut : undefined;
  if (isSame) note("the failure is reproduced");
  else {
    const now = rows === undefined ? "failed with another error" : `succeeded, and gave ${counted(rows, "row")}`;
    const lead = edited.length > 0 ? "with your changes" : "the failure did not repeat:";
    note(`${lead} the vertex ${now}`, `in the job it was ${original.code}: ${original.message}`);
    if (edited.length === 0) note(...caveats);
  }
  if (error) note(`run it again with: orrery job debug --dir ${shown(folder)}`);
  if (flags.json) await printJson({ ...about, outcome, edited, rows, error: error && errorJson(error) });
  return error ? exitStatus.failed : exitStatus.ok;
}
