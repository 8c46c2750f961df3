// What a token with a good signature may do, as the state now stands.
import { defaultVc, userRoles } from "#lib/cluster/access.ts";
import type { Crew } from "#lib/cluster/crew.ts";
import { hasEnded } from "#lib/cluster/job.ts";
import type { ServiceRole } from "#lib/cluster/members.ts";
import { forbidden, jobEnded, notFound, unauthenticated } from "#lib/errors/codes/cluster.ts";
import type { Job } from "./rows.ts";
import type { State } from "./state.ts";

export type JobPart = "manager" | "compiler" | "vertex" | "results";

export type Claims =
  | { readonly use: "operator" }
  | { readonly use: "service"; readonly role: ServiceRole; readonly crew?: Crew }
  | { readonly use: "user"; readonly id: string }
  | { readonly use: "job"; readonly job: string; readonly as: JobPart; readonly epoch: number }
  | { readonly use: "compile"; readonly vc: string }
  /** The metadata service itself. No token says this. */
  | { readonly use: "upkeep" };

export interface Actor {
  readonly claims: Claims;
  /** The virtual cluster that the request named. */
  readonly vc?: string | undefined;
}

export type Role = (typeof userRoles)[number] | JobPart | "operator" | "service" | "upkeep";

export interface Caller {
  readonly role: Role;
  /** Empty for one that acts in none. */
  readonly vc: string;
  /** Tells callers apart. */
  readonly id: string;
  readonly job?: Job;
}

const users = [...userRoles, "operator"] as const;
const writers = ["writer", "admin", "operator"] as const;

/** Who may do each kind of thing, and what a refusal calls it. */
const needs = {
  identify: { roles: [...users, "service", "manager", "compiler", "vertex", "results"], action: "be used here" },
  look: { roles: [...users, "manager", "compiler"], action: "list files" },
  read: { roles: [...users, "manager", "compiler", "vertex"], action: "read files" },
  query: { roles: users, action: "run jobs" },
  "back up": { roles: users, action: "take a backup" },
  upload: { roles: [...writers, "manager", "vertex"], action: "write: that takes the role writer" },
  write: { roles: writers, action: "write: that takes the role writer" },
  administer: { roles: ["admin", "operator"], action: "manage tokens and grants: that takes the role admin" },
  erase: { roles: ["admin", "operator"], action: "erase: that takes the role admin" },
  operate: { roles: ["operator"], action: "operate the cluster: that takes the operator's token" },
  schedule: { roles: ["operator"], action: "submit a ScopeJob" },
  manage: { roles: ["manager"], action: "commit a job" },
  trace: { roles: ["manager"], action: "add to a job's record" },
  file: { roles: ["operator"], action: "file job records" },
  serve: { roles: ["service"], action: "act as a service" },
  upkeep: { roles: ["upkeep"], action: "do the store's upkeep" },
} satisfies Record<string, { roles: readonly Role[]; action: string }>;
export type Need = keyof typeof needs;

function callerOf(state: State, { claims, vc }: Actor, need: Need, now: number): Caller {
  switch (claims.use) {
    case "operator":
      return { role: "operator", vc: vc ?? defaultVc, id: "operator" };
    case "service":
      // It submits and cancels the jobs of every virtual cluster.
      if (claims.role === "scheduler") return { role: "operator", vc: vc ?? defaultVc, id: claims.role };
      return { role: "service", vc: "", id: claims.role };
    case "upkeep":
      return { role: "upkeep", vc: "", id: "upkeep" };
    case "compile":
      return { role: "compiler", vc: claims.vc, id: "compile" };
    case "user": {
      const token = state.tables.tokens.get(claims.id);
      if (!token) throw unauthenticated("its token is not known");
      if (token.revoked !== undefined) throw unauthenticated("its token has been revoked");
      if (token.expires <= now) throw unauthenticated("its token has expired");
      if ((state.tables.keys.get(token.key)?.until ?? Infinity) <= now)
        throw unauthenticated("its token's key is retired");
      return { role: token.role, vc: token.vc, id: token.id };
    }
    case "job": {
      const job = state.tables.jobs.get(claims.job);
      const isOver = !job || (hasEnded(job.state) && claims.as !== "results" && need !== "trace");
      if (isOver || (claims.as === "manager" && claims.epoch !== job.epoch)) throw jobEnded(claims.job);
      return { role: claims.as, vc: job.vc, id: job.id, job };
    }
  }
}

export function authorize(state: State, actor: Actor, need: Need, now: number): Caller {
  const caller = callerOf(state, actor, need, now);
  const { roles, action }: { roles: readonly Role[]; action: string } = needs[need];
  if (!roles.includes(caller.role)) throw forbidden(action);
  if (need === "upload" && caller.role === "vertex" && !caller.job?.mayWrite) throw forbidden(action);
  if (actor.vc !== undefined && actor.vc !== caller.vc) throw forbidden(`act in the virtual cluster "${actor.vc}"`);
  // Issuing a token is one way to make a virtual cluster.
  if (caller.role === "operator" && need !== "administer" && need !== "operate") checkVc(state, caller.vc);
  return caller;
}

export function checkVc(state: State, vc: string): void {
  if (!state.tables.vcs.get(vc)) throw notFound(`virtual cluster "${vc}"`).hinting("see `orrery vc list`");
}
