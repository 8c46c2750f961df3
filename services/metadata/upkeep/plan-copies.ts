// Decides which replicas to make and which to drop. It does no I/O, and a stale plan is harmless.
import type { Extent } from "../state/rows.ts";
import type { State } from "../state/state.ts";
import { chooseSites, crowdingOf, type Site } from "./placement.ts";

export interface Conditions {
  readonly live: readonly Site[];
  /** Nodes that have been silent for too long. One that is neither live nor lost is waited for. */
  readonly lost: ReadonlySet<string>;
  readonly copies: number;
  readonly now: number;
}

export interface Move {
  readonly extent: Extent;
  /** Gets a new replica. */
  readonly to?: string | undefined;
  /** Then loses its own, if enough remain. */
  readonly from?: string | undefined;
}

const imbalance = { share: 0.1, leastBytes: 2 ** 20 };

function isIdle({ length, copy }: Extent, now: number): boolean {
  return length > 0 && !(copy && copy.until > now);
}

/** Restores lost, damaged and draining replicas. The extents with the fewest sound ones come first. */
export function planRepairs(state: State, { live, lost, copies, now }: Conditions, limit: number): Move[] {
  const sites = new Map(live.map((site) => [site.name, site]));
  const leaving = new Set([...lost, ...state.settings.draining]);
  const hasLeavers = [...leaving].some((node) => state.usage.has(node));
  const extents = hasLeavers
    ? state.tables.extents.values()
    : [...state.irregular].flatMap((id) => state.tables.extents.get(id) ?? []);
  const bySoundCopies: Move[][] = Array.from({ length: copies + 1 }, () => []);
  for (const extent of extents) {
    if (!isIdle(extent, now)) continue;
    const holders = Object.keys(extent.replicas);
    const sound = holders.filter((node) => !extent.unsound?.includes(node));
    const staying = sound.filter((node) => !leaving.has(node));
    const moves = bySoundCopies[Math.min(copies, sound.filter((node) => sites.has(node)).length)] ?? [];
    // Whoever began this copy has died.
    if (extent.copy) moves.push({ extent });
    if (extent.copy || moves.length >= limit || (staying.length === copies && holders.length === copies)) continue;
    const unwanted = holders.filter((node) => !staying.includes(node));
    if (staying.length >= copies) {
      const fullest = staying.toSorted((a, b) => (sites.get(a)?.freeBytes ?? -1) - (sites.get(b)?.freeBytes ?? -1));
      moves.push({ extent, from: unwanted[0] ?? fullest[0] });
    } else if (holders.some((node) => sites.has(node))) {
      const able = live.filter(
        ({ name, freeBytes }) => !leaving.has(name) && !staying.includes(name) && freeBytes > extent.length,
      );
      const kept = staying.flatMap((node) => sites.get(node) ?? []);
      const to = chooseSites(able, 1, { affinity: extent.affinity, holders: kept })[0]?.name;
      if (to) moves.push({ extent, to, from: unwanted.includes(to) ? undefined : unwanted[0] });
    }
  }
  return bySoundCopies.flat().slice(0, limit);
}

/** Brings affinity groups together, spreads replicas over zones and hosts, and evens out how full the nodes are. */
export function planBalance(state: State, { live, copies, now }: Conditions, limit: number): Move[] {
  const sites = live.filter(({ name }) => !state.settings.draining.includes(name));
  if (sites.length <= copies) return [];
  const bytesOn = ({ name }: Site): number => state.usage.get(name)?.bytes ?? 0;
  const sum = (of: (site: Site) => number): number => sites.reduce((total, site) => total + of(site), 0);
  const capacityOf = ({ usedBytes, freeBytes }: Site): number => usedBytes + freeBytes;
  const fullness = sum(bytesOn) / sum(capacityOf);
  const excess = new Map(sites.map((site) => [site, bytesOn(site) - fullness * capacityOf(site)]));
  const excessOf = (site: Site): number => excess.get(site) ?? 0;
  const tolerance = Math.max(imbalance.leastBytes, (imbalance.share * sum(bytesOn)) / sites.length);
  const homesByAffinity = new Map<string, Site[]>();
  const moves: Move[] = [];
  for (const extent of state.tables.extents.values()) {
    if (moves.length >= limit) break;
    const { affinity, replicas, length, open } = extent;
    const holders = sites.filter(({ name }) => name in replicas);
    if (open || !isIdle(extent, now) || holders.length !== copies || extent.unsound) continue;
    // Moving towards a node that is nearly full would only have to be undone.
    const others = sites.filter((site) => !holders.includes(site) && site.freeBytes > 2 * length);
    const pairs = holders.flatMap((from) => others.map((to) => ({ from, to })));
    let pair: (typeof pairs)[number] | undefined;
    if (affinity !== undefined) {
      const homes = homesByAffinity.get(affinity) ?? chooseSites(sites, copies, { affinity });
      homesByAffinity.set(affinity, homes);
      pair = pairs.find(({ from, to }) => !homes.includes(from) && homes.includes(to));
    } else {
      const crowding = crowdingOf(holders);
      const relief = ({ from, to }: (typeof pairs)[number]): number =>
        crowding - crowdingOf([to, ...holders.filter((site) => site !== from)]);
      const evens = ({ from, to }: (typeof pairs)[number]): boolean =>
        excessOf(from) - excessOf(to) > 2 * Math.max(length, tolerance);
      pair = pairs.find((each) => (evens(each) ? relief(each) >= 0 : crowding > 0 && relief(each) > 0));
    }
    if (!pair) continue;
    excess.set(pair.from, excessOf(pair.from) - length).set(pair.to, excessOf(pair.to) + length);
    moves.push({ extent, to: pair.to.name, from: pair.from.name });
  }
  return moves;
}
