import { createHash } from "node:crypto";

export interface Site {
  readonly name: string;
  readonly zone: string;
  /** The machine that it runs on. */
  readonly host: string;
  readonly usedBytes: number;
  readonly freeBytes: number;
}

export interface Wish {
  /** Extents with one affinity choose the same nodes, and go on doing so as others come and go. */
  readonly affinity?: string | undefined;
  /** Where it has replicas already. */
  readonly holders?: readonly Site[];
}

/** A zone outweighs all the hosts that the replicas of an extent can have. */
const zoneWeight = 100;

/** Counts the pairs of sites that would fail together. */
export function crowdingOf(sites: readonly Site[]): number {
  let crowding = 0;
  for (const [index, { zone, host }] of sites.entries()) {
    for (const other of sites.slice(0, index))
      crowding += (other.zone === zone ? zoneWeight : 0) + (other.host === host ? 1 : 0);
  }
  return crowding;
}

/** In as many zones as there are, and then hosts. Without an affinity, a node's chance is its share of the free space. */
export function chooseSites(sites: readonly Site[], count: number, { affinity, holders = [] }: Wish = {}): Site[] {
  const rankOf = ({ name, freeBytes }: Site): number =>
    affinity === undefined
      ? -Math.log(1 - Math.random()) / (freeBytes + 1)
      : createHash("sha1").update(`${affinity}\0${name}`).digest().readUInt32BE();
  const ranked = sites.map((site) => ({ site, rank: rankOf(site) })).sort((a, b) => a.rank - b.rank);
  const chosen: Site[] = [];
  while (chosen.length < count && ranked.length > 0) {
    const crowding = ranked.map(({ site }) => crowdingOf([...holders, ...chosen, site]));
    chosen.push(...ranked.splice(crowding.indexOf(Math.min(...crowding)), 1).map(({ site }) => site));
  }
  return chosen;
}
