import { present } from "#lib/errors/assert.ts";
import { unavailable } from "#lib/errors/codes/cluster.ts";
import type { CallOptions } from "#lib/http/rpc.ts";
import { type GrantMode, issueGrant, wholeNode } from "#lib/store/grants.ts";
import type { ExtentAccess, Replica } from "#lib/store/layout.ts";
import type { NodeClient, NodeLink } from "#lib/store/node-api.ts";
import type { Members } from "./members.ts";
import type { Extent } from "./state/rows.ts";
import type { State } from "./state/state.ts";
import type { Site } from "./upkeep/placement.ts";

export interface StorePolicy {
  /** How many extent nodes the cluster is meant to have. */
  readonly nodeCount: number;
  /** How long a node may be silent before its replicas are made again elsewhere. */
  readonly repairAfterMs: number;
}

/** What a node may take over a call, beyond the time for the bytes that it must read. */
const usualMs = 10_000;

export function timeFor(bytes: number): number {
  return usualMs + Math.round(bytes / 2000);
}

/** The extent nodes, as the metadata service reaches and counts them. */
export class Nodes {
  readonly copies: number;
  /** With fewer nodes than this, nothing is written. */
  readonly leastCopies: number;

  constructor(
    readonly members: Members,
    readonly link: NodeLink,
    private readonly storageKey: string,
    readonly policy: StorePolicy,
  ) {
    this.copies = Math.min(3, policy.nodeCount);
    this.leastCopies = Math.min(2, policy.nodeCount);
  }

  live(): Site[] {
    return this.members.live("extent-node").map(({ name, host, storage }) => ({ name, host, ...present(storage) }));
  }

  /** Those that may take new replicas. */
  open(state: State): Site[] {
    return this.live().filter(({ name }) => !state.settings.draining.includes(name));
  }

  isLost(name: string): boolean {
    return this.members.silentMs(name) >= this.policy.repairAfterMs;
  }

  grant(extent: string, mode: GrantMode): string {
    return issueGrant(this.storageKey, extent, mode);
  }

  /** Sound replicas on live nodes come first, in an order that differs among extents to spread the reading. */
  access({ id, replicas, unsound = [] }: Pick<Extent, "id" | "replicas" | "unsound">, mode: GrantMode): ExtentAccess {
    const known = Object.entries(replicas).flatMap(([node, generation]): Replica[] => {
      const member = this.members.get(node);
      return member ? [{ node, url: member.url, host: member.host, generation }] : [];
    });
    known.push(...known.splice(0, id.charCodeAt(id.length - 1) % known.length));
    const doubt = ({ node }: Replica): number => (this.members.isLive(node) ? Number(unsound.includes(node)) : 2);
    const hasOthers = known.length < Object.keys(replicas).length || undefined;
    return { extent: id, replicas: known.sort((a, b) => doubt(a) - doubt(b)), hasOthers, grant: this.grant(id, mode) };
  }

  /** One try, which may take as long as the node stays alive, up to `slowMs`. */
  async ask<T>(
    name: string,
    work: (node: NodeClient, options: CallOptions) => Promise<T>,
    slowMs = usualMs,
  ): Promise<T> {
    const dead = (): Error => unavailable(name, "it has fallen silent");
    if (!this.members.isLive(name)) throw dead();
    const node = this.link.manage(present(this.members.get(name)).url, this.grant(wholeNode, "write"));
    const signal = this.members.deathOf(name);
    return work(node, { signal, persistMs: 0, slowMs }).catch((error) =>
      Promise.reject(signal.aborted ? dead() : error),
    );
  }
}
