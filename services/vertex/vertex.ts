import { present } from "#lib/errors/assert.ts";
import { cancelled, outOfMemory } from "#lib/errors/codes/evaluation.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { type FileIo, type Workspace, withFiles } from "#lib/formats/file-io.ts";
import { openScan } from "#lib/formats/read.ts";
import type { Omissions } from "#lib/formats/scan-sql.ts";
import type { AttemptId, AttemptResult, VertexMetrics, VertexTask } from "#lib/plan/attempt.ts";
import type { JobPlan, Stage, StageInput, Step } from "#lib/plan/job-plan.ts";
import type { AttemptControl } from "#lib/plan/launcher.ts";
import { editOf, type OutputPart, rowsChangedBy } from "#lib/plan/output.ts";
import { omittedIn } from "#lib/plan/report.ts";
import { resultDigestOf } from "#lib/plan/result-digest.ts";
import { keyRangeSql, type Split, shareOf } from "#lib/plan/scan.ts";
import { findHeavyKey } from "./heavy-key.ts";
import { type JoinLimit, joinGuard } from "./join-guard.ts";
import { writeOutput } from "./output.ts";
import { readShuffleSql, type ShuffleFile, writeShuffle } from "./shuffle.ts";
import { Brake, keepChecking, watchSpill } from "./usage.ts";

/** Where an attempt finds and leaves its local files. Its kernel must be allowed all of them. */
export interface VertexSite {
  readonly workspace: Workspace;
  /** It is removed after the attempt. For user code it must exist. */
  readonly temporaryFolder: string;
  /** For the attempt's own shuffle output. */
  readonly shuffleFolder: string;
  /** What the attempt reads of one producer for one of its stage's inputs. Undefined if any of it is gone. */
  findShuffle(input: number, producer: AttemptId): readonly ShuffleFile[] | undefined;
  /** A new name at each call. */
  partPath(output: number): string;
  /** Where this is set, the parts must lie in the temporary folder. */
  readonly joinLimit?: JoinLimit | undefined;
  /** Set to run the user's code under a debugger, which is waited for. */
  readonly inspector?: { readonly port: number; onListening(url: string): void } | undefined;
  /** Only in the process that is meant for it. */
  readonly userCode?: UserCode;
}

export interface UserCode {
  prepare(io: FileIo): Promise<void>;
  operate(select: string, into: Extract<Step["into"], { kind: "operator" }>, io: FileIo): Promise<void>;
  readonly output: FileIo["runOutputter"];
}

/** A relation that generated code may name. */
interface BoundInput {
  readonly sql: string;
  readonly bytes: number;
  readonly omissions?: Omissions | undefined;
  /** A better explanation than the kernel's for the failure of a query that read it. */
  diagnose?(): Promise<Error | undefined>;
}

type FileInput = StageInput & { readonly kind: "files"; readonly splits: Split[] };

const progressIntervalMs = 100;

/** One attempt at one vertex: its stage's steps, in turn, on one kernel. */
export class VertexAttempt {
  private readonly stage: Stage;
  private readonly scans: FileInput[];
  private readonly inputs = new Map<string, BoundInput>();
  private readonly parts: OutputPart[] = [];
  private readonly strains: Pick<VertexMetrics, "bytesSpilled" | "heavyKey"> = {};
  private rowsOut = 0;
  private partitionBytes: number[] = [];

  constructor(
    private readonly plan: JobPlan,
    private readonly task: VertexTask,
    private readonly site: VertexSite,
    private readonly control: AttemptControl,
  ) {
    const stage = present(plan.stages[task.stage], "the task's stage");
    this.stage = stage;
    this.scans = stage.inputs
      .filter((input) => input.kind === "files")
      .map((input) => ({ ...input, splits: shareOf(input.scan, task.vertex, stage.vertices) }));
  }

