// Who has signed in, and what has been done.
import { badRequest, forbidden, unauthenticated } from "#lib/errors/codes/cluster.ts";
import type { IdentityProvider } from "../identity-provider.ts";
import { lasting, signed } from "./operating.ts";
import type { Handlers, Session } from "./session.ts";

const auditPage = 2000;

function providerOf({ actor: { claims }, running: { provider } }: Session): IdentityProvider {
  if (claims.use !== "service" || claims.role !== "frontend") throw forbidden("sign anybody in");
  if (!provider) throw badRequest("this cluster has no identity provider").hinting("use a token");
  return provider;
}

export const signInHandlers: Handlers<"beginSignIn" | "signIn" | "signOut" | "listAudit"> = {
  beginSignIn: async ({ challenge, state }, session) => ({ url: await providerOf(session).urlFor(challenge, state) }),

  async signIn({ answer, verifier, state }, session) {
    const identity = await providerOf(session).identify(answer, verifier, state);
    const tokens = await session.change("signIn", identity);
    if (tokens.length === 0)
      throw unauthenticated(`${identity.user} is in no group that has a role here`).hinting(
        `the provider named these groups: ${identity.groups.slice(0, 20).join(", ") || "none"}`,
      );
    return Promise.all(tokens.map((token) => signed(token, session)));
  },

  signOut: (input, session) => lasting(session.change("signOut", input), session),

  async listAudit({ since = 0, after, kind }, session) {
    const { state, caller } = await session.read("administer");
    const seesAll = caller.role === "operator" && session.actor.vc === undefined;
    const visible = [...state.tables.audit.values()].filter((entry) => seesAll || entry.vc === caller.vc);
    const rest = visible.slice(visible.findIndex(({ id }) => id === after) + 1);
    const found = rest.filter((entry) => entry.time >= since && entry.kind === (kind ?? entry.kind));
    return { entries: found.slice(0, auditPage), more: found.length > auditPage };
  },
};
