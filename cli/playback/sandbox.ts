// Where played statements commit: a catalog in memory and files in scratch, laid over a volume that can only be read.
import { randomUUID } from "node:crypto";
import { mkdtempSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { played, stepsOf } from "#lib/catalog/pending.ts";
import { applyTransaction, type CatalogState, emptyCatalog } from "#lib/catalog/state.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import { isMemberOf, type OutputParts } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { immutableVersion } from "#lib/volume/folder-volume.ts";
import { normalizePath } from "#lib/volume/path.ts";
import type { Entry, FileVersion, VolumeReader } from "#lib/volume/volume.ts";
import { runJob } from "#services/job-manager/run-job.ts";
import { assembleOutputs } from "#services/metadata/folder/outputs.ts";
import { InProcessLauncher } from "#services/vertex/in-process-launcher.ts";

import type { Workshop } from "../rerun/workshop.ts";
import type { Past } from "./past.ts";

const keyOf = ({ path, version }: FileVersion): string => `${version} ${path}`;

/** The origin's files, and those that have been played, which their versions tell apart. */
export class Shelf {
  private readonly locations = new Map<string, string>();

  constructor(
    readonly origin: VolumeReader,
    /** Where played files lie. */
    readonly folder: string,
    readonly workshop: Workshop,
    private readonly originFolders: readonly string[],
  ) {}

  get signal(): AbortSignal {
    return this.workshop.signal;
  }

  workspace(attempts?: number): Workspace {
    return this.workshop.workspace(this.volume, this.originFolders, attempts);
  }

  has(file: FileVersion): boolean {
    return this.locations.has(keyOf(file));
  }

  add(location: string, path: string, version: string = randomUUID()): FileVersion {
    const file = { path, version, size: statSync(location).size };
    this.locations.set(keyOf(file), location);
    return file;
  }

  get volume(): VolumeReader {
    const { origin, locations } = this;
    return {
      cached: origin.cached === true,
      stat: (path) => origin.stat(path),
      list: (folder) => origin.list(folder),
      describe: (path) => origin.describe(path),
      localPath: async (file) => locations.get(keyOf(file)) ?? origin.localPath(file),
      fetch: async (file, ranges, signal) =>
        locations.has(keyOf(file)) ? undefined : origin.fetch(file, ranges, signal),
    };
  }
}

/** What one statement has made. */
export interface Outcome {
  readonly plan: JobPlan;
  readonly ms: number;
  readonly parts: OutputParts;
  /** The user's files. */
  readonly files: readonly FileVersion[];
  readonly before: CatalogSnapshot;
  readonly after: CatalogSnapshot;
}

export class Sandbox {
  /** The files that the compiler has met, and that the job cannot have seen as they are. */
  readonly newer = new Set<string>();
  private state: CatalogState;
  /** Null where a played statement has removed the file. */
  private readonly files: Map<string, FileVersion | null>;

  constructor(
    private readonly shelf: Shelf,
    private readonly start: Past,
  ) {
    this.state = { ...emptyCatalog, ...start.catalog };
    this.files = new Map(start.files.map((file) => [file.path, file]));
  }

  get catalog(): CatalogSnapshot {
    return this.state;
  }

  workspace(attempts?: number): Workspace {
    const volume = { ...this.shelf.volume, stat: this.stat.bind(this), list: this.list.bind(this) };
    return { ...this.shelf.workspace(attempts), volume };
  }

  async run(plan: JobPlan, signal: AbortSignal): Promise<Outcome> {
    const [before, started] = [this.seenBy(plan), performance.now()];
    const scratch = mkdtempSync(join(this.shelf.folder, "run-"));
    const tokens = this.shelf.workshop.tokensFor(plan);
    const workspace = this.workspace(tokens);
    const launcher = new InProcessLauncher(plan, workspace, { scratch, partFolder: () => scratch });
    let made: Pick<Outcome, "parts" | "files"> = { parts: [], files: [] };
    const commit = async (parts: OutputParts): Promise<void> => {
      made = { parts, files: await this.commit(plan, parts, workspace.volume, signal) };
    };
    const { failure } = await runJob(plan, { launcher, committer: { commit }, tokens, signal }).finally(() =>
      launcher.close(),
    );
    if (failure) throw new OrreryError(failure);
    return { plan, ms: performance.now() - started, ...made, before, after: this.seenBy(plan) };
  }

  private async commit(
    { outputs, catalogChanges }: JobPlan,
    parts: OutputParts,
    volume: VolumeReader,
    signal: AbortSignal,
  ): Promise<FileVersion[]> {
    const job = randomUUID();
    const { userFiles, tableFiles, tableWrites, replaced } = await assembleOutputs(job, outputs, parts, volume, signal);
    this.state = applyTransaction(this.state, {
      job,
      time: this.start.time,
      catalogChanges,
      tableWrites,
      collected: [],
    });
    for (const { location, path } of tableFiles) this.shelf.add(location, path, immutableVersion);
    for (const path of replaced.flatMap(({ files }) => files)) this.files.set(path, null);
    for (const { target } of outputs) {
      if (target.kind !== "file-set") continue;
      const pattern = normalizePath(target.pattern);
      for (const { path } of await this.list(posix.dirname(pattern)))
        if (isMemberOf(pattern, path)) this.files.set(path, null);
    }
    const files = userFiles.map(({ location, path }) => this.shelf.add(location, path));
    for (const file of files) this.files.set(file.path, file);
    return files;
  }

  /** With what the plan's transaction is holding back. */
  private seenBy({ catalogChanges: [control] }: JobPlan): CatalogSnapshot {
    const isHeld = control?.kind === "transaction" && control.does === "hold";
    return isHeld ? played(this.state, stepsOf(this.state, control.id)) : this.state;
  }

  private async stat(written: string): Promise<Entry | undefined> {
    const path = normalizePath(written);
    const [own, real] = [this.files.get(path), await this.shelf.origin.stat(path)];
    if (own !== undefined) return own ? this.entryOf(own, real) : undefined;
    if (real && !this.isOld(real)) this.newer.add(this.shelf.origin.describe(path));
    return real ?? (this.laidUnder(path).length > 0 ? { kind: "folder", path } : undefined);
  }

  private async list(written: string): Promise<Entry[]> {
    const folder = normalizePath(written);
    const real = new Map((await this.shelf.origin.list(folder)).map((entry) => [entry.path, entry]));
    const entries = new Map([...real].filter(([path, entry]) => this.isOld(entry) && !this.files.has(path)));
    for (const file of this.laidUnder(folder)) {
      const path = posix.join(folder, posix.relative(folder, file.path).split("/")[0] ?? "");
      entries.set(path, path === file.path ? this.entryOf(file, real.get(path)) : { kind: "folder", path });
    }
    return [...entries.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  private isOld(entry: Entry): boolean {
    return entry.kind === "folder" || ((entry.modified ?? 0) <= this.start.time && !this.start.written.has(entry.path));
  }

  private entryOf(file: FileVersion, real: Entry | undefined): Entry {
    return real?.kind === "file" && real.version === file.version
      ? { ...real, ...file }
      : { kind: "file", ...file, modified: this.start.time };
  }

  private laidUnder(folder: string): FileVersion[] {
    const prefix = posix.join(folder, "/");
    return [...this.files.values()].flatMap((file) => (file?.path.startsWith(prefix) ? [file] : []));
  }
}
