// What a job itself wrote, where that is still there as the job left it.
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { present } from "#lib/errors/assert.ts";
import type { JobRecord, StatementTrace } from "#lib/history/record.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import { joinDigests } from "#lib/plan/result-digest.ts";
import type { FileVersion, VolumeReader } from "#lib/volume/volume.ts";
import { goneAmong, type Origin } from "../rerun/origin.ts";
import { belongsTo, type Content, fileContent, tableContent } from "./contents.ts";
import type { Outcome } from "./sandbox.ts";

/** A file system's clock lags the process's by a tick. */
const tickMs = 20;
/** A job lists no more of its outputs. */
const maxListedOutputs = 10_000;

export class Originals {
  constructor(
    private readonly record: JobRecord,
    private readonly volume: VolumeReader,
    private readonly catalog: CatalogSnapshot,
    private readonly history: Origin["history"],
  ) {}

  async content(trace: StatementTrace, output: JobOutput, played: Outcome): Promise<Content | undefined> {
    if (output.target.kind === "result") return undefined;
    return output.target.kind === "table" ? this.table(trace, output, played) : this.files(trace, output);
  }

  /** A file is the statement's own if it was last changed while that ran, and no other job wrote it meanwhile. */
  private async files(trace: StatementTrace, output: JobOutput): Promise<Content | undefined> {
    const { job, statements } = this.record;
    if (job.outputs.length >= maxListedOutputs) return undefined;
    const until = statements.find(({ index }) => index > trace.index)?.started ?? job.ended ?? 0;
    const files: FileVersion[] = [];
    for (const path of job.outputs.filter((each) => belongsTo(output, each))) {
      const entry = await this.volume.stat(path);
      if (entry?.kind !== "file") return undefined;
      const { modified = 0 } = entry;
      if (modified < trace.started - tickMs || modified > until) return undefined;
      files.push(entry);
    }
    const writers = files[0] && (await this.history.search({ wrote: files[0].path, state: "Succeeded", limit: 10 }));
    const hasRival = writers?.jobs.some(
      ({ id, submitted, ended = 0 }) => id !== job.id && ended > trace.started && submitted <= until + tickMs,
    );
    return hasRival ? undefined : fileContent(output, files);
  }

  /** Each write raises a table's version, so one with the version that playing gives has had no other since. */
  private async table(trace: StatementTrace, output: JobOutput, played: Outcome): Promise<Content | undefined> {
    if (output.target.kind !== "table") return undefined;
    const { name, tableId, revision = 0 } = output.target;
    const writes = ({ outputs }: JobPlan): string => outputs.map(({ target }) => target.kind).join();
    const version = played.after.tables.get(name)?.version;
    if (writes(trace.plan) !== writes(played.plan) || version === played.before.tables.get(name)?.version)
      return undefined;
    const later = this.record.statements
      .filter(({ index }) => index > trace.index)
      .flatMap(({ plan }) => plan.basis?.tables.filter((entry) => entry.name === name && !entry.seen) ?? []);
    // A transaction's write may never have been committed.
    const isHeld = trace.plan.catalogChanges[0]?.kind === "transaction";
    const table = [later[0]?.was, isHeld ? undefined : this.catalog.tables.get(name)].find(
      (each) => each?.id === tableId && each.version === version && (each.revision ?? 0) === revision,
    );
    if (!table) return undefined;
    const held = new Set(played.after.tables.get(name)?.files.map(({ path }) => path));
    const own = table.files.filter(({ path }) => !held.has(path));
    if ((await goneAmong(own, this.volume)).length > 0) return undefined;
    return tableContent(output, name, { tables: new Map([[name, table]]) });
  }
}

/** Of the statement's result, if it has just one and every vertex has left a digest of its share. */
export function recordedDigest({ plan, stages, attempts }: StatementTrace): number | undefined {
  const results = plan.outputs.flatMap(({ target }, at) => (target.kind === "result" ? [at] : []));
  if (results.length !== 1) return undefined;
  const digests: number[] = [];
  for (const [at, { steps }] of plan.stages.entries()) {
    if (!steps.some(({ into }) => into.kind === "output" && into.output === results[0])) continue;
    const won = attempts.filter(({ stage, state }) => stage === at && state === "succeeded");
    const own = won.flatMap(({ metrics }) => metrics?.resultDigest ?? []);
    if (own.length !== won.length || own.length !== present(stages[at]).vertices) return undefined;
    digests.push(...own);
  }
  return digests.length > 0 ? joinDigests(digests) : undefined;
}
