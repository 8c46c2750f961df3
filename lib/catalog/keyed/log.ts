// How each change moves a keyed table's log: who has claimed which rows, and what the change feed keeps.
import { commitConflict } from "../../errors/codes/store.ts";
import type { Feed, Table, TableLog } from "../table.ts";
import type { TableWrite } from "../transaction.ts";
import { logKeyOf } from "./key.ts";

export const maxClaimedKeys = 32;
const maxClaims = 256;
const feedKeeps = { entries: 2000, ms: 7 * 86_400_000 };

const unwritten: TableLog = { since: 0, claims: [], writes: 0 };

export function lastPosition({ lostUpTo, entries }: Feed): number {
  return entries.at(-1)?.position ?? lostUpTo;
}

function nextPosition(feed: Feed | undefined, time: number): number {
  return Math.max(Math.ceil(time), (feed ? lastPosition(feed) : 0) + 1);
}

/** Of two that replace one row, the first to commit wins. `committed` lacks the steps of the claimant's own transaction. */
export function checkClaim({ name, claim }: TableWrite, committed: Table | undefined): void {
  const { basedOn, keys } = claim ?? {};
  if (basedOn === undefined || keys?.length === 0 || !committed?.log) return;
  const { since, claims } = committed.log;
  const overlaps = (other: readonly number[] | undefined): boolean =>
    !keys || !other || other.some((key) => keys.includes(key));
  if (basedOn < since || claims.some((each) => each.version > basedOn && overlaps(each.keys)))
    throw commitConflict(name, "changed");
}

/** After its rows were replaced in a way that neither claims nor the feed can tell of. */
export function restartedLog(table: Table, earlier: TableLog | undefined, time: number): TableLog | undefined {
  if (!logKeyOf(table)) return undefined;
  const feed = table.changeFeed ? { lostUpTo: nextPosition(earlier?.feed, time), entries: [] } : undefined;
  return { ...unwritten, since: table.version, ...(feed && { feed }) };
}

/** `table` has the new definition, and the log of the old one. */
export function redefinedLog(table: Table, time: number): TableLog | undefined {
  if (!logKeyOf(table) || (!table.log && !table.changeFeed)) return undefined;
  const { feed, ...log } = table.log ?? unwritten;
  if (!table.changeFeed) return log;
  return { ...log, feed: feed ?? { lostUpTo: table.files.length > 0 ? nextPosition(feed, time) : 0, entries: [] } };
}

/** With no trace of the earlier rows or their keys. A reader of the feed that has caught up misses nothing. */
export function forgetfulLog({ log, version }: Table): TableLog | undefined {
  const feed = log?.feed && { lostUpTo: lastPosition(log.feed), entries: [] };
  return log && { since: version, claims: [], writes: log.writes, ...(feed && { feed }) };
}

function fed(feed: Feed | undefined, files: Table["files"], time: number): Feed {
  const earlier = feed ?? { lostUpTo: nextPosition(feed, time), entries: [] };
  const all = [...earlier.entries, { position: nextPosition(earlier, time), files }];
  const first = all.findIndex(
    ({ position }, at) => all.length - at <= feedKeeps.entries && position > time - feedKeeps.ms,
  );
  return { lostUpTo: all[first - 1]?.position ?? earlier.lostUpTo, entries: all.slice(first) };
}

/** `table` has the write's files and version. */
export function logAfter(table: Table, write: TableWrite, time: number): TableLog | undefined {
  if (!logKeyOf(table)) return undefined;
  if (write.isRestored) return restartedLog(table, table.log, time);
  const { log = unwritten, version, changeFeed } = table;
  const { claim, files } = write;
  if (write.compactsFrom !== undefined) return { ...log, writes: 0 };
  if (files.length > 0)
    return { ...log, writes: log.writes + 1, ...(changeFeed && { feed: fed(log.feed, files, time) }) };
  if (!claim || claim.keys?.length === 0) return table.log;
  const claims = [...log.claims, { version, ...(claim.keys && { keys: claim.keys }) }];
  return { ...log, since: claims.at(-maxClaims - 1)?.version ?? log.since, claims: claims.slice(-maxClaims) };
}
