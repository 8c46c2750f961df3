// Virtual clusters, tokens, signing keys and grants.

import { type Grant, type TokenInfo, userRoles, vcNameSchema } from "#lib/cluster/access.ts";
import { alreadyExists, badRequest, notFound } from "#lib/errors/codes/cluster.ts";
import { record } from "./audit.ts";
import { checkVc } from "./authority.ts";
import { type Context, command, type Input } from "./context.ts";
import type { Rows } from "./rows.ts";
import type { State } from "./state.ts";
import { ownSteps, pathOf } from "./tree.ts";
import { View } from "./view.ts";

const defaultTokenLifeMs = 90 * 86_400_000;

function newKey({ state, newId }: Context): Rows["keys"] {
  return state.tables.keys.set({ id: newId(), salt: newId() + newId() });
}

function issue(
  context: Context,
  holder: Pick<TokenInfo, "vc" | "role" | "note" | "user">,
  lifetimeMs: number,
): TokenInfo {
  const { state, newId } = context;
  const key = ([...state.tables.keys.values()].at(-1) ?? newKey(context)).id;
  return state.tables.tokens.set({ id: newId(), ...holder, key, issued: state.time, expires: state.time + lifetimeMs });
}

export interface SignedIn {
  /** For people. The provider's own name for them is `subject`. */
  readonly user: string;
  readonly subject: string;
  readonly groups: readonly string[];
  readonly lifetimeMs: number;
}

function normalized(vc: string, { kind, name, to }: Grant): Grant & { from: string } {
  return {
    kind,
    name: kind === "path" ? pathOf(ownSteps(vc, name)) : name.replace(/^master\.dbo\./, ""),
    to,
    from: vc,
  };
}

/** Replaces a grant with `added`, and says whether it was there. */
function regrant(state: State, grant: Grant & { from: string }, added: boolean): boolean {
  const { to, from, kind, name } = grant;
  const before = state.tables.grants.get(to)?.grants ?? [];
  const others = before.filter((other) => other.from !== from || other.kind !== kind || other.name !== name);
  state.tables.grants.set({ id: to, grants: added ? [...others, grant] : others });
  state.revise();
  const catalog = state.tables.catalogs.get(to) ?? { id: to, tables: [] };
  state.tables.catalogs.set({ ...catalog, revision: state.position + state.settings.revision });
  return others.length < before.length;
}

export const accessCommands = {
  createVc: command("operate", ({ name }: Input<"createVc">, { state }) => {
    if (state.tables.vcs.get(name)) throw alreadyExists(`the virtual cluster "${name}"`);
    state.addVc(name);
    return {};
  }),

  createToken: command(
    "administer",
    ({ role, lifetimeMs = defaultTokenLifeMs, note }: Input<"createToken">, context) => {
      const { state, caller } = context;
      const { vc } = caller;
      const problem = vcNameSchema.safeParse(vc).error?.issues[0];
      if (problem) throw badRequest(`"${vc}" cannot name a virtual cluster`).hinting(problem.message);
      if (!state.tables.vcs.get(vc)) state.addVc(vc);
      const token = issue(context, { vc, role, note }, lifetimeMs);
      record(context, { kind: "access", action: "create-token", target: `${token.id}, ${role}` });
      return token;
    },
  ),

  /** For one whom the identity provider has vouched for. A refusal is an empty list, so that its entry stays. */
  signIn: command("serve", ({ user, subject, groups, lifetimeMs }: SignedIn, context) => {
    const tokens = [...context.state.tables.vcs.values()].flatMap(({ id: vc, settings = {}, closed }) => {
      const role = userRoles.findLast((each) => settings[`${each}s`]?.some((group) => groups.includes(group)));
      return role && !closed ? issue(context, { vc, role, user }, lifetimeMs) : [];
    });
    for (const { id: token, vc, role } of tokens)
      record(context, {
        kind: "access",
        action: "sign-in",
        vc,
        who: user,
        token,
        target: `${role}, as the subject ${subject}`,
      });
    if (tokens.length === 0)
      record(context, {
        kind: "access",
        action: "refuse-sign-in",
        vc: undefined,
        who: user,
        target: `the subject ${subject}`,
      });
    return tokens;
  }),

  signOut: command("query", (_: Input<"signOut">, context) => {
    const { state, caller } = context;
    const token = state.tables.tokens.get(caller.id);
    if (!token?.user) return {};
    state.tables.tokens.set({ ...token, revoked: state.time });
    record(context, { kind: "access", action: "sign-out", target: "" });
    return {};
  }),

  announceRemoteWrite: command("write", (_: Input<"announceRemoteWrite">) => ({})),

  revokeToken: command("administer", ({ id }: Input<"revokeToken">, { state, caller }) => {
    const token = state.tables.tokens.get(id);
    if (!token || (token.vc !== caller.vc && caller.role !== "operator")) throw notFound(`token ${id}`);
    return state.tables.tokens.set({ ...token, revoked: token.revoked ?? state.time });
  }),

  rotateKey: command("operate", ({ overlapMs }: Input<"rotateKey">, context) => {
    const { state } = context;
    const earlierKeysUntil = state.time + overlapMs;
    for (const key of [...state.tables.keys.values()]) {
      state.tables.keys.set({ ...key, until: Math.min(key.until ?? Infinity, earlierKeysUntil) });
    }
    return { key: newKey(context).id, earlierKeysUntil };
  }),

  grant: command("administer", (input: Grant, { state, caller: { vc } }) => {
    const grant = normalized(vc, input);
    for (const name of [vc, grant.to]) checkVc(state, name);
    if (grant.to === vc) throw badRequest("a virtual cluster needs no grant for what is its own");
    if (grant.kind === "path") new View(state, vc).existing(grant.name);
    else if (grant.kind === "module") {
      if (!state.tables.catalogs.get(vc)?.objects?.some(({ kind, name }) => kind === "module" && name === grant.name))
        throw notFound(`module "${grant.name}" in the virtual cluster "${vc}"`);
    } else {
      const table = state.tables.catalogs.get(vc)?.tables.find(({ name }) => name === grant.name);
      if (!table) throw notFound(`table "${grant.name}" in the virtual cluster "${vc}"`);
      if (table.external && !new View(state, vc).find(table.external.location)) {
        throw badRequest(`the location of "${grant.name}" is not a file or a folder`).hinting(
          "grant the path of its files",
        );
      }
    }
    regrant(state, grant, true);
    return {};
  }),

  revokeGrant: command("administer", (input: Grant, { state, caller }) => {
    const grant = normalized(caller.vc, input);
    if (!regrant(state, grant, false)) throw notFound(`grant of the ${grant.kind} ${grant.name} to "${grant.to}"`);
    return {};
  }),
};
