// The REST API. From this table come the frontend's validation, the OpenAPI document and the client's types.

import * as z from "zod/mini";
import { catalogObjectSchema } from "../catalog/object.ts";
import { tableSchema } from "../catalog/table.ts";
import { compiledStatementSchema } from "../cluster/compiler-api.ts";
import { jobInfoSchema, jobRequestSchema, scriptSchema } from "../cluster/job.ts";
import { metadataApi as metadata } from "../cluster/metadata-api.ts";
import { rowRoutes } from "../cluster/rows-api.ts";
import { schedulerApi } from "../cluster/scheduler-api.ts";
import { jobRecordSchema } from "../history/record.ts";
import { assistanceSchema, assistRequestSchema } from "../language/assistance.ts";
import { partSchema } from "../mirror/api.ts";
import { fieldSchema } from "../types/data-type.ts";
import { appendedSchema, fileInfoSchema } from "../volume/files.ts";
import { route } from "./route.ts";

const path = z.string();
const position = z.optional(z.int().check(z.gte(0)));
const script = z.partial(scriptSchema, { name: true, language: true });
const submission = z.partial(jobRequestSchema, { id: true, name: true, language: true });

/** The first line of a `rows` answer. Each result's rows follow in turn, a line each. */
export const rowsHeadSchema = z.object({
  job: jobInfoSchema,
  results: z.array(z.object({ fields: z.array(fieldSchema), rowCount: z.int(), bytes: z.int() })),
});
export type RowsHead = z.infer<typeof rowsHeadSchema>;

export const tableInfoSchema = z.extend(z.omit(tableSchema, { files: true }), {
  /** Of a managed table. */
  stored: z.optional(z.object({ files: z.int(), rows: z.int(), bytes: z.int() })),
});
export type TableInfo = z.infer<typeof tableInfoSchema>;

const files = {
  stat: route("GET /v1/files/stat", "Describe a file or folder. No `info` means that there is none.", metadata.stat),
  list: route(
    "GET /v1/files/list",
    "List a page of a folder. While `more`, go on `after` its last path.",
    metadata.list,
  ),
  read: route("GET /v1/files/content", "Download a file, or the part given by Range or by `start` and `end`.", {
    input: z.object({ path, start: position, end: position, version: z.optional(z.string()) }),
    output: "bytes",
  }),
  write: route("PUT /v1/files/content", "Upload a file, all or nothing.", {
    input: z.omit(metadata.write.input, { pieces: true }),
    body: "bytes",
    output: fileInfoSchema,
  }),
  append: route("POST /v1/files/append", "Append to a file, all or nothing, and once for a `key` or `offset`.", {
    input: z.object({ path, offset: position, key: z.optional(z.string().check(z.minLength(1), z.maxLength(256))) }),
    body: "bytes",
    output: appendedSchema,
  }),
  concatenate: route("POST /v1/files/concatenate", "Join files into one, without copying.", metadata.concatenate),
  move: route("POST /v1/files/move", "Rename a file or folder.", metadata.move),
  makeFolder: route("POST /v1/files/folders", "Make a folder and those above it.", metadata.makeFolder),
  expire: route("POST /v1/files/expiry", "Set when a file is deleted. Null keeps it.", metadata.expire),
  remove: route("DELETE /v1/files", "Move a file or folder to the trash.", metadata.remove),
  check: route("GET /v1/files/health", "Check the replicas at or under a path.", metadata.check),
  listExtents: route(
    "GET /v1/extents",
    "List the extents of a file or table, with their replicas.",
    metadata.listExtents,
  ),
  listTrash: route("GET /v1/trash", "List the trash, oldest first.", metadata.listTrash),
  restore: route("POST /v1/trash/restore", "Bring back an entry, by its id or its path.", metadata.restore),
  purge: route("DELETE /v1/trash", "Delete for good what was at or under a path.", metadata.purge),
};

