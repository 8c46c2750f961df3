import { randomUUID } from "node:crypto";
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { resultsKeptMs } from "#lib/cluster/worker-api.ts";

export interface ResultFile {
  readonly job: string;
  readonly path: string;
  readonly bytes: number;
}

/** The rows that wait for their callers. They outlive their job's folder. */
export class ResultShelf {
  private readonly files = new Map<string, ResultFile>();

  constructor(private readonly folder: string) {}

  /** Takes the file over, and returns its name. */
  add(job: string, from: string, bytes: number): string {
    const name = randomUUID();
    const path = join(this.folder, `result-${name}`);
    renameSync(from, path);
    this.files.set(name, { job, path, bytes });
    return name;
  }

  find(job: string, name: string): ResultFile | undefined {
    const file = this.files.get(name);
    return file?.job === job ? file : undefined;
  }

  remove(name: string): void {
    const file = this.files.get(name);
    if (file) rmSync(file.path, { force: true });
    this.files.delete(name);
  }

  expire(names: readonly string[]): void {
    const left = names.filter((name) => this.files.has(name));
    if (left.length === 0) return;
    setTimeout(() => {
      for (const name of left) this.remove(name);
    }, resultsKeptMs).unref();
  }
}
