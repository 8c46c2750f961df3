// Another try for what may pass: throttling, a dropped connection, or an answer that is cut short.
import { remoteRefused, remoteUnavailable } from "../errors/codes/connectors.ts";
import { cancelled } from "../errors/codes/evaluation.ts";
import { OrreryError } from "../errors/error.ts";
import { delay } from "../time/delay.ts";
import type { OpenConnection } from "./connection.ts";
import { redacted } from "./secrets.ts";

/** The server's definite no. `kind` is its own name for the cause. */
export class Refusal extends Error {
  constructor(
    readonly kind: string,
    message: string,
  ) {
    super(message ? `${message} (${kind})` : kind);
  }
}

/** Any other error is taken to be passing. This one also says for how long. */
export class Throttled extends Error {
  constructor(
    message: string,
    readonly pauseMs: number,
  ) {
    super(message);
  }
}

export interface Task {
  readonly connection: OpenConnection;
  /** As in "cannot read s3://a/b". */
  readonly what: string;
  readonly signal?: AbortSignal | undefined;
}

const most = { tries: 10, triesWhileAbsent: 5, pauseMs: 5000, askedPauseMs: 30_000 };
const firstPauseMs = 50;

export function explained(error: unknown, { connection, what, signal }: Task): OrreryError {
  if (signal?.aborted) return cancelled();
  if (error instanceof OrreryError) return error;
  const { message, code = "" } = error as NodeJS.ErrnoException;
  const isLasting = error instanceof Refusal || /CERT|SIGNATURE|^ERR_SSL|^EPROTO$/.test(code);
  return (isLasting ? remoteRefused : remoteUnavailable)(connection.name, what, redacted(message || code, connection));
}

/** Waits before the next try, or throws if there is to be none. `failures` counts this one. */
export async function backOff(error: unknown, failures: number, task: Task): Promise<void> {
  const failure = explained(error, task);
  const isAbsent = /^(?:ECONNREFUSED|ENOTFOUND|ETIMEDOUT)$/.test((error as NodeJS.ErrnoException).code ?? "");
  if (failure === error || failure.code !== remoteUnavailable.code) throw failure;
  if (failures >= (isAbsent ? most.triesWhileAbsent : most.tries)) throw failure;
  const usualMs = Math.min(most.pauseMs, firstPauseMs * 2 ** (failures - 1)) * (0.5 + Math.random() / 2);
  await delay(
    Math.max(usualMs, error instanceof Throttled ? Math.min(error.pauseMs, most.askedPauseMs) : 0),
    task.signal,
  );
}

export async function retrying<T>(task: Task, work: (failures: number) => Promise<T>): Promise<T> {
  for (let failures = 0; ; ) {
    try {
      return await work(failures);
    } catch (error) {
      await backOff(error, ++failures, task);
    }
  }
}

export function unless(...kinds: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof Refusal && kinds.includes(error.kind))) throw error;
  };
}
