import type { MetadataApi } from "#lib/cluster/metadata-api.ts";
import type { CallOptions, InputOf, OutputOf } from "#lib/http/rpc.ts";
import type { Call, Handlers, PlainCall } from "./call.ts";
import { listTables, listViews, showTable } from "./catalog.ts";
import { assist, checkScript, explain } from "./compiling.ts";
import { download } from "./download.ts";
import { jobRecord } from "./history.ts";
import { query, results, submit } from "./jobs.ts";
import { askScheduler } from "./scheduling.ts";

const usualJobCount = 100;
const recoveryMs = 600_000;

/** A route that is one call of the metadata service. */
function passed<Name extends keyof MetadataApi>(
  name: Name,
  options?: CallOptions,
): (input: InputOf<MetadataApi[Name]>, call: Call) => Promise<OutputOf<MetadataApi[Name]>> {
  return (input, { metadata, requestId, signal }) => metadata[name](input, { ...options, requestId, signal });
}

export const fileHandlers: Pick<Handlers<PlainCall>, "read" | "write" | "append"> = {
  read: download,
  write: ({ path, ...options }, { files, body, requestId, signal }) =>
    files.write(path, body, { ...options, requestId, signal }),
  append: ({ path, ...options }, { files, body, requestId, signal }) =>
    files.append(path, body, { ...options, requestId, signal }),
};

export const handlers: Handlers = {
  stat: passed("stat"),
  list: passed("list"),
  ...fileHandlers,
  concatenate: passed("concatenate"),
  move: passed("move"),
  makeFolder: passed("makeFolder"),
  expire: passed("expire"),
  remove: passed("remove"),
  check: ({ path, deep }, { files, signal }) => files.check(path, { deep, signal }),
  listExtents: passed("listExtents"),
  listTrash: passed("listTrash"),
  restore: passed("restore"),
  purge: passed("purge"),

  submitJob: submit,
  listJobs: ({ state, limit = usualJobCount }, { metadata, signal }) => metadata.listJobs({ state, limit }, { signal }),
  showJob: (input, { metadata, signal }) => metadata.showJob(input, { signal, slowMs: input.waitMs }),
  jobLog: passed("jobLog"),
  searchJobs: passed("searchJobs"),
  jobRecord,
  cancelJob: passed("cancelJob"),
  jobResults: ({ id }, call) => results(id, call),
  showRecurringJob: (input, call) => askScheduler("showRecurringJob", input, call),
  query,
  explain,
  assist,
  checkScript,

  showCatalog: async (_, { metadata, signal }) => {
    const { tables, objects, trash } = await metadata.lookUp({ stat: [], list: [] }, { signal });
    return { tables, objects, trash };
  },
  listTables: (_, call) => listTables(call),
  listViews: (_, call) => listViews(call),
  showTable,

  beginBackup: passed("beginBackup"),
  renewBackup: passed("renewBackup"),
  endBackup: passed("endBackup"),
  showBackup: passed("showBackup"),
  setRestoredTimes: passed("setRestoredTimes"),
  commitRestore: passed("commitRestore"),

  identify: passed("identify"),
  createToken: passed("createToken"),
  listTokens: passed("listTokens"),
  revokeToken: passed("revokeToken"),
  rotateKey: passed("rotateKey"),
  createVc: (input, call) => askScheduler("createVc", input, call),
  editVc: (input, call) => askScheduler("editVc", input, call),
  listVcs: passed("listVcs"),
  showLoad: (input, call) => askScheduler("showLoad", input, call),
  grant: passed("grant"),
  listGrants: passed("listGrants"),
  revokeGrant: passed("revokeGrant"),

  status: passed("status"),
  drain: passed("drain"),
  holdCollection: passed("holdCollection"),
  recover: passed("recover", { slowMs: recoveryMs }),
};
