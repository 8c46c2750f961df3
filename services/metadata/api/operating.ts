import type { TokenInfo } from "#lib/cluster/access.ts";
import { prefixIn } from "#lib/cluster/crew.ts";
import { present } from "#lib/errors/assert.ts";
import { badRequest, notFound } from "#lib/errors/codes/cluster.ts";
import type { Role } from "../state/authority.ts";
import type { Output } from "../state/context.ts";
import { shortExtents } from "./health.ts";
import { vcInfoOf } from "./scheduling.ts";
import type { Handlers, Session } from "./session.ts";

/** What takes access away must also hold after a recovery. */
export async function lasting<T>(change: Promise<T>, session: Session): Promise<T> {
  const result = await change;
  await session.running.upkeep.backedUp();
  return result;
}

export async function signed(
  info: TokenInfo,
  { running: { tokens, replica } }: Session,
): Promise<TokenInfo & { token: string }> {
  const key = present(replica.state.tables.keys.get(info.key));
  return { ...info, token: await tokens.sign({ use: "user", id: info.id }, { key, expires: info.expires }) };
}

type Names =
  | "identify"
  | "listVcs"
  | "createToken"
  | "listTokens"
  | "revokeToken"
  | "rotateKey"
  | "revokeGrant"
  | "listGrants"
  | "status"
  | "drain";

export const operatingHandlers: Handlers<Names> = {
  async identify(_, session) {
    const { state, caller } = await session.read("identify");
    const { role, vc, job, id } = caller;
    const [user, hasConnections] = [
      state.tables.tokens.get(id)?.user,
      state.tables.vcs.get(vc)?.settings?.connections?.length ? true : undefined,
    ];
    const { claims } = session.actor;
    const asService = claims.use === "service" && { service: claims.role, crew: claims.crew };
    return {
      role: role as Exclude<Role, "upkeep">,
      vc: vc || undefined,
      job: job?.id,
      user,
      hasConnections,
      ...asService,
    };
  },

  async listVcs(_, session) {
    const { state, caller } = await session.read("query");
    const visible = [...state.tables.vcs.values()].filter(({ id }) => caller.role === "operator" || id === caller.vc);
    return visible.map((vc) => vcInfoOf(state, vc));
  },

  createToken: async (input, session) => signed(await session.change("createToken", input), session),

  async listTokens(_, session) {
    const { state, caller } = await session.read("administer");
    const seesAll = caller.role === "operator" && session.actor.vc === undefined;
    return [...state.tables.tokens.values()]
      .filter(({ vc }) => seesAll || vc === caller.vc)
      .map((token) => ({
        ...token,
        expires: Math.min(token.expires, state.tables.keys.get(token.key)?.until ?? Infinity),
      }));
  },

  revokeToken: (input, session) => lasting(session.change("revokeToken", input), session),
  rotateKey: (input, session) => lasting(session.change("rotateKey", input), session),
  revokeGrant: (input, session) => lasting(session.change("revokeGrant", input), session),

  async listGrants(_, session) {
    const { state, caller } = await session.read("query");
    return [...state.tables.grants.values()].flatMap(({ grants }) =>
      grants.filter(({ from, to }) => from === caller.vc || to === caller.vc),
    );
  },

  async status(_, session) {
    const { state } = await session.read("operate");
    const { members } = session.running.nodes;
    const { draining, collectionHeld } = state.settings;
    const unheard = [...state.usage.keys()].filter((name) => !members.get(name));
    const all = [
      ...members.all().filter(({ name }) => !prefixIn(name) || members.isLive(name)),
      ...unheard.map((name) => ({ name, role: "extent-node" as const, storage: undefined })),
    ];
    const described = all.map(({ role, name, storage }): Output<"status">["members"][number] => {
      const replicas = role === "extent-node" ? (state.usage.get(name)?.replicas ?? 0) : undefined;
      const drainage = draining.includes(name) ? (replicas ? "draining" : "drained") : undefined;
      return { role, name, state: drainage ?? (members.isLive(name) ? "live" : "dead"), replicas, ...storage };
    });
    return {
      logPosition: state.position,
      extents: state.tables.extents.size,
      underReplicated: shortExtents(state, session.running.nodes).reduce((total, count) => total + count, 0),
      collectionHeld,
      members: described,
    };
  },

  async drain(input, session) {
    const { state } = await session.read("operate");
    const { nodes } = session.running;
    const { node, draining } = input;
    const isKnown = nodes.members.get(node)?.storage || state.usage.has(node) || state.settings.draining.includes(node);
    if (!isKnown) throw notFound(`extent node "${node}"`).hinting("see `orrery admin status`");
    const others = nodes.open(state).filter(({ name }) => name !== node).length;
    if (draining && others < nodes.copies) {
      throw badRequest(`without ${node} there are ${others} extent nodes for ${nodes.copies} copies`).hinting(
        "add a node first",
      );
    }
    await session.change("drain", input);
    // Once its extents have gone the node counts as drained, so it must not be left with the metadata's last snapshot.
    if (draining) await session.running.upkeep.backup.takeSnapshot();
    return {};
  },
};