  async run(): Promise<AttemptResult> {
    const { workspace, temporaryFolder } = this.site;
    const brake = this.site.joinLimit && this.stage.joins ? new Brake(this.control.signal) : undefined;
    const { signal } = brake ?? this.control;
    const missing = this.bindShuffles();
    if (missing.length > 0) return { kind: "input-lost", producers: missing };
    const edited = this.stage.steps.flatMap(({ into }) =>
      into.kind === "output" ? (editOf(present(this.plan.outputs[into.output]))?.file ?? []) : [],
    );
    const files = [...this.scans.flatMap(({ splits }) => splits.map((split) => split.file)), ...edited];
    try {
      try {
        await withFiles(workspace, files, { signal, temporaryFolder }, (io) => this.runSteps(io, brake));
      } finally {
        brake?.throwIfPulled();
        // A file that changed while it was read voids the result, and explains a failure better than anything else.
        if (!signal.aborted) await Promise.all(files.map((file) => workspace.volume.localPath(file)));
      }
    } catch (error) {
      const lost = this.bindShuffles();
      if (lost.length > 0) return { kind: "input-lost", producers: lost };
      return { kind: "failed", failure: toOrreryError(error).toFailure() };
    }
    const { parts, rowsOut, partitionBytes, bytesIn } = this;
    const bytesShuffled = partitionBytes.reduce((total, bytes) => total + bytes, 0);
    const omissions = [...this.inputs.values()].map((input) => input.omissions);
    const rowsChanged = rowsChangedBy(parts, this.plan.outputs);
    const changed = { ...(rowsChanged !== undefined && { rowsChanged }), ...resultDigestOf(parts, this.plan.outputs) };
    const metrics = { rowsOut, bytesIn, bytesShuffled, ...changed, ...this.strains, ...omittedIn(omissions) };
    const notes = omissions.flatMap((each) => each?.notes ?? []);
    return { kind: "succeeded", parts, metrics, partitionBytes, ...(notes.length > 0 && { notes }) };
  }

  private get bytesIn(): number {
    return [...this.inputs.values()].reduce((total, input) => total + input.bytes, 0);
  }

  /** Returns the producers whose output is not all there. */
  private bindShuffles(): AttemptId[] {
    const lost: AttemptId[] = [];
    for (const [index, input] of this.stage.inputs.entries()) {
      if (input.kind !== "stage") continue;
      const files = present(this.task.producers[index]).flatMap((producer) => {
        const found = this.site.findShuffle(index, producer);
        if (!found) lost.push(producer);
        return found ?? [];
      });
      const bytes = files.reduce((total, file) => total + file.bytes, 0);
      this.inputs.set(input.name, { sql: readShuffleSql(files, input.columns), bytes });
    }
    return lost;
  }

  private async runSteps(io: FileIo, brake: Brake | undefined): Promise<void> {
    for (const input of this.scans) if (!input.chosenBy) await this.open(input, input.splits, io);
    await this.site.userCode?.prepare(io);
    const { steps, name } = this.stage;
    const { joinLimit, temporaryFolder, shuffleFolder } = this.site;
    const unopened = this.scans.flatMap(({ chosenBy, splits }) => (chosenBy ? splits : []));
    const bytesIn = unopened.reduce((bytes, { start, end }) => bytes + end - start, this.bytesIn);
    const vertex = { stage: name, bytesIn, folders: [temporaryFolder, shuffleFolder] };
    const checkGrowth = brake && joinLimit && joinGuard(joinLimit, vertex, io.kernel);
    const { onProgress } = this.control;
    let stepsDone = 0;
    let timer: NodeJS.Timeout | undefined;
    if (onProgress) {
      const shareOfQuery = await io.kernel.trackProgress();
      let furthest = 0;
      timer = setInterval(() => {
        furthest = Math.max(furthest, stepsDone + shareOfQuery());
        onProgress(furthest / steps.length);
      }, progressIntervalMs);
    }
    const stopChecking = checkGrowth && keepChecking(checkGrowth, brake.pull);
    const endSpill = watchSpill(io.kernel.spillFolder);
    try {
      for (const step of steps) {
        await this.runStep(step, io).catch((error) => this.explainFailure(step, error));
        stepsDone++;
      }
      checkGrowth?.();
    } finally {
      const bytesSpilled = endSpill();
      if (bytesSpilled > 0) this.strains.bytesSpilled = bytesSpilled;
      stopChecking?.();
      clearInterval(timer);
    }
  }

