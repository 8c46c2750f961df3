import { type Crew, serves } from "#lib/cluster/crew.ts";
import { hasEnded, type JobInfo } from "#lib/cluster/job.ts";
import type { Member } from "#lib/cluster/members.ts";
import { planWidth } from "#lib/cluster/virtual-cluster.ts";
import { present } from "#lib/errors/assert.ts";
import { badRequest, forbidden, resultLost, unavailable } from "#lib/errors/codes/cluster.ts";
import { deadAfterMs, type Members } from "../members.ts";
import type { JobPart } from "../state/authority.ts";
import { jobIn, jobInfoOf } from "../state/jobs.ts";
import { rowCountsFor } from "../state/row-counts.ts";
import type { Job } from "../state/rows.ts";
import { historyOf, openGroupOf, type State } from "../state/state.ts";
import type { Handlers, Running } from "./session.ts";

const briefTokenMs = 10 * 60_000;
const pollMs = 250;

/** Whom a job manager needs to know of. A pool has no compiler of its own. */
export function membersForJobs(members: Members, crew: Crew | undefined): Member[] {
  return [
    ...members.liveIn(crew, "vertex"),
    ...members.liveIn(crew?.job ? crew : undefined, "compiler"),
    ...members.live("scheduler"),
  ];
}

export function withProgress(job: Job, held: ReturnType<Members["heldJobs"]>): JobInfo {
  return {
    ...jobInfoOf(job),
    progress: hasEnded(job.state) ? undefined : held.get(`${job.id}/${job.epoch}`)?.progress,
  };
}

/** When each running job was last named by its manager, as far as this replica has noticed. */
const lastNamed = new WeakMap<Job["request"], number>();

function claimable(state: State, members: Members, crew: Crew | undefined): Job | undefined {
  const [held, now] = [members.heldJobs(), Date.now()];
  const isOrphan = (job: Job): boolean => {
    if (held.has(`${job.id}/${job.epoch}`)) lastNamed.set(job.request, now);
    const sinceClaim = now - Math.max(present(job.claimed), members.awakeSince);
    return sinceClaim > deadAfterMs && now - (lastNamed.get(job.request) ?? 0) > 2 * pollMs;
  };
  const waiting = (crew?.job ? [crew.job] : [...state.admitted])
    .flatMap((id) => state.tables.jobs.get(id) ?? [])
    .filter((job) => job.state === "Running" && serves(crew, job) && Boolean(job.dedicated) === Boolean(crew?.job))
    .filter((job) => job.claimed === undefined || isOrphan(job));
  return waiting.reduce<Job | undefined>(
    (first, job) => (first && first.submitted <= job.submitted ? first : job),
    undefined,
  );
}

/** An admitted job has its token. So has a query, unless so many run that the scheduler must take them in turn. */
function firstTokensOf(state: State, { vc, request }: Job): number {
  if (!request.interactive) return 1;
  const running = [...state.openJobs.get(openGroupOf(vc, "Running"))];
  const queries = running.filter((id) => state.tables.jobs.get(id)?.request.interactive).length;
  return queries <= (state.tables.vcs.get(vc)?.settings?.tokens ?? Infinity) ? 1 : 0;
}

function tokenOf({ tokens }: Running, { id, epoch }: Job, as: JobPart, expires?: number): Promise<string> {
  return tokens.sign({ use: "job", job: id, as, epoch: as === "manager" ? epoch : 0 }, { expires });
}

type Names = "submitJob" | "showJob" | "jobLog" | "listJobs" | "openResults" | "findCompilers" | "claimJob";

