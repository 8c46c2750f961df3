// Fills a folder with a job's failed vertex.
import { constants, copyFileSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { present } from "#lib/errors/assert.ts";
import { badUsage, cannotReproduce } from "#lib/errors/codes/job.ts";
import type { Failure } from "#lib/errors/error.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { AttemptTrace, JobRecord } from "#lib/history/record.ts";
import { type JobPlan, jobPlanVersion } from "#lib/plan/job-plan.ts";
import { counted, size } from "#lib/text/amounts.ts";
import { InProcessLauncher } from "#services/vertex/in-process-launcher.ts";
import { findShuffleFiles, partitionsRead } from "#services/vertex/shuffle.ts";
import { note } from "../output/streams.ts";
import { goneAmong, type Origin } from "../rerun/origin.ts";
import type { Workshop } from "../rerun/workshop.ts";
import { writeSources } from "./sources.ts";
import { filesReadBy, stageOf, Upstream } from "./upstream.ts";
import { type Input, inputsFolder, type Manifest, manifestName, manifestVersion } from "./vertex-folder.ts";

interface FailedVertex extends AttemptTrace {
  readonly plan: JobPlan;
  readonly failure: Failure;
}

const mostFilesNamed = 3;

/** The attempt whose error became the job's, or else the last that failed. */
function failedVertex({ job, statements }: JobRecord): FailedVertex {
  if (job.state !== "Failed") throw cannotReproduce(job.id, `it has not failed: its state is ${job.state}`);
  const last = statements.at(-1);
  if (last && last.plan.version !== jobPlanVersion)
    throw cannotReproduce(job.id, "its plan is in another version's format").hinting("use the version that ran it");
  const failed = last?.attempts.filter(({ state, failure }) => state === "failed" && failure) ?? [];
  const attempt = failed.find(({ failure }) => failure?.message === job.error?.message) ?? failed.at(-1);
  if (last && attempt && last.index >= job.statements)
    return { ...attempt, plan: last.plan, failure: present(attempt.failure) };
  throw cannotReproduce(job.id, `its record has no vertex that failed. The job's error was: ${job.error?.message}`);
}

function copier(folder: string): (from: string, name: string, bytes: number) => Input {
  let count = 0;
  return (from, name, bytes) => {
    const own = `${count++}-${name.replace(/[^\w.=-]/g, "_").slice(-100)}`;
    copyFileSync(from, join(inputsFolder(folder), own), constants.COPYFILE_FICLONE);
    return { name: own, bytes };
  };
}

async function fill(folder: string, record: JobRecord, workspace: Workspace, workshop: Workshop): Promise<Manifest> {
  const [{ volume }, failed] = [workspace, failedVertex(record)];
  const { plan, stage, vertex, failure } = failed;
  const upstream = new Upstream(plan, failed);
  const needed = [failed, ...upstream.vertices].flatMap((ref) => filesReadBy(plan, ref));
  const gone = (await goneAmong(needed, volume)).map(({ path }) => volume.describe(path));
  if (gone.length > 0) {
    const names = [...gone.slice(0, mostFilesNamed), ...(gone.length > mostFilesNamed ? ["..."] : [])].join(", ");
    throw cannotReproduce(
      record.job.id,
      `${counted(gone.length, "input")} changed or went since it ran: ${names}`,
    ).hinting("run the job again, and debug that run");
  }
  mkdirSync(inputsFolder(folder), { recursive: true, mode: 0o700 });
  const copy = copier(folder);
  const files: Manifest["files"] = {};
  const own = [...new Map(filesReadBy(plan, failed).map((file) => [file.path, file])).values()];
  if (own.length > 0)
    note(`copying ${counted(own.length, "file")}, ${size(own.reduce((sum, file) => sum + file.size, 0))}`);
  for (const file of own) {
    await volume.fetch(file, [{ start: 0, end: file.size }], workshop.signal);
    const input = copy(await volume.localPath(file), posix.basename(file.path), file.size);
    // Fails if it has changed meanwhile.
    await volume.localPath(file);
    files[file.path] = { ...input, shown: volume.describe(file.path) };
  }

  if (upstream.vertices.length > 0)
    note(`running the ${counted(upstream.vertices.length, "vertex", "vertices")} whose rows it read`);
  const scratch = workshop.newFolder();
  const launcher = new InProcessLauncher(plan, workspace, { scratch, partFolder: () => scratch });
  await upstream.run(launcher, workshop.signal).finally(() => launcher.close());
  const task = { ...failed, producers: upstream.producers(failed) };
  const shuffles = stageOf(plan, failed).inputs.map((input, at) =>
    present(task.producers[at])
      .flatMap((producer) => present(findShuffleFiles(launcher.shuffleFolder(producer), partitionsRead(task, input))))
      .map(({ path, bytes }) => copy(path, `${input.name}.parquet`, bytes)),
  );
  const unsteady = new Set(upstream.vertices.map((ref) => stageOf(plan, ref)).filter(({ repeatable }) => !repeatable));
  const caveats = [...unsteady].map(
    ({ name }) => `stage ${name}, whose rows were made again, may give others each time`,
  );
  if (failed.isSlice) caveats.push("it got only some of its partitions' rows in the job, and gets all of them here");
  if (failure.fault === "system") caveats.push("the failure was the system's, and may depend on the machine");
  writeSources(folder, plan);
  return { version: manifestVersion, job: record.job.id, plan, stage, vertex, failure, files, shuffles, caveats };
}

export async function download(
  record: JobRecord,
  folder: string,
  origin: Origin,
  workshop: Workshop,
): Promise<Manifest> {
  const existed = existsSync(folder);
  if (existed && readdirSync(folder).length > 0)
    throw badUsage(`${folder} is not empty`).hinting("name another with --dir");
  try {
    const manifest = await origin.reading((volume) =>
      fill(folder, record, workshop.workspace(volume, origin.folders), workshop),
    );
    writeFileSync(join(folder, record.script.language === "sql" ? "script.sql" : "script.scope"), record.script.script);
    writeFileSync(join(folder, manifestName), JSON.stringify(manifest));
    return manifest;
  } catch (error) {
    const made = existed ? readdirSync(folder).map((name) => join(folder, name)) : [folder];
    for (const path of made) rmSync(path, { recursive: true, force: true });
    throw error;
  }
}
