// What a followed change feed has gained since its position.
import type { Position } from "#lib/catalog/progress.ts";
import { inputRewritten } from "#lib/errors/codes/continuous.ts";
import type { Scan } from "../plan/plan.ts";
import type { Additions } from "./inputs.ts";

export function addChanges(
  { name, feed, source }: Scan,
  known: Readonly<Record<string, Position>>,
  found: Additions,
  hint: string,
): void {
  if (!feed) return;
  const [{ tableId, lostUpTo }, key] = [feed, `feed:${source.table}`];
  const before = known[key];
  const read = before?.kind === "feed" ? before : { tableId, position: lostUpTo };
  if (read.tableId !== tableId || read.position < lostUpTo)
    throw inputRewritten(name, "no longer has all the changes that have not been read").hinting(hint);
  // A feed is two scans, of its rows and of its tombstones.
  const other = found.positions[key];
  let position = other?.kind === "feed" ? other.position : read.position;
  for (const { path, size, version, virtualValues } of source.files) {
    const own = Number(virtualValues[0]);
    if (own <= read.position) continue;
    found.parts.set(path, { size, version });
    found.arrived = Math.min(found.arrived ?? own, own);
    position = Math.max(position, own);
  }
  found.positions[key] = { kind: "feed", tableId, position };
}
