// The metadata service's operations. Every answer is linearisable, and every token is judged here.

import * as z from "zod/mini";
import { savedCatalogSchema } from "../backup/catalog.ts";
import { snapshotWishSchema } from "../catalog/change.ts";
import { catalogObjectSchema } from "../catalog/object.ts";
import { pendingSchema } from "../catalog/pending.ts";
import { tableSchema } from "../catalog/table.ts";
import { trashedRowsSchema } from "../catalog/trash.ts";
import { publicationSchema } from "../connectors/publication.ts";
import { failureSchema } from "../errors/failure.ts";
import { recordBodySchema, sentTraceSchema } from "../history/packed.ts";
import { historyPageSchema, historyQuerySchema } from "../history/record.ts";
import { Endpoint, type RpcClient } from "../http/rpc.ts";
import { mirrorApi } from "../mirror/api.ts";
import { rowCountsSchema } from "../plan/row-counts.ts";
import { extentAccessSchema, locatedPieceSchema, pieceSchema } from "../store/layout.ts";
import { fieldSchema } from "../types/data-type.ts";
import {
  appendedSchema,
  fileInfoSchema,
  healthSchema,
  replicaHealthSchema,
  trashEntrySchema,
} from "../volume/files.ts";
import { grantSchema, tokenInfoSchema, userRoles, vcNameSchema } from "./access.ts";
import { auditEntrySchema, auditQuerySchema } from "./audit.ts";
import { crewSchema } from "./crew.ts";
import { purgeOutcomeSchema, purgeRequestSchema } from "./erasure.ts";
import {
  jobAccountSchema,
  jobCommitSchema,
  jobEventSchema,
  jobInfoSchema,
  jobPhases,
  jobRequestSchema,
  jobSummarySchema,
  resourceRefSchema,
  scriptSchema,
  waitSchema,
} from "./job.ts";
import { heartbeatReplySchema, heartbeatSchema, memberSchema, serviceRoles } from "./members.ts";
import { vcInfoSchema, vcSettingsSchema } from "./virtual-cluster.ts";

function operation<I extends z.core.$ZodShape, O extends z.ZodMiniType>(
  input: I,
  output: O,
): { input: z.ZodMiniObject<I>; output: O } {
  return { input: z.object(input), output };
}

const nothing = z.object({});
const path = z.string();
const id = z.string();
const pieces = z.array(pieceSchema);
const flag = z.optional(z.boolean());
const duration = z.number().check(z.gt(0), z.lte(100 * 365 * 86_400_000));
/** A call with this waits that long for something to happen. Give it as `slowMs` too. */
const waitMs = z.optional(z.int().check(z.gte(0), z.lte(60_000)));

