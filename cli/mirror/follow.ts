// Round after round, and which failures are worth another.
import { forbidden, unauthenticated } from "#lib/errors/codes/cluster.ts";
import { badChecksum, mirrorConflict, mirrorMismatch, noMirror } from "#lib/errors/codes/mirror.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { delay } from "#lib/time/delay.ts";
import type { MirrorRunner, Round } from "./runner.ts";

export interface Listener {
  onCommit(round: Round): unknown;
  /** Told once, however often it repeats. */
  onProblem(error: OrreryError): unknown;
}

/** The runner's own loop does the waiting, and tells of it. */
export const followingPersistMs = 3000;

const backoffMs = { least: 250, most: 15_000 };
const maxDamagedRounds = 3;
const final: readonly string[] = [unauthenticated, forbidden, mirrorMismatch, noMirror].map(({ code }) => code);

/** Ends once the far side shows a moment that is no older than the call. */
export async function catchUp(runner: MirrorRunner): Promise<Round | undefined> {
  for (let damaged = 0; ; ) {
    try {
      return await runner.round();
    } catch (error) {
      const { code } = toOrreryError(error);
      if (code !== mirrorConflict.code && (code !== badChecksum.code || ++damaged === maxDamagedRounds)) throw error;
    }
  }
}

/** Ends only with the signal, or with a failure that no waiting can mend. */
export async function follow(
  runner: MirrorRunner,
  intervalMs: number,
  listener: Listener,
  signal: AbortSignal,
): Promise<void> {
  for (let [failures, complaint] = [0, ""]; !signal.aborted; ) {
    let next = performance.now() + intervalMs;
    try {
      const round = await catchUp(runner);
      [failures, complaint] = [0, ""];
      if (round) await listener.onCommit(round);
    } catch (thrown) {
      if (signal.aborted) return;
      const error = toOrreryError(thrown);
      await runner.complain(error);
      if (final.includes(error.code) || (!runner.isOpen && error.fault === "user")) throw error;
      if (error.message !== complaint) await listener.onProblem(error);
      complaint = error.message;
      next = performance.now() + Math.min(backoffMs.most, backoffMs.least * 2 ** failures++);
    }
    await delay(Math.max(0, next - performance.now()), signal).catch(() => undefined);
  }
}
