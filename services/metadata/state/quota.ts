// A virtual cluster's storage quota. What frees space is always allowed, also above the quota.
import sizes from "bytes";
import { amountOf } from "#lib/cluster/quantity.ts";
import { quotaExceeded } from "#lib/errors/codes/cluster.ts";
import type { State } from "./state.ts";

function check(state: State, vc: string, bytes: number): void {
  const quota = state.tables.vcs.get(vc)?.settings?.storageQuota;
  if (quota === undefined || bytes <= amountOf(quota)) return;
  throw quotaExceeded(vc, `${sizes.format(bytes)}`, `${quota}`).hinting(
    "remove files and purge the trash, or raise the quota",
  );
}

/** Throws after `change` if that has taken the virtual cluster further past its quota. */
export function withinQuota<T>(state: State, vc: string, change: () => T): T {
  const before = state.storedBytes.of(vc);
  const result = change();
  if (state.storedBytes.of(vc) > before) check(state, vc, state.storedBytes.of(vc));
  return result;
}

/** Bytes on their way may replace stored ones, so they have the whole quota again, and no more. */
export function checkUncommitted(state: State, vc: string): void {
  check(state, vc, state.uncommittedBytes.of(vc));
}
