// A virtual cluster's settings: the spec of a VirtualCluster, and what `orrery vc set` changes.

import * as z from "zod/mini";
import { connectionSchema, problemAmong } from "../connectors/connection.ts";
import { mirrorSourceSchema, problemAmongSources } from "../mirror/pod.ts";
import { field, maxTokenCount, seconds, wholeNumber } from "./described.ts";
import { amountOf, quantitySchema } from "./quantity.ts";

const tokenCount = wholeNumber(1, maxTokenCount);
const namespace = z.string().check(z.maxLength(63), z.regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/));

export const tokenSizeSchema = z.object({
  cpu: field(quantitySchema, "The cores that a vertex pod requests. Rounded up, it is the number of its threads."),
  memory: field(quantitySchema, "The memory that a vertex pod requests, and its limit. At least 384Mi."),
  disk: field(quantitySchema, "The local disk for its shuffle files, spills and cache."),
});

/** These mean something only on Kubernetes. */
export const podSettings = {
  namespaces: field(z.array(namespace).check(z.maxLength(1000)), "The namespaces whose ScopeJobs it accepts."),
  tokenSize: field(tokenSizeSchema, "What one token is. Unset fields follow the chart's jobs.tokenSize."),
  warmPool: field(
    wholeNumber(0, maxTokenCount),
    "Vertex pods kept ready, with a job manager. Above 0, jobs share these pods and wait for none to start.",
  ),
  image: field(z.string().check(z.minLength(1), z.maxLength(512)), "The image of its pods. Unset, it is the chart's."),
  ttlSecondsAfterFinished: field(seconds(0), "When a finished ScopeJob is deleted, unless it says otherwise."),
  mirrorSources: field(
    z.array(mirrorSourceSchema).check(z.maxLength(64)),
    "The clusters that its Mirrors may copy from.",
  ),
};

const groups = z.array(z.string().check(z.minLength(1), z.maxLength(512))).check(z.maxLength(256));

export const vcSettingsSchema = z.object({
  tokens: field(tokenCount, "Guaranteed vertex slots. This many jobs run at once."),
  maxTokens: field(tokenCount, "How far it may borrow idle tokens. Unset, it borrows none."),
  maxRunningJobs: field(tokenCount, "Runs fewer jobs at once than it has tokens, so that each gets more."),
  maxQueuedJobs: field(wholeNumber(1, 100_000), "With this many jobs waiting, a further one is refused."),
  queueTimeoutSeconds: field(seconds(1), "A job fails if it has been queued for this long."),
  startTimeoutSeconds: field(
    seconds(1),
    "A job that has its token fails if it cannot get pods or workers for this long.",
  ),
  timeoutSeconds: field(seconds(1), "A job fails if it has run for this long, unless it sets its own time."),
  maxTimeoutSeconds: field(seconds(1), "The most time that a job may ask for."),
  maxJoinGrowth: field(
    wholeNumber(0, 1_000_000_000),
    "A vertex with a join fails once it has written 1 GiB and this many times its input. 0 sets no limit.",
  ),
  reuseSeconds: field(
    seconds(0),
    "How long the result of a costly part that its jobs share is kept for reuse. Unset or 0, none is.",
  ),
  storageQuota: field(quantitySchema, "The most that its files, tables and trash hold, before replication."),
  historySeconds: field(seconds(0), "How long the record of an ended job is kept, with its script and its plans."),
  connections: field(
    z.array(connectionSchema).check(z.maxLength(256)),
    "Its ways to S3, HDFS, PostgreSQL and Hive metastores.",
  ),
  readers: field(groups, "The groups of the identity provider whose members sign in as readers."),
  writers: field(groups, "Those whose members sign in as writers."),
  admins: field(groups, "Those whose members sign in as admins."),
  ...podSettings,
});
export type VcSettings = z.infer<typeof vcSettingsSchema>;

export const vcDefaults = {
  maxQueuedJobs: 10_000,
  queueTimeoutSeconds: 86_400,
  timeoutSeconds: 86_400,
  maxJoinGrowth: 1000,
  historySeconds: 30 * 86_400,
  warmPool: 0,
  startTimeoutSeconds: 600,
  ttlSecondsAfterFinished: 7 * 86_400,
} satisfies VcSettings;

export function withVcDefaults(settings: VcSettings | undefined): VcSettings & typeof vcDefaults {
  return { ...vcDefaults, ...settings };
}

export const leastTokenMemory = "384Mi";

/** What the schema cannot say. */
export function problemIn({
  tokens = 1,
  maxTokens = tokens,
  warmPool = 0,
  tokenSize = {},
  connections = [],
  mirrorSources = [],
}: VcSettings): string | undefined {
  if (maxTokens < tokens) return `maxTokens (${maxTokens}) is less than tokens (${tokens})`;
  if (warmPool > maxTokens) return `warmPool (${warmPool}) is more than the ${maxTokens} tokens that it may use`;
  const { cpu = 1, memory = leastTokenMemory, disk = "1Gi" } = tokenSize;
  if (amountOf(cpu) < 0.001) return "tokenSize.cpu is less than 1m";
  if (amountOf(disk) < amountOf("64Mi")) return "tokenSize.disk is less than 64Mi";
  return amountOf(memory) < amountOf(leastTokenMemory)
    ? `tokenSize.memory is less than ${leastTokenMemory}`
    : (problemAmong(connections) ?? problemAmongSources(mirrorSources));
}

/** Undefined where it has no quota, and so may use all that is idle. */
export function mostTokensOf({ tokens, maxTokens }: VcSettings = {}): number | undefined {
  return maxTokens === undefined ? tokens : Math.max(tokens ?? 1, maxTokens);
}

/** In seconds. */
/** Infinite for a continuous job, unless it or its virtual cluster sets a limit. */
export function timeoutOf(
  job: { readonly timeoutSeconds?: number | undefined; readonly continuous?: unknown },
  settings: VcSettings,
): number {
  const { timeoutSeconds, maxTimeoutSeconds = Infinity } = withVcDefaults(settings);
  return Math.min(job.timeoutSeconds ?? (job.continuous ? Infinity : timeoutSeconds), maxTimeoutSeconds);
}

/** How many workers to plan a job for. `standing` is unset where workers are started for jobs. */
export function planWidth(standing: number | undefined, settings: VcSettings | undefined, tokens = Infinity): number {
  const width = Math.min(standing ?? Infinity, mostTokensOf(settings) ?? Infinity, tokens);
  return Number.isFinite(width) ? Math.max(1, width) : 1;
}

export const vcInfoSchema = z.object({
  name: z.string(),
  created: z.number(),
  /** Unset until somebody sets any. */
  settings: z.optional(vcSettingsSchema),
  /** Its VirtualCluster was deleted. It keeps its data, and runs no job. */
  closed: z.optional(z.boolean()),
  storedBytes: z.number(),
  queuedJobs: z.int(),
  runningJobs: z.int(),
});
export type VcInfo = z.infer<typeof vcInfoSchema>;