export const jobHandlers: Handlers<Names> = {
  async submitJob(request, session) {
    // Its id makes it safe to repeat.
    const id = await session.change("submitJob", request, request.key && session.requestFor("submitJob", request));
    return jobInfoOf(present(session.running.replica.state.tables.jobs.get(id)));
  },

  async showJob({ id, waitMs = 0 }, session) {
    const { state, caller } = await session.read("query");
    const { replica, nodes } = session.running;
    for (const deadline = Date.now() + waitMs; ; await replica.changed(Math.min(pollMs, deadline - Date.now()))) {
      const job = jobIn(state, caller.vc, id);
      const isOver = Date.now() >= deadline || session.call.signal.aborted || replica.broken;
      if (hasEnded(job.state) || isOver) return withProgress(job, nodes.members.heldJobs());
    }
  },

  async jobLog({ id }, session) {
    const { state, caller } = await session.read("query");
    const { request, events } = jobIn(state, caller.vc, id);
    const { script, parameters, partitions } = request;
    return { script, parameters, partitions, events: events.toSorted((a, b) => a.time - b.time) };
  },

  async listJobs({ state: phase, limit }, session) {
    const { state, caller } = await session.read("query");
    const held = session.running.nodes.members.heldJobs();
    const ended = [true, false].flatMap((interactive) => [...state.jobGroups.get(historyOf(caller.vc, interactive))]);
    return [...ended.map((id) => jobIn(state, caller.vc, id)), ...state.unfinishedJobs()]
      .filter((job) => job.vc === caller.vc && job.state === (phase ?? job.state))
      .sort((a, b) => b.submitted - a.submitted)
      .slice(0, limit)
      .map((job) => ({ ...withProgress(job, held), stages: [] }));
  },

  async openResults({ id }, session) {
    const { state, caller } = await session.read("query");
    const job = jobIn(state, caller.vc, id);
    if (job.state !== "Succeeded") throw badRequest(`job ${id} has no rows, as it is ${job.state.toLowerCase()}`);
    if (caller.role === "reader" && caller.id !== job.submitter) throw forbidden("take another's rows");
    const urlOf = (worker: string, name: string): string => {
      const member = session.running.nodes.members.get(worker);
      if (member?.role !== "vertex") throw resultLost(id);
      return `${member.url}/results/${id}/${encodeURIComponent(name)}`;
    };
    const results = job.results.map(({ fields, parts, listed }) => ({
      fields,
      listed,
      parts: parts.map(({ worker, name, rows, bytes }) => ({ url: urlOf(worker, name), rows, bytes })),
    }));
    return { token: await tokenOf(session.running, job, "results", Date.now() + 144 * briefTokenMs), results };
  },

  async findCompilers(_, session) {
    const { state, caller } = await session.read("query");
    const { members } = session.running.nodes;
    const urls = members.liveIn(undefined, "compiler").map(({ url }) => url);
    if (urls.length === 0) throw unavailable("a compiler", "none is alive");
    const token = await session.running.tokens.sign(
      { use: "compile", vc: caller.vc },
      { expires: Date.now() + briefTokenMs },
    );
    const settings = state.tables.vcs.get(caller.vc)?.settings;
    return { token, urls, workers: planWidth(members.liveIn(undefined, "vertex").length || undefined, settings) };
  },

  async claimJob({ waitMs = 0 }, session) {
    const { running, actor, call } = session;
    const { replica, nodes } = running;
    if (actor.claims.use !== "service" || actor.claims.role !== "job-manager") throw forbidden("claim a job");
    const { crew } = actor.claims;
    const deadline = Date.now() + waitMs;
    while (!call.signal.aborted && !replica.broken) {
      const wanted = nodes.members.isSettled ? claimable(replica.state, nodes.members, crew) : undefined;
      // A claim whose answer is lost leaves a job that nobody names, and that is claimed again.
      if (wanted && (await session.change("claimJob", { id: wanted.id, epoch: wanted.epoch }, ""))) {
        const job = {
          ...present(replica.state.tables.jobs.get(wanted.id)),
          request: wanted.request,
          epoch: wanted.epoch + 1,
        };
        const [manager, compiler, vertex] = await Promise.all([
          tokenOf(running, job, "manager"),
          tokenOf(running, job, "compiler"),
          tokenOf(running, job, "vertex"),
        ]);
        const claimed = {
          request: job.request,
          info: jobInfoOf(job),
          settings: replica.state.tables.vcs.get(job.vc)?.settings ?? {},
          firstTokens: firstTokensOf(replica.state, job),
          mayWrite: job.mayWrite,
          rowCounts: rowCountsFor(replica.state, job),
          checkpoint: job.checkpoint,
          publication: job.publishing?.publication,
          tokens: { manager, compiler, vertex },
        };
        return { job: claimed, members: membersForJobs(nodes.members, crew) };
      }
      if (Date.now() >= deadline) break;
      if (!wanted) await replica.changed(Math.min(pollMs, deadline - Date.now()));
    }
    if (!nodes.members.isSettled)
      throw unavailable("the list of workers", "the metadata service has only just started");
    return { members: membersForJobs(nodes.members, crew) };
  },
};