const streams = {
  stat: operation({ path }, z.object({ vc: z.string(), info: z.optional(fileInfoSchema) })),
  /** A page of a listing, which goes on after the path `after`. */
  list: operation(
    { path, recursive: flag, after: z.optional(path) },
    z.object({ entries: z.array(fileInfoSchema), more: z.boolean() }),
  ),
  /**
   * For the compiler: several stats and listings, and the catalog, as they all stood at one moment. Answers with
   * equal `revision`s are of one moment too. The catalog's parts are left out if `knownCatalog` is still the `catalog`.
   */
  lookUp: operation(
    {
      stat: z.array(path),
      list: z.array(path),
      knownCatalog: z.optional(z.string()),
      tablesOnly: z.optional(z.boolean()),
    },
    z.object({
      vc: z.string(),
      revision: z.int(),
      stat: z.array(z.nullable(fileInfoSchema)),
      list: z.array(z.array(fileInfoSchema)),
      catalog: z.string(),
      tables: z.optional(z.array(tableSchema)),
      objects: z.optional(z.array(catalogObjectSchema)),
      trash: z.optional(z.array(trashedRowsSchema)),
      pending: z.optional(z.array(pendingSchema)),
    }),
  ),
  /** Where files' bytes lie, by their `version`s. A file that was replaced lasts while it is being read. */
  open: operation({ versions: z.array(id) }, z.array(z.nullable(z.array(locatedPieceSchema)))),
  /** For a job manager: where what its job has written lies. */
  locate: operation({ pieces }, z.array(locatedPieceSchema)),
  /** Fails unless the caller may write, and leaves a line in the audit log. */
  announceRemoteWrite: operation({ path }, nothing),
  /** A new extent, which goes again unless it is committed: with its job, or when its lease runs out. */
  allocate: operation(
    { affinity: z.optional(z.string().check(z.maxLength(1024))), avoid: z.array(z.string()), bytes: z.int() },
    extentAccessSchema,
  ),
  /** Extends the leases and grants of extents that are being written. */
  renew: operation({ extents: z.array(id) }, z.record(id, z.string())),
  /** Ends an extent at the length that all its replicas have synced. */
  seal: operation({ extent: id, length: z.int().check(z.gte(0)) }, nothing),
  /** A reader has met a replica that is damaged or missing. */
  suspect: operation({ extent: id }, nothing),
  abandon: operation({ extents: z.array(id) }, nothing),
  /** Fails as `write` or `append` would, before any bytes are sent. */
  probe: operation({ path, overwrite: flag }, z.object({ vc: z.string() })),
  write: operation({ path, pieces, overwrite: flag, lifetimeMs: z.optional(duration) }, fileInfoSchema),
  /** Appends in turn. Each is answered by where it lies, or by its failure. */
  append: operation(
    {
      path,
      appends: z.array(
        z.object({
          pieces,
          offset: z.optional(z.int().check(z.gte(0))),
          requestId: z.optional(z.string().check(z.maxLength(256))),
          key: z.optional(z.object({ name: z.string().check(z.maxLength(256)), digest: z.string() })),
        }),
      ),
    },
    z.array(z.union([appendedSchema, z.object({ error: failureSchema })])),
  ),
  concatenate: operation({ sources: z.array(path), target: path, overwrite: flag }, fileInfoSchema),
  move: operation({ from: path, to: path, overwrite: flag }, fileInfoSchema),
  makeFolder: operation({ path }, fileInfoSchema),
  expire: operation({ path, lifetimeMs: z.nullable(duration) }, fileInfoSchema),
  remove: operation({ path, recursive: flag }, trashEntrySchema),
  listTrash: operation({}, z.array(trashEntrySchema)),
  restore: operation({ entry: z.string(), to: z.optional(path) }, fileInfoSchema),
  purge: operation({ path }, z.array(trashEntrySchema)),
  check: operation({ path, deep: flag }, healthSchema),
  /** Of a file or a managed table, in the order of its bytes. `bytes` counts its own share of each extent. */
  listExtents: operation(
    {
      path: z.optional(path),
      table: z.optional(z.string()),
      offset: z.optional(z.int().check(z.gte(0))),
      limit: z.optional(z.int().check(z.gte(1), z.lte(500))),
    },
    z.object({
      total: z.int(),
      copies: z.int(),
      extents: z.array(z.object({ id, bytes: z.int(), replicas: z.array(replicaHealthSchema) })),
    }),
  ),
};

const backup = z.string().check(z.regex(/^\w{1,64}$/));

const backups = {
  /** Nothing that the virtual cluster has from now on is collected, until this ends or goes unrenewed. */
  beginBackup: operation({}, z.object({ id })),
  renewBackup: operation({ id }, nothing),
  endBackup: operation({ id }, nothing),
  /** The virtual cluster's own catalog, folders and files, as they stand at one moment. */
  showBackup: operation(
    { catalogOnly: flag },
    z.object({ catalog: savedCatalogSchema, entries: z.array(fileInfoSchema) }),
  ),
  /** For what lies in the folder of a restore, by the paths that it will have. */
  setRestoredTimes: operation(
    { backup, entries: z.array(z.pick(fileInfoSchema, { path: true, modified: true, expires: true })) },
    nothing,
  ),
  commitRestore: operation({ backup, catalog: savedCatalogSchema }, nothing),
};

const usersJobs = {
  submitJob: operation(jobRequestSchema.shape, jobInfoSchema),
  /** Waits for the job to end. */
  showJob: operation({ id, waitMs }, jobInfoSchema),
  jobLog: operation(
    { id },
    z.extend(z.pick(scriptSchema, { script: true, parameters: true, partitions: true }), {
      events: z.array(jobEventSchema),
    }),
  ),
  /** Newest first, without their stages. */
  listJobs: operation(
    { state: z.optional(z.enum(jobPhases)), limit: z.int().check(z.gte(1), z.lte(10_000)) },
    z.array(jobInfoSchema),
  ),
  searchJobs: operation(historyQuerySchema.shape, historyPageSchema),
  /** A job's record, or where in the store it lies packed. */
  findRecord: operation(
    { id },
    z.union([
      z.object({ body: recordBodySchema }),
      z.object({ filed: z.object({ stream: id, start: z.int(), end: z.int() }) }),
    ]),
  ),
  cancelJob: operation({ id }, jobInfoSchema),
  /** With this token, GET each URL for its lines and then DELETE it. Workers keep them for a minute after the job. */
  openResults: operation(
    { id },
    z.object({
      token: z.string(),
      results: z.array(
        z.object({
          fields: z.array(fieldSchema),
          parts: z.array(z.object({ url: z.string(), rows: z.int(), bytes: z.int() })),
          listed: z.optional(z.array(z.string())),
        }),
      ),
    }),
  ),
  /** For compiling without a job: a token that can only read, for a few minutes, and whom to give it to. */
  findCompilers: operation({}, z.object({ token: z.string(), urls: z.array(z.string()), workers: z.int() })),
};

