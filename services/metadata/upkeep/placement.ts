import { createHash } from "node:crypto";

export interface Site {
  readonly name: string;
  readonly zone: string;
  readonly usedBytes: number;
  readonly freeBytes: number;
}

export interface Wish {
  /** Extents with one affinity choose the same nodes, and go on doing so as others come and go. */
  readonly affinity?: string | undefined;
  /** The zones of the replicas that it has already. */
  readonly zones?: readonly string[];
}

/** In as many zones as there are. Without an affinity, a node's chance is its share of the free space. */
export function chooseSites(sites: readonly Site[], count: number, { affinity, zones = [] }: Wish = {}): Site[] {
  const rankOf = ({ name, freeBytes }: Site): number =>
    affinity === undefined
      ? -Math.log(1 - Math.random()) / (freeBytes + 1)
      : createHash("sha1").update(`${affinity}\0${name}`).digest().readUInt32BE();
  const ranked = sites.map((site) => ({ site, rank: rankOf(site) })).sort((a, b) => a.rank - b.rank);
  const chosen: Site[] = [];
  while (chosen.length < count && ranked.length > 0) {
    const taken = [...zones, ...chosen.map(({ zone }) => zone)];
    const crowding = ranked.map(({ site }) => taken.filter((zone) => zone === site.zone).length);
    chosen.push(...ranked.splice(crowding.indexOf(Math.min(...crowding)), 1).map(({ site }) => site));
  }
  return chosen;
}
