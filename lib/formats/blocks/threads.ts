// The threads that decode, encode and compress, so that the event loop does not.
import { type TransferListItem, Worker } from "node:worker_threads";
import { cancelled, internalError } from "../../errors/codes/evaluation.ts";
import { type Failure, OrreryError } from "../../errors/error.ts";
import type { Kernel } from "../../kernel/kernel.ts";
import { programPath } from "../../programs.ts";
import type { Field } from "../../types/data-type.ts";
import type { Recoding } from "../codecs/files.ts";
import type { DecodedFormat } from "../format.ts";
import type { Chunk } from "./block-format.ts";
import { Channel, type ChannelEnd } from "./channel.ts";
import type { Decoding } from "./decode.ts";
import type { Slab } from "./slab.ts";

export type Order =
  | { readonly kind: "decode"; readonly decoding: Decoding; readonly end: ChannelEnd; readonly aheadBytes: number }
  | {
      readonly kind: "encode";
      readonly format: DecodedFormat;
      readonly fields: readonly Field[];
      readonly chunks: readonly Chunk[];
    }
  | { readonly kind: "recode"; readonly recoding: Recoding };

export type Answer = { readonly value: unknown } | { readonly failure: Failure };
export type Decoded = (Slab & { readonly endsTask?: boolean }) | { readonly failure: Failure };
/** A buffer to fill again, or null to stop. */
export type Returned = ArrayBuffer | null;

const idleMs = 30_000;
const idle = new Map<Worker, NodeJS.Timeout>();

function borrow(): Worker {
  const [worker = new Worker(programPath("format-thread"), { execArgv: [] }).on("error", () => undefined)] =
    idle.keys();
  clearTimeout(idle.get(worker));
  idle.delete(worker);
  worker.ref();
  return worker;
}

function giveBack(worker: Worker): void {
  worker.unref();
  const retire = (): void => {
    idle.delete(worker);
    worker.terminate();
  };
  idle.set(worker, setTimeout(retire, idleMs).unref());
}

export function inThread<T>(order: Order, moved: readonly TransferListItem[], signal?: AbortSignal): Promise<T> {
  if (signal?.aborted) return Promise.reject(cancelled());
  const worker = borrow();
  return new Promise((resolve, reject) => {
    const forget = (): void => {
      worker.off("message", answered).off("error", failed);
      signal?.removeEventListener("abort", aborted);
    };
    const answered = (answer: Answer): void => {
      forget();
      giveBack(worker);
      if ("failure" in answer) reject(new OrreryError(answer.failure));
      else resolve(answer.value as T);
    };
    const failed = (error: Error): void => {
      forget();
      worker.terminate();
      reject(error);
    };
    const aborted = (): void => failed(cancelled());
    worker.on("message", answered).on("error", failed);
    signal?.addEventListener("abort", aborted);
    worker.postMessage(order, moved);
  });
}

/** How far a thread may run ahead of the kernel, where the attempt has the memory. */
const maxAheadBytes = 2 ** 25;
/** No block takes so long: the thread must have died, which cannot be heard while this one waits. */
const silenceMs = 120_000;

/** The tasks' rows in order, from threads that take the tasks in turn. A slab is good until the next is asked for. */
export function* slabsFromThreads(decoding: Decoding, { threads, rowGroupBytes }: Kernel): Generator<Slab> {
  const aheadBytes = Math.min(maxAheadBytes, rowGroupBytes);
  const { tasks } = decoding;
  const count = Math.min(threads, tasks.length);
  const channels = Array.from({ length: count }, (_, turn) => {
    const [own, end] = Channel.ends();
    const share = { ...decoding, tasks: tasks.filter((_, index) => index % count === turn) };
    inThread({ kind: "decode", decoding: share, end, aheadBytes }, [end.port]).catch(() => undefined);
    return new Channel<Decoded, Returned>(own);
  });
  try {
    for (let index = 0; index < tasks.length; ) {
      const channel = channels[index % count] as Channel<Decoded, Returned>;
      const decoded = channel.receive(silenceMs);
      if (!decoded) throw internalError("a thread that decodes files has stopped");
      if ("failure" in decoded) throw new OrreryError(decoded.failure);
      yield decoded;
      channel.send(decoded.buffer, decoded.buffer);
      if (decoded.endsTask) index++;
    }
  } finally {
    for (const channel of channels) {
      channel.send(null);
      channel.close();
    }
  }
}
