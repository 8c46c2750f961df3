// Rows that lie in stored partitions. A scan is cut by bytes until an operator counts on its partitions and pins it.

import { present } from "#lib/errors/assert.ts";
import type { Partitioning } from "#lib/plan/clustering.ts";
import { readersOf } from "#lib/plan/scan.ts";
import { type Expr, exprKey } from "../plan/expr.ts";
import { keyColumnsOf, storedPartitionOf, withoutWidening } from "../plan/partitions.ts";
import type { Exchange, Plan, Scan } from "../plan/plan.ts";
import { inputsOf, mapInputs } from "../plan/traverse.ts";
import type { Placed, Placer } from "./placement.ts";
import { shareRead } from "./scan-size.ts";

export interface StoredPlacement {
  readonly partitioning: Partitioning;
  /** Each key lists expressions that all equal it. */
  readonly keys: readonly (readonly Expr[])[];
  /** Rows are together if their partitions leave the same remainder by this, or by any divisor of it. */
  readonly dealt: number;
}

/** Working in place is worth a vertex with this many times its fair share. */
const toleratedSkew = 4;

export function storedOf(scan: Scan): StoredPlacement | undefined {
  const [partitioning, keys] = [scan.clustering?.partitioning, keyColumnsOf(scan)];
  return partitioning && keys && { partitioning, keys: keys.map((key) => [key]), dealt: partitioning.partitions };
}

function isAmong(expr: Expr, equals: readonly Expr[]): boolean {
  return equals.some((equal) => exprKey(withoutWidening(equal)) === exprKey(withoutWidening(expr)));
}

/** After an operator that runs where its input lies. */
export function storedAbove(node: Plan, { stored, spread }: Placed): StoredPlacement | undefined {
  if (stored && node.kind === "compute") {
    const copies = (equals: readonly Expr[]): Expr[] =>
      node.items.filter(({ expr }) => isAmong(expr, equals)).map(({ column }) => column);
    return { ...stored, keys: stored.keys.map((equals) => [...equals, ...copies(equals)]) };
  }
  // Pinning would spread an operator that counts on seeing all the rows.
  return spread || node.kind === "filter" ? stored : undefined;
}

/** For each stored key, its position in `exprs`. Undefined unless all are there. */
export function storedPositions({ stored }: Placed, exprs: readonly Expr[]): number[] | undefined {
  const positions = stored?.keys.map((equals) => exprs.findIndex((expr) => isAmong(expr, equals)));
  return positions?.includes(-1) ? undefined : positions;
}

function greatestDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestDivisor(b, a % b);
}

/** How to deal the rows so that they meet those of a partitioning whose keys are `exprs`, if they can. */
export function commonDealing(
  { stored }: Placed,
  exprs: readonly Expr[],
  other: Omit<StoredPlacement, "keys">,
): number | undefined {
  if (stored?.keys.length !== exprs.length) return undefined;
  if (!stored.keys.every((equals, index) => isAmong(present(exprs[index]), equals))) return undefined;
  const [own, theirs] = [stored.partitioning, other.partitioning];
  const isAlike = own.group === theirs.group || (own.kind === "hash" && theirs.kind === "hash");
  return isAlike ? greatestDivisor(stored.dealt, other.dealt) : undefined;
}

function scansOfStage(plan: Plan): Scan[] {
  if (plan.kind === "exchange") return [];
  if (plan.kind === "scan") return plan.source.whole ? [] : [plan];
  return inputsOf(plan).flatMap(scansOfStage);
}

function isEven({ plan }: Placed, dealt: number, { width, bytesPerVertex, maxBytesPerVertex }: Placer): boolean {
  const loads = new Array<number>(width).fill(0);
  for (const scan of scansOfStage(plan)) {
    const [{ source }, share] = [scan, shareRead(scan)];
    for (const section of source.files.flatMap(({ sections }) => present(sections))) {
      const [first, last] = readersOf(section, dealt, width);
      for (let vertex = first; vertex <= last; vertex++)
        loads[vertex] = present(loads[vertex]) + (section.end - section.start) * share;
    }
  }
  const fair = loads.reduce((total, load) => total + load) / width;
  const most = Math.min(maxBytesPerVertex, Math.max(bytesPerVertex, toleratedSkew * fair));
  return dealt * toleratedSkew >= width && (dealt > 1 || width === 1) && loads.every((load) => load <= most);
}

/** The same rows with each partition on its own vertex, unless that would leave too much to one. */
export function pinned(placed: Placed, dealt: number, placer: Placer): Placed | undefined {
  if (!placer.forced && !isEven(placed, dealt, placer)) return undefined;
  const pin = (node: Plan): Plan => {
    if (node.kind === "scan")
      return node.source.whole ? node : { ...node, source: { ...node.source, dealt }, pinned: true };
    if (node.kind !== "exchange") return mapInputs(node, pin);
    return node.routing.kind === "stored" ? { ...node, routing: { ...node.routing, dealt } } : node;
  };
  return { plan: pin(placed.plan), spread: true, stored: { ...present(placed.stored), dealt } };
}

/** `partition` gives each row's stored partition. */
export function storedExchange(
  { plan, spread }: Placed,
  routing: { readonly keys: readonly Expr[]; readonly partition: Expr; readonly dealt: number },
  { width }: Placer,
): Exchange {
  return {
    kind: "exchange",
    input: plan,
    routing: { kind: "stored", ...routing },
    producers: spread ? width : 1,
    pinned: true,
  };
}

/** Sends rows to the vertices that hold the stored rows with the same keys. */
export function sentToStored(placed: Placed, keys: readonly Expr[], stored: StoredPlacement, placer: Placer): Placed {
  const routing = { keys, partition: storedPartitionOf(keys, stored.partitioning), dealt: stored.dealt };
  return {
    plan: storedExchange(placed, routing, placer),
    spread: true,
    stored: { ...stored, keys: keys.map((key) => [key]) },
  };
}
