import { hasEnded } from "#lib/cluster/job.ts";
import { present } from "#lib/errors/assert.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { type IndexLine, indexLineOf, searchIndex } from "#lib/history/search.ts";
import { recordBodyOf } from "../state/jobs.ts";
import { isPastRetention, untouched } from "../state/records.ts";
import type { Job } from "../state/rows.ts";
import { historyOf, type State, unfinished } from "../state/state.ts";
import { withProgress } from "./jobs.ts";
import type { Handlers } from "./session.ts";

/** Of jobs that have no record yet, or that ended before there were any. A row never changes. */
const lines = new WeakMap<Job, IndexLine>();

const standsForRecord = (state: State, job: Job): boolean =>
  !hasEnded(job.state) || (!job.hasRecord && !isPastRetention(state, job.vc, job.ended, Date.now()));

export const historyHandlers: Handlers<"searchJobs" | "findRecord"> = {
  async searchJobs(query, session) {
    const { state, caller } = await session.read("query");
    const held = session.running.nodes.members.heldJobs();
    const groups = [true, false].map((interactive) => historyOf(caller.vc, interactive));
    const recorded = groups.flatMap((group) =>
      Array.from(state.recordGroups.get(group), (id) => present(state.tables.records.get(id)).line),
    );
    const others = [...groups, unfinished]
      .flatMap((group) => Array.from(state.jobGroups.get(group), (id) => present(state.tables.jobs.get(id))))
      .filter((job) => job.vc === caller.vc && standsForRecord(state, job))
      .map((job) => {
        const line =
          lines.get(job) ?? indexLineOf(withProgress(job, held), job.request.script, job.touched ?? untouched);
        lines.set(job, line);
        return line;
      });
    const page = searchIndex([...recorded, ...others], query);
    const jobs = page.jobs.map((entry) => {
      const job = state.tables.jobs.get(entry.id);
      return job?.vc === caller.vc
        ? { ...entry, resource: job.resource, progress: withProgress(job, held).progress }
        : entry;
    });
    return { ...page, jobs };
  },

  async findRecord({ id }, session) {
    const { state, caller } = await session.read("query");
    const [job, record] = [state.tables.jobs.get(id), state.tables.records.get(id)];
    if (job?.vc === caller.vc && standsForRecord(state, job))
      return { body: { ...recordBodyOf(job), job: withProgress(job, session.running.nodes.members.heldJobs()) } };
    if (record?.vc !== caller.vc) throw notFound(`record of job ${id} in the virtual cluster "${caller.vc}"`);
    return record.held ? { body: record.held } : { filed: present(record.filed) };
  },
};
