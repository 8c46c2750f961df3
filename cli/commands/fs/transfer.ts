// Copying many files at once, with progress.
import { setMaxListeners } from "node:events";
import pMap from "p-map";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { expectBulkBytes } from "#lib/http/bulk.ts";
import type { Bytes } from "#lib/http/request.ts";
import { counted, size } from "#lib/text/amounts.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { progressBar } from "../../output/progress.ts";
import { confirm, type ReportFlags } from "../../output/report.ts";
import { note } from "../../output/streams.ts";

export const smallFileBytes = 2 ** 20;

/** Small files wait for answers and large ones for bytes, which the server holds a few megabytes of for each. */
const atOnce = { small: 32, large: 2 };

/** What a file costs in the progress bar, beyond its bytes. */
const fileWeight = 2 ** 16;

export interface Copy<Result = FileInfo> {
  readonly size: number;
  /** Passes its bytes through `metered`, again if it starts over. */
  run(metered: (bytes: Bytes) => AsyncIterable<Uint8Array>, signal: AbortSignal): Promise<Result>;
}

/** After a failure no copy begins, and those under way are stopped and have tidied up before it is thrown. */
export async function copyAll<Result>(
  copies: readonly Copy<Result>[],
  stop?: AbortSignal,
  { isQuiet = false } = {},
): Promise<Result[]> {
  expectBulkBytes();
  const total = copies.reduce((sum, copy) => sum + copy.size + fileWeight, 0);
  const bar = isQuiet ? undefined : progressBar("starting");
  const failure = new AbortController();
  const { signal } = failure;
  setMaxListeners(0, signal);
  const cancel = (): void => failure.abort(Object.assign(cancelled(), { message: "the copy was cancelled" }));
  stop?.addEventListener("abort", cancel);
  if (stop?.aborted) cancel();
  const done: Result[] = [];
  let bytes = 0;

  const advance = (more: number): void => {
    bytes += more;
    const share = Math.min(1, (bytes + done.length * fileWeight) / total);
    bar?.set(share, `${done.length}/${counted(copies.length, "file")}, ${size(bytes)}`);
  };

  const run = async (copy: Copy<Result>): Promise<void> => {
    if (signal.aborted) return;
    let own = 0;
    const reach = (count: number): void => {
      advance(count - own);
      own = count;
    };
    const metered = async function* (source: Bytes): AsyncIterable<Uint8Array> {
      reach(0);
      for await (const chunk of source) {
        reach(own + chunk.length);
        yield chunk;
      }
    };
    try {
      done.push(await copy.run(metered, signal));
      reach(Math.max(own, copy.size));
    } catch (error) {
      failure.abort(error);
    }
  };

  await Promise.all([
    pMap(
      copies.filter((copy) => copy.size <= smallFileBytes),
      run,
      { concurrency: atOnce.small },
    ),
    pMap(
      copies.filter((copy) => copy.size > smallFileBytes),
      run,
      { concurrency: atOnce.large },
    ),
  ]);
  bar?.stop();
  stop?.removeEventListener("abort", cancel);
  if (signal.aborted) {
    if (copies.length > 1 && !isQuiet) note(`copied ${done.length} of ${counted(copies.length, "file")}`);
    throw signal.reason;
  }
  return done;
}

export async function transfer(copies: readonly Copy[], flags: ReportFlags, stop?: AbortSignal): Promise<void> {
  const started = performance.now();
  const done = await copyAll(copies, stop);
  const bytes = done.reduce((sum, info) => sum + info.size, 0);
  const seconds = ((performance.now() - started) / 1000).toFixed(1);
  done.sort((a, b) => (a.path < b.path ? -1 : 1));
  await confirm(flags, done, `copied ${counted(done.length, "file")}, ${size(bytes)}, in ${seconds} s`);
}

const mostNamed = 20;

/** A command that destroys names its targets first. */
export function announce(replacements: readonly string[]): void {
  note(...replacements.slice(0, mostNamed));
  if (replacements.length > mostNamed) note(`and ${counted(replacements.length - mostNamed, "more file")}`);
}