const runningJobs = {
  /** For a job manager's own token: waits for a job that is new, or whose manager has fallen silent. */
  claimJob: operation(
    { waitMs },
    z.object({
      job: z.optional(
        z.object({
          request: jobRequestSchema,
          info: jobInfoSchema,
          settings: vcSettingsSchema,
          /** How many attempts it may run until the scheduler says otherwise. */
          firstTokens: z.int(),
          mayWrite: z.boolean(),
          /** Of earlier runs of its script. */
          rowCounts: z.optional(rowCountsSchema),
          /** The `version` of the file that an earlier manager last saved. */
          checkpoint: z.optional(id),
          /** What its last commit has left to do in other systems. */
          publication: z.optional(publicationSchema),
          /** Each is good until the job ends, and the manager's only until another claims it. */
          tokens: z.object({ manager: z.string(), compiler: z.string(), vertex: z.string() }),
        }),
      ),
      members: z.array(memberSchema),
    }),
  ),
  // These take the manager's token, and fail with JOB_ENDED once the job is cancelled or another's.
  saveCheckpoint: operation({ pieces, read: z.optional(z.array(path)) }, nothing),
  commitJob: operation({ ...jobCommitSchema.shape, trace: z.optional(sentTraceSchema) }, nothing),
  /** Replaces the record of what is left to do. Without one, all is done. */
  notePublication: operation({ publication: z.optional(publicationSchema) }, z.object({ hasEnded: z.boolean() })),
  takeSnapshot: operation(snapshotWishSchema.shape, nothing),
  /** Hands a job of a pool on to a crew of its own. */
  dedicateJob: operation({}, nothing),
  failJob: operation({ ...jobAccountSchema.shape, error: failureSchema, trace: z.optional(sentTraceSchema) }, nothing),
  /** The one thing that a manager may still do when its job has been ended from outside. */
  saveLastTrace: operation({ trace: sentTraceSchema, events: z.array(jobEventSchema) }, nothing),
};

/** For a request for rows by key. `target` is set for a change, and is what its request id holds for. */
const keyedRows = {
  /** Says who can run it, or the `count` of a change that has been made already. */
  prepareRows: operation(
    { target: z.optional(z.string()) },
    z.object({ vc: z.string(), urls: z.array(z.string()), count: z.optional(z.int()) }),
  ),
  /** Answers with the `attempt` and `count` of the try that took effect. */
  commitRows: operation(
    {
      target: z.string(),
      attempt: id,
      count: z.int(),
      ...z.pick(jobCommitSchema, { catalogChanges: true, tableWrites: true, tableFiles: true }).shape,
    },
    z.object({ attempt: id, count: z.int() }),
  ),
};

/** Jobs as they stood at a position of the log. */
const jobsAtSchema = z.object({ position: z.int(), jobs: z.array(jobSummarySchema) });

/** For the scheduler. */
const scheduling = {
  /** Waits for jobs to change after the position `after`. Without one, or with one too old, it gives them all. */
  watchJobs: operation(
    { after: z.optional(z.int()), waitMs, unlinked: flag },
    z.extend(jobsAtSchema, {
      /** If so, `jobs` are all that are unfinished and, with `unlinked`, the last day's that have no ScopeJob. */
      isWhole: z.boolean(),
      vcs: z.array(vcInfoSchema),
      /** What serves the whole cluster. Unset while the replica has not heard from all of it. */
      standing: z.optional(z.object({ slots: z.int(), compilers: z.int() })),
    }),
  ),
  findJobs: operation({ ids: z.array(id) }, jobsAtSchema),
  /** A decision about a job that has moved on meanwhile does nothing. */
  scheduleJobs: operation(
    {
      decisions: z.array(
        z.discriminatedUnion("kind", [
          z.object({ kind: z.literal("admit"), id, dedicated: z.boolean() }),
          z.object({ kind: z.literal("wait"), id, waiting: z.optional(waitSchema) }),
          z.object({ kind: z.literal("fail"), id, error: failureSchema }),
          z.object({ kind: z.literal("link"), id, resource: resourceRefSchema }),
        ]),
      ),
    },
    jobsAtSchema,
  ),
  submitResource: operation({ ...jobRequestSchema.shape, resource: resourceRefSchema }, jobsAtSchema),
  /** Replaces all of a virtual cluster's settings, and creates it if it is new. */
  setVc: operation({ name: vcNameSchema, settings: vcSettingsSchema, closed: flag }, nothing),
  /** Each lets its pods send heartbeats as members of the crew, and the manager's claims the crew's jobs. */
  issueCrewTokens: operation(
    crewSchema.shape,
    z.object({ "job-manager": z.string(), compiler: z.string(), vertex: z.string() }),
  ),
  findSchedulers: operation({}, z.array(z.string())),
};

