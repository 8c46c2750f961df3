import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import pMap from "p-map";
import { describePath } from "#lib/cluster/access.ts";
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { locationOf } from "#lib/cluster/worker-api.ts";
import type { OpenConnection } from "#lib/connectors/connection.ts";
import { Connectors } from "#lib/connectors/connectors.ts";
import { withRemotes } from "#lib/connectors/volume.ts";
import { present } from "#lib/errors/assert.ts";
import { unavailable } from "#lib/errors/codes/cluster.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { DecodedCopies } from "#lib/formats/parquet/decoded/copies.ts";
import type { KernelPool } from "#lib/kernel/pool.ts";
import type { AttemptResult, Span } from "#lib/plan/attempt.ts";
import type { JobPlan, Stage } from "#lib/plan/job-plan.ts";
import type { OutputPart } from "#lib/plan/output.ts";
import { targetName } from "#lib/plan/output.ts";
import { writeStream } from "#lib/store/writer.ts";
import type { FileCache } from "#lib/volume/cache.ts";
import { CacheReader, streamOpener } from "#lib/volume/cache-reader.ts";
import type { VolumeReader } from "#lib/volume/volume.ts";
import { observeAttempt } from "../metrics.ts";
import { areWhole, findShuffleFiles, isAmong, type PartitionFile } from "../shuffle.ts";
import { Brake } from "../usage.ts";
import type { UserHosts } from "../user-code/hosts.ts";
import type { VertexSite } from "../vertex.ts";
import type { Disk } from "./disk.ts";
import { type Keeper, keeperOf } from "./kept-parts.ts";
import { bytesToStore, type CheckedFile, checksumOf } from "./local-files.ts";
import { InputPull, type PullSite } from "./pull.ts";
import type { ResultShelf } from "./results.ts";
import type { Slots } from "./slots.ts";

/** What all of a worker's jobs share. */
export interface WorkerParts {
  readonly slots: Slots;
  readonly cache: FileCache;
  readonly decoded?: DecodedCopies | undefined;
  readonly results: ResultShelf;
  readonly disk: Disk;
  readonly joinFloorBytes: number;
  /** False in a pool, whose pods outlive a job. */
  readonly runsUserCode: boolean;
}

export type SealedFile = PartitionFile & CheckedFile;

export interface Assignment extends Omit<PullSite, "folder" | "signal"> {
  readonly job: string;
  readonly vc: string;
  readonly metadata: MetadataClient;
  readonly plan: JobPlan;
  readonly connections?: readonly OpenConnection[] | undefined;
  readonly hosts: UserHosts;
  readonly keepsResults: boolean;
  readonly isExpress?: boolean | undefined;
  readonly maxJoinGrowth?: number | undefined;
  /** A name that no other attempt has had. */
  readonly folder: string;
}

const concurrentUploads = 4;

/** An attempt on a worker, from its wait for a slot until its files are deleted. */
export class WorkerAttempt {
  share = 0;
  result: AttemptResult | undefined;
  /** Never fails. */
  readonly ended: Promise<void>;
  readonly resultNames: string[] = [];
  private shuffle: readonly SealedFile[] | undefined;
  private readonly stopper = new AbortController();

  constructor(
    private readonly parts: WorkerParts,
    private readonly assignment: Assignment,
  ) {
    const observe = observeAttempt(assignment.job, assignment.task);
    this.ended = (parts.decoded?.chores.yieldingTo(() => this.run()) ?? this.run())
      .catch((error): AttemptResult => ({ kind: "failed", failure: toOrreryError(error).toFailure() }))
      .then((result) => {
        const isOutage = result.kind === "failed" && result.failure.code === unavailable.code;
        this.result = isOutage ? { kind: "abandoned", cause: "outage", reason: result.failure.message } : result;
        observe(this.result);
        if (result.kind !== "succeeded") this.release();
      });
  }

  shuffleFiles(partitions: Span | undefined): SealedFile[] | undefined {
    const files = this.shuffle?.filter((file) => isAmong(file, partitions));
    return files && areWhole(files) ? files : undefined;
  }

  release(): void {
    this.shuffle = undefined;
    this.parts.disk.letGo(this.assignment.folder);
    rmSync(this.assignment.folder, { recursive: true, force: true });
  }

  /** Leaves only its results. */
  async stop(): Promise<void> {
    this.stopper.abort();
    await this.ended;
    this.release();
  }