const jobs = {
  submitJob: route("POST /v1/jobs", "Submit a job. One `id` or `key` runs once.", {
    input: submission,
    output: jobInfoSchema,
  }),
  listJobs: route("GET /v1/jobs", "List jobs, newest first: 100 unless `limit` is set.", {
    input: z.partial(metadata.listJobs.input),
    output: metadata.listJobs.output,
  }),
  showJob: route("GET /v1/jobs/:id", "Show a job, after waiting up to `waitMs` for it to end.", metadata.showJob),
  jobLog: route("GET /v1/jobs/:id/logs", "Show a job's script and events.", metadata.jobLog),
  searchJobs: route("GET /v1/history", "Search the history of jobs, newest first.", metadata.searchJobs),
  jobRecord: route(
    "GET /v1/jobs/:id/record",
    "Show a job's script, plans, attempts and findings, also while it runs.",
    {
      input: metadata.findRecord.input,
      output: jobRecordSchema,
    },
  ),
  cancelJob: route("POST /v1/jobs/:id/cancel", "Cancel a job, unless it has ended.", metadata.cancelJob),
  jobResults: route("GET /v1/jobs/:id/results", "Wait for an interactive job and take its rows, once.", {
    input: metadata.openResults.input,
    output: "rows",
  }),
  showRecurringJob: route(
    "GET /v1/recurring-jobs/:namespace/:name",
    "Show a RecurringJob's schedule, and the job that it runs.",
    schedulerApi.showRecurringJob,
  ),
  query: route("POST /v1/queries", "Run a script and stream its last statement's rows. Leaving cancels it.", {
    input: z.omit(submission, { key: true, interactive: true }),
    output: "rows",
  }),
  explain: route("POST /v1/queries/explain", "Compile a script and give each statement's plan.", {
    input: script,
    output: z.array(compiledStatementSchema),
  }),
  assist: route(
    "POST /v1/queries/assist",
    "Give an editor a script's errors, or the completions or a hint at an offset.",
    {
      input: z.partial(assistRequestSchema, { name: true, language: true }),
      output: assistanceSchema,
    },
  ),
  checkScript: route("POST /v1/queries/check", "Compile a script and test that its outputs can be written.", {
    input: script,
    output: z.object({ statements: z.int() }),
  }),
};

const catalog = {
  showCatalog: route("GET /v1/catalog", "Give all that a compiler needs: tables with their files, and other objects.", {
    input: z.object({}),
    output: z.pick(metadata.lookUp.output, { tables: true, objects: true, trash: true }),
  }),
  purgeErased: route(
    "POST /v1/erasures",
    "Purge the old copies of tables and files, for `orrery erase`. It deletes no row.",
    metadata.purgeErased,
  ),
  listTables: route("GET /v1/catalog/tables", "List the tables, granted ones included.", {
    input: z.object({}),
    output: z.array(tableInfoSchema),
  }),
  listViews: route("GET /v1/catalog/views", "List the views.", {
    input: z.object({}),
    output: z.array(catalogObjectSchema),
  }),
  showTable: route("GET /v1/catalog/table", "Describe a table.", {
    input: z.object({ name: z.string() }),
    output: tableInfoSchema,
  }),
};

const rows = {
  getRows: route("POST /v1/rows/get", "Give a table's rows that have these primary keys.", rowRoutes.getRows),
  scanRows: route(
    "POST /v1/rows/scan",
    "Give a page of a range of primary keys. While there is a `last`, go on `after` it.",
    rowRoutes.scanRows,
  ),
  putRows: route("POST /v1/rows/put", "Add or replace rows by primary key, all or none.", rowRoutes.putRows),
  deleteRows: route("POST /v1/rows/delete", "Delete rows by primary key, all or none.", rowRoutes.deleteRows),
};

const backups = {
  beginBackup: route(
    "POST /v1/backups",
    "Keep every file's bytes for ten minutes, or until renewed.",
    metadata.beginBackup,
  ),
  renewBackup: route("POST /v1/backups/:id/renew", "Keep them for ten minutes more.", metadata.renewBackup),
  endBackup: route("DELETE /v1/backups/:id", "Let them go.", metadata.endBackup),
  showBackup: route(
    "GET /v1/backups/contents",
    "Give the catalog and all files as of one moment.",
    metadata.showBackup,
  ),
  setRestoredTimes: route(
    "POST /v1/restores/times",
    "Date the files that a restore has uploaded.",
    metadata.setRestoredTimes,
  ),
  commitRestore: route(
    "POST /v1/restores",
    "Fill an empty virtual cluster with what was uploaded.",
    metadata.commitRestore,
  ),
};

