// What the scheduler follows and decides.
import type { JobSummary } from "#lib/cluster/job.ts";
import type { VcInfo } from "#lib/cluster/virtual-cluster.ts";
import { present } from "#lib/errors/assert.ts";
import { forbidden, unavailable } from "#lib/errors/codes/cluster.ts";
import { authorize } from "../state/authority.ts";
import { jobInfoOf } from "../state/jobs.ts";
import type { Rows } from "../state/rows.ts";
import { historyOf, openGroupOf, type State, unfinished } from "../state/state.ts";
import type { Handlers } from "./session.ts";

const pollMs = 250;
const unlinkedMs = 86_400_000;
const listedOutputs = 10;

export function vcInfoOf(state: State, { id, created, settings, closed }: Rows["vcs"]): VcInfo {
  const [queuedJobs = 0, runningJobs = 0] = (["Queued", "Running"] as const).map(
    (phase) => state.openJobs.get(openGroupOf(id, phase)).size,
  );
  return { name: id, created, settings, closed, storedBytes: state.storedBytes.of(id), queuedJobs, runningJobs };
}

function summariesOf(state: State, ids: Iterable<string>): JobSummary[] {
  return [...ids].flatMap((id) => {
    const job = state.tables.jobs.get(id);
    if (!job) return [];
    const { stages, outputs, ...info } = jobInfoOf(job);
    const { dedicated, request, results } = job;
    const hasRows = results.some(({ parts }) => parts.length > 0) || undefined;
    return { ...info, outputs: outputs.slice(0, listedOutputs), interactive: request.interactive, dedicated, hasRows };
  });
}

function unlinkedJobs(state: State): string[] {
  const ended = [...state.tables.vcs.values()].flatMap(({ id }) => [...state.jobGroups.get(historyOf(id, false))]);
  return ended.filter((id) => {
    const { resource, ended = 0 } = present(state.tables.jobs.get(id));
    return !resource && ended > Date.now() - unlinkedMs;
  });
}

type Names = "watchJobs" | "findJobs" | "scheduleJobs" | "submitResource" | "issueCrewTokens" | "findSchedulers";

export const schedulingHandlers: Handlers<Names> = {
  async watchJobs({ after, waitMs = 0, unlinked }, session) {
    const { replica, nodes } = session.running;
    const { state } = replica;
    // An answer that is a little old is only a later wake-up, so waiting for changes spares the log a round.
    if (after === undefined) await replica.current();
    authorize(state, session.actor, "operate", Date.now());
    const changed = (): Set<string> | undefined => (after === undefined ? undefined : state.changes.after(after));
    const deadline = Date.now() + waitMs;
    while (changed()?.size === 0 && Date.now() < deadline && !session.call.signal.aborted && !replica.broken) {
      await replica.changed(Math.min(pollMs, deadline - Date.now()));
    }
    const ids = changed();
    const slots = nodes.members.liveIn(undefined, "vertex").reduce((total, { slots = 1 }) => total + slots, 0);
    const compilers = nodes.members.liveIn(undefined, "compiler").length;
    return {
      position: state.position,
      isWhole: !ids,
      jobs: summariesOf(state, ids ?? [...state.jobGroups.get(unfinished), ...(unlinked ? unlinkedJobs(state) : [])]),
      vcs: [...state.tables.vcs.values()].map((vc) => vcInfoOf(state, vc)),
      standing: nodes.members.isSettled ? { slots, compilers } : undefined,
    };
  },

  async findJobs({ ids }, session) {
    const { state } = await session.read("operate");
    return { position: state.position, jobs: summariesOf(state, ids) };
  },

  async scheduleJobs(input, session) {
    await session.change("scheduleJobs", input, "");
    const { state } = session.running.replica;
    return { position: state.position, jobs: summariesOf(state, new Set(input.decisions.map(({ id }) => id))) };
  },

  async submitResource(input, session) {
    const id = await session.change("submitResource", input, "");
    const { state } = session.running.replica;
    return { position: state.position, jobs: summariesOf(state, [id]) };
  },

  async issueCrewTokens(crew, { running: { replica, tokens }, actor }) {
    if (authorize(replica.state, actor, "operate", Date.now()).id !== "scheduler") throw forbidden("make a crew");
    const roles = ["job-manager", "compiler", "vertex"] as const;
    const signed = roles.map(async (role) => [role, await tokens.sign({ use: "service", role, crew })]);
    return Object.fromEntries(await Promise.all(signed));
  },

  async findSchedulers(_, session) {
    await session.read("identify");
    const urls = session.running.nodes.members.live("scheduler").map(({ url }) => url);
    if (urls.length === 0) throw unavailable("the scheduler", "none is alive");
    return urls;
  },
};
