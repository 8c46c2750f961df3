import { existsSync, rmdirSync, rmSync } from "node:fs";
import { join, posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Transaction } from "#lib/catalog/transaction.ts";
import { commitUnfinished } from "#lib/errors/codes/store.ts";
import { systemCode } from "#lib/errors/system.ts";
import { FileLog } from "#lib/log/file-log.ts";
import { filesScannedBy } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { sync } from "#lib/volume/durable.ts";
import { type FolderVolume, tableFolder } from "#lib/volume/folder-volume.ts";
import { abandonedIn } from "#lib/volume/owner.ts";
import { storeFolderName } from "#lib/volume/path.ts";
import { CatalogReplica, type CatalogView } from "../replica.ts";
import { FolderJob } from "./folder-job.ts";
import { finishIntent, isFinished } from "./intent.ts";
import { removeStaging, stagingRoot } from "./staging.ts";

/** How long the files of a dropped or overwritten table stay for jobs that are reading them. */
const defaultGraceMs = 6 * 3_600_000;

/** One who may not write waits this long for the owner of an intent to finish it. */
const finishPauses = { count: 20, ms: 50 };

/** Tidying up is no reason to fail a command, least of all in a folder that it may only read. */
function tidy(work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (systemCode(error)) return false;
    throw error;
  }
}

/** The catalog and the commit protocol of a plain folder. Any number of processes may use one folder at once. */
export class FolderStore {
  private readonly logFolder: string;
  private readonly replica: CatalogReplica;

  constructor(
    readonly volume: FolderVolume,
    private readonly graceMs = defaultGraceMs,
  ) {
    this.logFolder = join(volume.root, storeFolderName, "log");
    this.replica = new CatalogReplica(new FileLog(this.logFolder));
  }

  /** Finishes what dead processes committed, and removes what they did not. */
  async recover(): Promise<void> {
    // In this order: a process seen dead first can have no intent that the log does not show afterwards.
    const abandoned = abandonedIn(join(this.volume.root, stagingRoot));
    const view = await this.latest();
    for (const folder of abandoned) tidy(() => removeStaging(folder));
    this.collect(view);
  }

  /** The current catalog, with the files of every commit in place. */
  async latest(): Promise<CatalogView> {
    const view = await this.replica.latest();
    const { root } = this.volume;
    const intent = view.state.lastIntent;
    for (let pauses = 0; intent && !isFinished(root, intent); pauses++) {
      try {
        // Its writer may have died before the record was durable, and no rename may outlast the record.
        await sync(this.logFolder);
        await finishIntent(root, intent);
      } catch (error) {
        if (pauses >= finishPauses.count) {
          const hint = "remove the obstacle and run any command as a user who may write here";
          throw commitUnfinished(intent.job, (error as Error).message).hinting(hint);
        }
        await sleep(finishPauses.ms);
      }
    }
    return view;
  }

  /** What the commits after `view` have written or removed. */
  async pathsTouchedSince(view: CatalogView): Promise<Set<string>> {
    const intents = (await this.replica.transactionsAfter(view.position)).flatMap(({ intent }) => intent ?? []);
    return new Set(
      intents.flatMap(({ moves, removals }) => [...moves.map(({ to }) => to), ...removals.map(({ from }) => from)]),
    );
  }

  /** One of a plan's inputs that a later commit has touched, so that the compiler may have seen half of that commit. */
  async inputTouchedSince(view: CatalogView, plan: JobPlan): Promise<string | undefined> {
    const touched = await this.pathsTouchedSince(view);
    return plan.stages.flatMap(filesScannedBy).find(({ path }) => touched.has(path))?.path;
  }

  begin(job: string, plan: JobPlan): FolderJob {
    return new FolderJob(this, job, plan);
  }

  propose(base: CatalogView, transaction: Transaction): Promise<boolean> {
    return this.replica.propose(base, transaction);
  }

  /** Takes back the store's own folders where they were made for a job that then committed nothing. */
  removeIfUnused(): void {
    if (existsSync(this.logFolder)) return;
    for (const folder of [stagingRoot, storeFolderName]) tidy(() => rmdirSync(join(this.volume.root, folder)));
  }

  /** Deletes the retired table files whose grace period is over, and returns their paths. */
  collect({ state }: CatalogView): string[] {
    return state.retired
      .filter(({ path, time }) => time + this.graceMs <= Date.now() && posix.dirname(path) === tableFolder)
      .filter(({ path }) => tidy(() => rmSync(join(this.volume.root, path), { force: true })))
      .map(({ path }) => path);
  }
}
