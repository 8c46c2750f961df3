import type { MetadataApi } from "#lib/cluster/metadata-api.ts";
import { unavailable } from "#lib/errors/codes/cluster.ts";
import type { RpcCall, RpcHandlers } from "#lib/http/server.ts";
import type { IdentityProvider } from "../identity-provider.ts";
import type { Nodes } from "../nodes.ts";
import type { Replica } from "../replication/replica.ts";
import { type Actor, authorize, type Caller, type Need } from "../state/authority.ts";
import type { CommandInput, CommandName, CommandOutput } from "../state/machine.ts";
import type { State } from "../state/state.ts";
import type { Tokens } from "../tokens.ts";
import type { Upkeep } from "../upkeep/upkeep.ts";

/** What a replica has while its log is sound. */
export interface Running {
  readonly replica: Replica;
  readonly upkeep: Upkeep;
  readonly nodes: Nodes;
  readonly tokens: Tokens;
  readonly provider?: IdentityProvider | undefined;
}

export type Handlers<Names extends keyof MetadataApi> = {
  readonly [Name in Names]: (
    input: Parameters<RpcHandlers<MetadataApi>[Name]>[0],
    session: Session,
  ) => ReturnType<RpcHandlers<MetadataApi>[Name]>;
};

/** One call, whose token has a good signature. It reaches the state only by saying what it needs. */
export class Session {
  constructor(
    readonly running: Running,
    readonly actor: Actor,
    readonly call: RpcCall,
  ) {}

  /** The state with every change that was acknowledged before the call. */
  async read(need: Need): Promise<{ state: State; caller: Caller }> {
    const state = await this.running.replica.current();
    return { state, caller: authorize(state, this.actor, need, Date.now()) };
  }

  change<Name extends CommandName>(
    name: Name,
    input: CommandInput<Name>,
    request = this.requestFor(name, input),
  ): Promise<CommandOutput<Name>> {
    const { replica, nodes } = this.running;
    if (nodes.members.justWoke || this.call.signal.aborted)
      throw unavailable("the metadata service", "the request may be stale");
    return replica.propose(name, input, this.actor, request);
  }

  /** An id that is used again for another caller, command or path is another request. */
  requestFor(name: CommandName, input: unknown): string | undefined {
    const { path, from, target, entry } = input as Record<string, unknown>;
    const { use, id, job } = this.actor.claims as Record<string, unknown>;
    const { requestId } = this.call;
    return (
      requestId &&
      [id ?? job ?? use, this.actor.vc, name, path ?? from ?? target ?? entry, requestId.slice(0, 256)].join("/")
    );
  }
}
