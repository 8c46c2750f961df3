import { existsSync } from "node:fs";
import { join } from "node:path";
import type { JobInfo, Script } from "#lib/cluster/job.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { retentionMs } from "#lib/history/folder-layout.ts";
import { writeRecord } from "#lib/history/folder-writer.ts";
import type { StoredRecord, StoredTrace } from "#lib/history/record.ts";
import { jobRecordVersion } from "#lib/history/version.ts";
import type { JobProgress } from "#lib/plan/report.ts";
import { storeFolderName } from "#lib/volume/path.ts";

const maxEvents = 1000;

/** What is known of a job that this process runs. */
export class Recording {
  /** The clock of its latest compilation. */
  now = new Date();
  trace: (() => StoredTrace) | undefined;
  progress: (() => JobProgress) | undefined;
  private readonly submitted = Date.now();
  private readonly events: StoredRecord["events"] = [{ time: this.submitted, message: "started" }];
  private outcome: Partial<JobInfo> | undefined;

  constructor(
    readonly id: string,
    private readonly script: () => Script,
  ) {}

  get record(): StoredRecord {
    const { id, submitted, events, progress, outcome } = this;
    const [script, trace] = [this.script(), this.trace?.()];
    const { name, language } = script;
    const job: JobInfo = {
      ...{ id, vc: "default", name, language, state: "Running", submitted, started: submitted, epoch: 1 },
      ...{ statements: 0, outputs: [], stages: trace?.stages ?? [], ...(outcome ?? { progress: progress?.() }) },
      ...(events.some(({ fromScript }) => fromScript) && { hasNotes: true }),
    };
    const statements = trace ? [{ ...trace, ended: job.ended }] : [];
    return { version: jobRecordVersion, job, script, events: [...events], statements };
  }

  note(message: string, fromScript?: true): void {
    if (this.events.length < maxEvents) this.events.push({ time: Date.now(), message, fromScript });
  }

  succeed(outputs: readonly string[]): void {
    this.end({ state: "Succeeded", statements: 1, outputs: [...outputs] }, "succeeded");
  }

  fail(error: OrreryError): void {
    if (error.code === cancelled.code) this.end({ state: "Cancelled", error: error.toFailure() }, "cancelled");
    else this.end({ state: "Failed", error: error.toFailure() }, `failed: ${error.message}`);
  }

  /** Unless `always`, it leaves alone a folder in which Orrery has stored nothing. */
  save(root: string, always: boolean): void {
    try {
      if (retentionMs() > 0 && (always || existsSync(join(root, storeFolderName)))) writeRecord(root, this.record);
    } catch {
      // The folder may be read-only or full. The job's outcome stands.
    }
  }

  private end(outcome: Partial<JobInfo>, message: string): void {
    this.outcome = { ...outcome, ended: Date.now() };
    this.events.push({ time: Date.now(), message });
  }
}
