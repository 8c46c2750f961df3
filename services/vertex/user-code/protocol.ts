// What passes between a vertex's process and the one in which it runs user code.
import { writeSync } from "node:fs";
import type { Failure } from "#lib/errors/error.ts";
import type { KernelTerms } from "#lib/kernel/pool.ts";
import type { AttemptResult, VertexTask } from "#lib/plan/attempt.ts";
import type { JobPlan, Stage } from "#lib/plan/job-plan.ts";
import type { ByteRange, FileVersion } from "#lib/volume/volume.ts";
import type { ShuffleFile } from "../shuffle.ts";
import type { VertexSite } from "../vertex.ts";

export interface HostOrder extends Pick<VertexSite, "temporaryFolder" | "shuffleFolder" | "joinLimit"> {
  readonly kind: "run";
  /** Only the attempt's own stage is sent. */
  readonly plan: Omit<JobPlan, "stages">;
  readonly stage: Stage;
  readonly task: VertexTask;
  readonly kernels: KernelTerms;
  readonly scratch: string;
  readonly cached: boolean;
  /** By input, and then by producer. */
  readonly shuffles: readonly Readonly<Record<number, readonly ShuffleFile[]>>[];
  /** By output. Further parts add a number to it. */
  readonly partPaths: Readonly<Record<number, string>>;
  /** By path: how messages name each file. */
  readonly shownNames: Readonly<Record<string, string>>;
  readonly tracksProgress: boolean;
  /** Set to wait for a debugger at this port of the loopback address. */
  readonly inspectPort?: number | undefined;
}

export type ToHost =
  | HostOrder
  | { readonly kind: "answer"; readonly id: number; readonly path?: string | undefined; readonly failure?: Failure };

/** `stack` is where the user's code stood. */
export type FromHost =
  | { readonly kind: "file"; readonly id: number; readonly file: FileVersion; readonly ranges?: readonly ByteRange[] }
  | { readonly kind: "progress"; readonly share: number }
  | { readonly kind: "inspecting"; readonly url: string }
  | { readonly kind: "printed"; readonly text: string }
  | { readonly kind: "ended"; readonly result: AttemptResult; readonly stack?: string | undefined }
  | { readonly kind: "dying"; readonly failure: Failure; readonly stack: string };

/** Each thread has its own, so that their lines cannot mix. */
export const reportDescriptors = { main: 3, watchdog: 4 };

/** At once, since the event loop may never run again. */
export function report(message: FromHost, descriptor = reportDescriptors.main): void {
  const bytes = Buffer.from(`${JSON.stringify(message)}\n`);
  for (let at = 0; at < bytes.length; ) at += writeSync(descriptor, bytes, at);
}

/** What stack traces call a module's code, before its digest. */
export const moduleScheme = "orrery-module:";

/** Cells of the memory that the watchdog shares: a count of the code's steps, and its patience while it runs. */
export const pulseCells = { steps: 0, patienceSeconds: 1 };

export const maxPrintedLines = 200;
