import type { Input, Output } from "#lib/api/routes.ts";
import { askScheduler } from "#lib/cluster/ask-scheduler.ts";
import type { MetadataApi } from "#lib/cluster/metadata-api.ts";
import { namesRemote } from "#lib/connectors/files.ts";
import type { CallOptions, InputOf, OutputOf } from "#lib/http/rpc.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import type { Call, Handlers, PlainCall } from "./call.ts";
import { listTables, listViews, showTable } from "./catalog.ts";
import { assist, checkScript, explain } from "./compiling.ts";
import { download } from "./download.ts";
import { jobRecord } from "./history.ts";
import { query, results, submit } from "./jobs.ts";
import { readMirrorPart, writeMirrorPart } from "./mirrors.ts";
import { keyed, putRows } from "./rows.ts";

const usualJobCount = 100;
const remotePageSize = 100_000;
const recoveryMs = 600_000;

/** A route that is one call of the metadata service. */
function passed<Name extends keyof MetadataApi>(
  name: Name,
  options?: CallOptions,
): (input: InputOf<MetadataApi[Name]>, call: Call) => Promise<OutputOf<MetadataApi[Name]>> {
  return (input, { metadata, requestId, signal }) => metadata[name](input, { ...options, requestId, signal });
}

/** Each page lists all before it again. */
export async function listPage(
  { path, recursive, after }: Input<"list">,
  { files }: PlainCall,
  size: number,
): Promise<Output<"list">> {
  const entries: FileInfo[] = [];
  let isPast = after === undefined;
  for await (const entry of files.list(path, { recursive })) {
    if (entries.length === size) return { entries, more: true };
    if (isPast) entries.push(entry);
    isPast ||= entry.path === after;
  }
  return { entries, more: false };
}

export const fileHandlers: Pick<Handlers<PlainCall>, "read" | "write" | "append"> = {
  read: download,
  write: ({ path, ...options }, { files, body, requestId, signal }) =>
    files.write(path, body, { ...options, requestId, signal }),
  append: ({ path, ...options }, { files, body, requestId, signal }) =>
    files.append(path, body, { ...options, requestId, signal }),
};

export const handlers: Handlers = {
  async stat({ path }, call) {
    if (!namesRemote(path)) return passed("stat")({ path }, call);
    return { vc: (await call.metadata.identify({})).vc ?? "", info: await call.files.stat(path) };
  },
  list: (input, call) =>
    namesRemote(input.path) ? listPage(input, call, remotePageSize) : passed("list")(input, call),
  ...fileHandlers,
  concatenate: (input, call) =>
    [...input.sources, input.target].some(namesRemote)
      ? call.files.concatenate(input.sources, input.target)
      : passed("concatenate")(input, call),
  move: (input, call) =>
    [input.from, input.to].some(namesRemote) ? call.files.move(input.from, input.to) : passed("move")(input, call),
  makeFolder: (input, call) =>
    namesRemote(input.path) ? call.files.makeFolder(input.path) : passed("makeFolder")(input, call),
  expire: (input, call) =>
    namesRemote(input.path) ? call.files.expire(input.path, null) : passed("expire")(input, call),
  remove: (input, call) => (namesRemote(input.path) ? call.files.remove(input.path) : passed("remove")(input, call)),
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

  getRows: keyed("getRows"),
  scanRows: keyed("scanRows"),
  putRows,
  deleteRows: keyed("deleteRows"),

  beginBackup: passed("beginBackup"),
  renewBackup: passed("renewBackup"),
  endBackup: passed("endBackup"),
  showBackup: passed("showBackup"),
  setRestoredTimes: passed("setRestoredTimes"),
  commitRestore: passed("commitRestore"),
  purgeErased: passed("purgeErased"),

  listMirrors: passed("listMirrors"),
  stopMirror: passed("stopMirror"),
  openMirror: passed("openMirror"),
  showMirrorCopy: passed("showMirrorCopy"),
  commitMirror: passed("commitMirror"),
  reportMirror: passed("reportMirror"),
  announceMirror: passed("announceMirror"),
  showMirrorSource: passed("showMirrorSource"),
  holdMirrorSource: passed("holdMirrorSource"),
  readMirrorPart,
  writeMirrorPart,

  identify: passed("identify"),
  createToken: passed("createToken"),
  signOut: passed("signOut"),
  listAudit: passed("listAudit"),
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