  private async run(): Promise<AttemptResult> {
    const { plan, task, folder } = this.assignment;
    const { slots, disk } = this.parts;
    const stage = present(plan.stages[task.stage], "the task's stage");
    const brake = new Brake(this.stopper.signal);
    const work = (kernels: KernelPool): Promise<AttemptResult> =>
      disk.watching(folder, brake, () => this.runInSlot(stage, kernels, brake.signal));
    const running = this.assignment.isExpress
      ? slots.useExpress(work)
      : slots.use(task.alone ?? false, brake.signal, work);
    const result = await running.finally(() => brake.throwIfPulled());
    // It may have been too quick to be watched.
    if (this.shuffle) disk.keep(folder);
    return result;
  }

  private async runInSlot(stage: Stage, kernels: KernelPool, signal: AbortSignal): Promise<AttemptResult> {
    const { plan, task, folder, metadata, vc, maxJoinGrowth: growth } = this.assignment;
    const [temporaryFolder, shuffleFolder] = [join(folder, "temporary"), join(folder, "shuffle")];
    const describe = (path: string): string => describePath(vc, path);
    const reader = new CacheReader(this.parts.cache, streamOpener(metadata, signal), describe, signal);
    const pull = new InputPull({ ...this.assignment, folder: temporaryFolder, signal });
    const connectors = new Connectors(async () => this.assignment.connections ?? []);
    const volume = withRemotes(volumeOf(reader, pull), {
      connectors,
      cache: () => this.parts.cache,
      folder: temporaryFolder,
      signal,
    });
    let partCount = 0;
    const site: VertexSite = {
      workspace: { volume, kernels, scratch: temporaryFolder, decoded: this.parts.decoded },
      temporaryFolder,
      shuffleFolder,
      findShuffle: (input, producer) => pull.filesOf(input, producer),
      partPath: () => join(temporaryFolder, `part-${partCount++}`),
      joinLimit: growth ? { growth, floorBytes: this.parts.joinFloorBytes } : undefined,
    };
    const onProgress = (share: number): void => {
      this.share = share;
    };
    mkdirSync(temporaryFolder, { recursive: true });
    try {
      await pull.run(stage);
      const result = await this.assignment.hosts.run(plan, task, site, { signal, onProgress });
      if (result.kind === "input-lost") return { ...result, unreachable: pull.unreachable };
      if (result.kind !== "succeeded") return result;
      const keep = keeperOf(result.parts, plan.outputs, metadata, signal);
      if (stage.steps.some(({ into }) => into.kind === "shuffle")) await this.seal(shuffleFolder);
      const published = await pMap(result.parts, (part) => this.publish(part, keep), {
        concurrency: concurrentUploads,
      });
      return { ...result, parts: published.flat() };
    } finally {
      volume.close();
      reader.close();
      // After the answer, which a small query's caller is waiting for.
      setImmediate(() => rmSync(this.shuffle ? temporaryFolder : folder, { recursive: true, force: true }));
    }
  }

  private async seal(folder: string): Promise<void> {
    const sealed: SealedFile[] = [];
    for (const file of present(findShuffleFiles(folder, undefined), "the attempt's shuffle output")) {
      sealed.push({ ...file, checksum: await checksumOf(file) });
    }
    this.shuffle = sealed;
  }

  /** Rows that nobody will ask for are left out. */
  private async publish(part: OutputPart, keep: Keeper): Promise<OutputPart[]> {
    const { job, plan, metadata, keepsResults } = this.assignment;
    const { target } = present(plan.outputs[part.output], "a part's output");
    if (target.kind === "result") {
      if (!keepsResults || part.rows === 0) return [];
      this.parts.disk.makeRoom(0);
      const name = this.parts.results.add(job, part.location, part.bytes);
      this.resultNames.push(name);
      return [{ ...part, location: name }];
    }
    const options = { target: targetName(target), affinity: part.affinity, signal: this.stopper.signal };
    if (part.kept) return [{ ...part, location: locationOf(await keep(part, options)) }];
    const bytes = bytesToStore(part, target);
    const pieces = bytes ? await writeStream(metadata, bytes, options) : [];
    return [{ ...part, location: locationOf(pieces) }];
  }
}

/** A vertex is told its files, and may not look for others. */
function volumeOf(reader: CacheReader, pull: InputPull): VolumeReader {
  return {
    cached: true,
    stat: async () => undefined,
    list: async () => [],
    localPath: async (file) => pull.pathOf(file) ?? reader.localPath(file),
    fetch: async (file, ranges, signal) => (pull.pathOf(file) ? undefined : reader.fetch(file, ranges, signal)),
    describe: reader.describe,
  };
}
