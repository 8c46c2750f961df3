import type { JobRecord } from "#lib/history/record.ts";
import type { Handlers, PlainCall } from "#services/frontend/call.ts";
import { tableInfos, tableNamed } from "#services/frontend/catalog.ts";
import { fileHandlers, listPage } from "#services/frontend/handlers.ts";
import { withDefaults } from "#services/frontend/jobs.ts";
import type { EmbeddedEngine } from "../embedded/engine.ts";
import type { Runs } from "./runs.ts";

const pageSize = 1000;

/** The routes that the console needs, and a folder can answer. */
export function folderHandlers(engine: EmbeddedEngine, runs: Runs): Partial<Handlers<PlainCall>> {
  const tables = async (): Promise<ReturnType<typeof tableInfos>> =>
    tableInfos([...(await engine.catalog()).tables.values()]);
  const recordOf = async (id: string): Promise<JobRecord> => (await engine.history()).record(runs.jobOf(id));
  return {
    ...fileHandlers,
    identify: async () => ({ vc: "default", role: "admin" }),
    stat: async ({ path }, { files }) => ({ vc: "default", info: await files.stat(path) }),
    list: (input, call) => listPage(input, call, pageSize),
    makeFolder: ({ path }, { files }) => files.makeFolder(path),
    listTables: tables,
    listViews: async () => [...(await engine.catalog()).objects.values()].filter(({ kind }) => kind === "view"),
    showTable: async ({ name }) => tableNamed(name, await tables()),
    assist: (request, { signal }) => engine.assist(withDefaults(request), { signal }),
    searchJobs: async (query) => (await engine.history()).search(query),
    jobRecord: ({ id }) => recordOf(id),
    showJob: async ({ id }) => (await recordOf(id)).job,
    async cancelJob({ id }) {
      await runs.cancel(id);
      return (await recordOf(id)).job;
    },
    query: (input, { signal }) => runs.query(input, signal),
  };
}
