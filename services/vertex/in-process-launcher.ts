import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { present } from "#lib/errors/assert.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { AttemptId, AttemptResult, VertexTask } from "#lib/plan/attempt.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { AttemptControl, Launcher } from "#lib/plan/launcher.ts";
import { findShuffleFiles, partitionsRead } from "./shuffle.ts";
import { UserHosts } from "./user-code/hosts.ts";
import type { VertexSite } from "./vertex.ts";

export interface JobFolders {
  /** The job's own folder inside the workspace's scratch folder. */
  readonly scratch: string;
  /** Where the parts of an output go. */
  partFolder(output: number): string;
}

/** Runs a job's vertices in this process, on the workspace's kernels. */
export class InProcessLauncher implements Launcher {
  private readonly partPaths = new Map<AttemptId, string[]>();
  private readonly hosts = new UserHosts();

  constructor(
    private readonly plan: JobPlan,
    private readonly workspace: Workspace,
    private readonly folders: JobFolders,
  ) {}

  async run(task: VertexTask, control: AttemptControl): Promise<AttemptResult> {
    const temporaryFolder = join(this.folders.scratch, `temporary-${task.attempt}`);
    const partPaths: string[] = [];
    this.partPaths.set(task.attempt, partPaths);
    const partPath = (output: number): string => {
      const path = join(this.folders.partFolder(output), `part-${output}-${task.attempt}-${partPaths.length}`);
      partPaths.push(path);
      return path;
    };
    const { inputs, code } = present(this.plan.stages[task.stage], "the task's stage");
    const site: VertexSite = {
      workspace: this.workspace,
      temporaryFolder,
      shuffleFolder: this.shuffleFolder(task.attempt),
      findShuffle: (input, producer) =>
        findShuffleFiles(this.shuffleFolder(producer), partitionsRead(task, present(inputs[input]))),
      partPath,
    };
    // Most attempts need no folder of their own, and making one costs a small query a tenth of its time.
    mkdirSync(code ? temporaryFolder : this.folders.scratch, { recursive: true });
    try {
      return await this.hosts.run(this.plan, task, site, control);
    } finally {
      rmSync(temporaryFolder, { recursive: true, force: true });
    }
  }

  close(): Promise<void> {
    return this.hosts.close();
  }

  release(attempt: AttemptId): void {
    rmSync(this.shuffleFolder(attempt), { recursive: true, force: true });
  }

  discard(attempt: AttemptId): void {
    this.release(attempt);
    for (const path of this.partPaths.get(attempt) ?? []) rmSync(path, { force: true });
    this.partPaths.delete(attempt);
  }

  shuffleFolder(attempt: AttemptId): string {
    return join(this.folders.scratch, `shuffle-${attempt}`);
  }
}