const urlSafe = z.string().check(z.regex(/^[\w.-]{32,128}$/));
const grantEntry = z.extend(grantSchema, { from: z.string() });

const access = {
  /** Whom a token stands for. This is how a service that holds no key judges one. */
  identify: operation(
    {},
    z.object({
      vc: z.optional(z.string()),
      role: z.enum([...userRoles, "operator", "service", "manager", "compiler", "vertex", "results"]),
      job: z.optional(id),
      service: z.optional(z.enum(serviceRoles)),
      crew: z.optional(crewSchema),
      user: z.optional(z.string()),
      hasConnections: flag,
    }),
  ),
  createVc: operation({ name: vcNameSchema }, nothing),
  listVcs: operation({}, z.array(vcInfoSchema)),
  /** The operator's token creates the virtual cluster if it is new. */
  createToken: operation(
    { role: z.enum(userRoles), lifetimeMs: z.optional(duration), note: z.optional(z.string().check(z.maxLength(256))) },
    z.extend(tokenInfoSchema, { token: z.string() }),
  ),
  // These two take the frontend's token. `challenge` and `verifier` are those of PKCE.
  beginSignIn: operation({ challenge: urlSafe, state: urlSafe }, z.object({ url: z.string() })),
  /** `answer` is the query with which the provider has sent the browser back. It gives a token for each virtual cluster. */
  signIn: operation(
    { answer: z.string().check(z.maxLength(8192)), verifier: urlSafe, state: urlSafe },
    z.array(z.extend(tokenInfoSchema, { token: z.string() })),
  ),
  /** Revokes the caller's own token, if it came from a sign-in. */
  signOut: operation({}, nothing),
  /** A page, oldest first. The operator's token sees every virtual cluster's, unless it names one. */
  listAudit: operation(auditQuerySchema.shape, z.object({ entries: z.array(auditEntrySchema), more: z.boolean() })),
  listTokens: operation({}, z.array(tokenInfoSchema)),
  revokeToken: operation({ id }, tokenInfoSchema),
  /** New tokens get a new key. Those of earlier keys work for `overlapMs` more. */
  rotateKey: operation(
    { overlapMs: z.number().check(z.gte(0)) },
    z.object({ key: z.string(), earlierKeysUntil: z.number() }),
  ),
  grant: operation(grantSchema.shape, nothing),
  revokeGrant: operation(grantSchema.shape, nothing),
  /** Those given and those received. */
  listGrants: operation({}, z.array(grantEntry)),
};

const clusterStatusSchema = z.object({
  logPosition: z.int(),
  extents: z.int(),
  /** Extents with too few copies on live nodes. */
  underReplicated: z.int(),
  collectionHeld: z.boolean(),
  members: z.array(
    z.object({
      role: z.enum(serviceRoles),
      name: z.string(),
      state: z.enum(["live", "dead", "draining", "drained"]),
      zone: z.optional(z.string()),
      replicas: z.optional(z.int()),
      usedBytes: z.optional(z.number()),
      freeBytes: z.optional(z.number()),
    }),
  ),
});

const recoverySchema = z.object({
  /** The last record that was recovered, and when it was written. */
  position: z.int(),
  time: z.number(),
  /** Nodes that the metadata names and that did not answer. They may hold later records. */
  silentNodes: z.array(z.string()),
  /** Bytes on the nodes that no recovered commit names: their commits were lost, or were never made. */
  unrecovered: z.array(z.object({ extent: z.string(), target: z.string(), time: z.number(), bytes: z.int() })),
});

const operating = {
  heartbeat: operation(heartbeatSchema.shape, heartbeatReplySchema),
  status: operation({}, clusterStatusSchema),
  drain: operation({ node: z.string(), draining: z.boolean() }, nothing),
  holdCollection: operation({ held: z.boolean() }, nothing),
  /** Rebuilds a halted metadata service from the extent nodes. `force` goes on though several nodes are silent. */
  recover: operation({ force: flag }, recoverySchema),
};

export const metadataApi = {
  ...streams,
  ...backups,
  ...mirrorApi,
  purgeErased: operation(purgeRequestSchema.shape, purgeOutcomeSchema),
  ...usersJobs,
  ...runningJobs,
  ...keyedRows,
  ...scheduling,
  ...access,
  ...operating,
};
export type MetadataApi = typeof metadataApi;
export type MetadataClient = RpcClient<MetadataApi>;
export type MetadataEndpoint = Endpoint<MetadataApi>;

export function metadataAt(urls: readonly string[]): MetadataEndpoint {
  return new Endpoint(metadataApi, urls);
}