const mirrors = {
  listMirrors: route("GET /v1/mirrors", "List the mirrors that write here, and those that read.", metadata.listMirrors),
  stopMirror: route("DELETE /v1/mirrors/:name", "End a mirror, and make its copy writable.", metadata.stopMirror),
  openMirror: route("PUT /v1/mirrors/:name", "Give an empty place to a mirror, unless it has it.", metadata.openMirror),
  showMirrorCopy: route("GET /v1/mirrors/:name", "Say what a mirror has received.", metadata.showMirrorCopy),
  writeMirrorPart: route("PUT /v1/mirrors/:name/parts", "Verify and keep a part of a file, unseen.", {
    input: metadata.prepareMirrorPart.input,
    body: "bytes",
    output: z.object({}),
  }),
  commitMirror: route("POST /v1/mirrors/:name/commits", "Show a new moment of the source.", metadata.commitMirror),
  reportMirror: route("POST /v1/mirrors/:name/reports", "Say that it is current, or why not.", metadata.reportMirror),
  announceMirror: route("POST /v1/mirror-source", "Say that a mirror reads from here.", metadata.announceMirror),
  showMirrorSource: route(
    "POST /v1/mirror-source/contents",
    "Give a folder and a database as of one moment, if they have changed.",
    metadata.showMirrorSource,
  ),
  holdMirrorSource: route(
    "POST /v1/mirror-source/holds",
    "Keep that moment's bytes, as for a backup.",
    metadata.holdMirrorSource,
  ),
  readMirrorPart: route("GET /v1/mirror-source/parts", "Download a part of a file, followed by its checksum.", {
    input: partSchema,
    output: "bytes",
  }),
};

const access = {
  identify: route("GET /v1/identity", "Say whom the token stands for.", metadata.identify),
  createToken: route("POST /v1/tokens", "Issue a token. It is shown only here.", metadata.createToken),
  signOut: route("POST /v1/sign-out", "Revoke the caller's token, if it came from a sign-in.", metadata.signOut),
  listAudit: route(
    "GET /v1/audit",
    "List a page of the audit log. While `more`, go on `after` its last id.",
    metadata.listAudit,
  ),
  listTokens: route("GET /v1/tokens", "List the virtual cluster's tokens.", metadata.listTokens),
  revokeToken: route("DELETE /v1/tokens/:id", "Revoke a token at once.", metadata.revokeToken),
  rotateKey: route("POST /v1/keys/rotate", "Sign with a new key. Earlier ones last `overlapMs`.", metadata.rotateKey),
  createVc: route("POST /v1/vcs", "Create a virtual cluster.", schedulerApi.createVc),
  editVc: route("POST /v1/vcs/:name", "Change some of a virtual cluster's settings.", schedulerApi.editVc),
  listVcs: route("GET /v1/vcs", "List the virtual clusters.", metadata.listVcs),
  showLoad: route(
    "GET /v1/load",
    "Show their unfinished jobs, and the last hour's use of tokens.",
    schedulerApi.showLoad,
  ),
  grant: route("POST /v1/grants", "Let another virtual cluster read a path or table.", metadata.grant),
  listGrants: route("GET /v1/grants", "List the grants given and received.", metadata.listGrants),
  revokeGrant: route("DELETE /v1/grants", "Take a grant back.", metadata.revokeGrant),
};

const admin = {
  status: route("GET /v1/admin/status", "Show the cluster's processes and the store's health.", metadata.status),
  drain: route("POST /v1/admin/drain", "Start or stop moving replicas off an extent node.", metadata.drain),
  holdCollection: route("POST /v1/admin/collection", "Hold or release garbage collection.", metadata.holdCollection),
  recover: route("POST /v1/admin/recover", "Rebuild the metadata from the extent nodes.", metadata.recover),
};

export const routes = { ...files, ...jobs, ...catalog, ...rows, ...backups, ...mirrors, ...access, ...admin };
export type Routes = typeof routes;
export type RouteName = keyof Routes;
export type Input<Name extends RouteName> = z.infer<Routes[Name]["input"]>;
export type Output<Name extends RouteName> = z.infer<Routes[Name]["output"]>;

/** The routes that answer with JSON. */
export type JsonRouteName = { [Name in RouteName]: Routes[Name]["output"] extends string ? never : Name }[RouteName];