  private async open({ name, scan }: FileInput, splits: readonly Split[], io: FileIo): Promise<void> {
    const opened = await openScan(scan, splits, { ...io, isJoined: this.stage.joins });
    const range = keyRangeSql(scan, this.task.vertex, this.stage.vertices);
    this.inputs.set(name, range ? { ...opened, sql: `SELECT * FROM (${opened.sql}) WHERE ${range}` } : opened);
  }

  private selectOf({ sql, reads }: Pick<Step, "sql" | "reads">): string {
    // Left to itself the kernel may materialise a named query, and then pushes no filter into its scan.
    const bindings = reads.map(
      (name) => `${name} AS NOT MATERIALIZED (${present(this.inputs.get(name), `the input ${name}`).sql})`,
    );
    return bindings.length > 0 ? `WITH ${bindings.join(", ")} ${sql}` : sql;
  }

  /** The scans whose files depend on what earlier steps have found. */
  private async openChosen({ reads }: Step, io: FileIo): Promise<void> {
    for (const input of this.scans) {
      const { name, splits, chosenBy } = input;
      if (!chosenBy || !reads.includes(name)) continue;
      const values = new Set<string | null | undefined>(
        (await io.kernel.query(this.selectOf(chosenBy))).rows.flat().map(String),
      );
      const chosen = splits.filter(({ file }) => values.has(file.virtualValues[chosenBy.virtualField]));
      await this.open(input, chosen, io);
    }
  }

  private async runStep(step: Step, io: FileIo): Promise<void> {
    await this.openChosen(step, io);
    const [{ columns, into }, select] = [step, this.selectOf(step)];
    switch (into.kind) {
      case "table":
        await io.kernel.query(`CREATE TEMPORARY TABLE ${into.name} AS ${select}`);
        break;
      case "operator":
        await present(this.site.userCode).operate(select, into, io);
        break;
      case "shuffle": {
        const place = { folder: this.site.shuffleFolder, partitions: into.partitions };
        const { rows, partitionBytes } = await writeShuffle(io.kernel, select, columns, place);
        this.rowsOut += rows;
        this.partitionBytes = partitionBytes;
        const written = { folder: place.folder, rows, partitionBytes, vertices: this.stage.vertices };
        const heavyKey = await findHeavyKey(io.kernel, step, written);
        if (heavyKey) this.strains.heavyKey = heavyKey;
        break;
      }
      case "output": {
        const output = present(this.plan.outputs[into.output], "the step's output");
        const newPartPath = (): string => this.site.partPath(into.output);
        const place = {
          index: into.output,
          output,
          vertex: this.task.vertex,
          vertices: this.stage.vertices,
          newPartPath,
        };
        const parts = await writeOutput(select, columns, place, { ...io, runOutputter: this.site.userCode?.output });
        for (const part of parts) {
          this.parts.push(part);
          this.rowsOut += part.rows;
        }
        break;
      }
    }
  }

  private async explainFailure(step: Step, error: unknown): Promise<never> {
    const { code } = toOrreryError(error);
    if (code === cancelled.code || code === outOfMemory.code || code.startsWith("USER_CODE")) throw error;
    for (const name of step.reads) {
      // The failure may have left the kernel unusable, and then it is itself the best explanation.
      const cause = await this.inputs
        .get(name)
        ?.diagnose?.()
        .catch(() => undefined);
      if (cause) throw cause;
    }
    throw error;
  }
}
