import { randomUUID } from "node:crypto";
import type { Input, Output } from "../api/routes.ts";
import { hasEnded, type JobInfo } from "../cluster/job.ts";
import type { Cancellable } from "../volume/files.ts";
import type { Connection } from "./connection.ts";

export interface WaitOptions extends Cancellable {
  /** Called until the job ends. `job.waiting` says what holds it up. */
  readonly onProgress?: ((job: JobInfo) => void) | undefined;
  /** The time between those calls: 300 unless set. */
  readonly everyMs?: number | undefined;
}

export class Jobs {
  constructor(private readonly connection: Connection) {}

  submit(job: Input<"submitJob">, options?: Cancellable): Promise<JobInfo> {
    return this.connection.call("submitJob", { ...job, id: job.id ?? randomUUID() }, options);
  }

  show(id: string, options?: Cancellable): Promise<JobInfo> {
    return this.connection.call("showJob", { id }, options);
  }

  /** Resolves when the job has ended, in whatever state. Aborting stops the waiting, not the job. */
  async wait(id: string, { signal, onProgress, everyMs = 300 }: WaitOptions = {}): Promise<JobInfo> {
    for (;;) {
      const job = await this.connection.call("showJob", { id, waitMs: onProgress ? everyMs : 20_000 }, { signal });
      if (hasEnded(job.state)) return job;
      onProgress?.(job);
    }
  }

  /** Newest first, without their stages. */
  list(filter: Input<"listJobs"> = {}): Promise<JobInfo[]> {
    return this.connection.call("listJobs", filter);
  }

  /** Newest first. */
  search(query: Input<"searchJobs"> = {}, options?: Cancellable): Promise<Output<"searchJobs">> {
    return this.connection.call("searchJobs", query, options);
  }

  /** That of a running job is about a second old. */
  record(id: string, options?: Cancellable): Promise<Output<"jobRecord">> {
    return this.connection.call("jobRecord", { id }, options);
  }

  logs(id: string): Promise<Output<"jobLog">> {
    return this.connection.call("jobLog", { id });
  }

  /** A RecurringJob of the caller's virtual cluster, with its script read. */
  recurring(namespace: string, name: string): Promise<Output<"showRecurringJob">> {
    return this.connection.call("showRecurringJob", { namespace, name });
  }

  /** A job that has ended stays as it is. */
  cancel(id: string, options?: Cancellable): Promise<JobInfo> {
    return this.connection.call("cancelJob", { id }, options);
  }
}
