// The scheduler's operations. Only its leading replica answers.

import * as z from "zod/mini";
import { connectionSchema, openConnectionSchema, withConnections } from "../connectors/connection.ts";
import { badRequest } from "../errors/codes/cluster.ts";
import { timeForms } from "../schedule/run.ts";
import { vcNameSchema } from "./access.ts";
import { jobInfoSchema, jobTermsSchema, progressSchema, scriptSchema } from "./job.ts";
import { problemIn, tokenSizeSchema, type VcSettings, vcSettingsSchema } from "./virtual-cluster.ts";

const count = z.int().check(z.gte(0));

/** All numbers count attempts. */
const demandSchema = z.object({
  id: z.string(),
  running: count,
  /** Those that run, and those that are ready to. */
  wanted: count,
  /** The allotment that it is keeping to. */
  limit: count,
  keep: z.optional(count),
  /** Unset until its first statement is compiled. */
  progress: z.optional(progressSchema),
});
export type Demand = z.infer<typeof demandSchema>;

const allotmentSchema = z.object({
  id: z.string(),
  /** It starts an attempt only while fewer than this run. */
  limit: count,
  /** It preempts those beyond this. */
  keep: z.optional(count),
});
export type Allotment = z.infer<typeof allotmentSchema>;

const managerReportSchema = z.object({
  /** Names one run of the process. */
  manager: z.string(),
  /** Rises with each report. */
  serial: z.int(),
  jobs: z.array(demandSchema),
  /** Workers by name: those that have run an attempt since the last report, and those that hold output which a job still needs. */
  busy: z.array(z.string()),
  holding: z.array(z.string()),
  /** The workers that it knows to be retiring. */
  retiring: z.array(z.string()),
  /** Since the last report. */
  usage: z.array(z.object({ vc: z.string(), seconds: z.number().check(z.gte(0)), preempted: count })),
});
export type ManagerReport = z.infer<typeof managerReportSchema>;

const ordersSchema = z.object({
  jobs: z.array(allotmentSchema),
  /** Workers that get no new attempt. */
  retiring: z.array(z.string()),
});
export type Orders = z.infer<typeof ordersSchema>;

/** How long `exchange` waits for something to tell. */
export const exchangeWaitMs = 1000;

const settingNameSchema = z.enum([
  ...z.keyof(vcSettingsSchema).options,
  ...z.keyof(tokenSizeSchema).options.map((part) => `tokenSize.${part}` as const),
]);
export type SettingName = z.infer<typeof settingNameSchema>;

export const vcEditSchema = z.object({
  name: vcNameSchema,
  settings: z.optional(vcSettingsSchema),
  /** Settings that go back to their defaults. */
  unset: z.optional(z.array(settingNameSchema)),
  /** These two leave its other connections as they are. */
  putConnections: z.optional(z.array(connectionSchema)),
  dropConnections: z.optional(z.array(z.string())),
});
export type VcEdit = z.infer<typeof vcEditSchema>;

/** Throws if the result makes no sense. */
export function edited(
  before: VcSettings,
  { settings, unset = [], putConnections, dropConnections }: VcEdit,
): VcSettings {
  const kept = (values: object, prefix = ""): object =>
    Object.fromEntries(
      Object.entries(values).filter(
        ([name, value]) => value !== undefined && !unset.includes(`${prefix}${name}` as never),
      ),
    );
  const size = kept({ ...before.tokenSize, ...settings?.tokenSize }, "tokenSize.");
  const { connections: given } = { ...before, ...settings };
  const connections =
    putConnections || dropConnections
      ? withConnections(given ?? [], putConnections ?? [], dropConnections ?? [])
      : given;
  const after = kept({
    ...before,
    ...settings,
    connections,
    tokenSize: Object.keys(size).length > 0 ? size : undefined,
  });
  const problem = problemIn(after);
  if (problem) throw badRequest(problem);
  return after;
}

const resourceName = z.string().check(z.maxLength(253), z.regex(/^[a-z0-9][-.a-z0-9]*$/, "is not a Kubernetes name"));

/** A RecurringJob, with its script read. */
const recurrenceSchema = z.object({
  schedule: z.string(),
  timeZone: z.string(),
  timeParameters: z.record(z.string(), z.enum(timeForms)),
  /** Its runs may go on at once. */
  overlaps: z.boolean(),
  job: z.extend(scriptSchema, jobTermsSchema.shape),
});
export type Recurrence = z.infer<typeof recurrenceSchema>;

/** The most attempts that ran at once in a step of time, and the most that ran or were ready to. */
const tokenUseSchema = z.object({ time: z.number(), busy: count, wanted: count });
export type TokenUse = z.infer<typeof tokenUseSchema>;

const vcLoadSchema = z.object({
  name: z.string(),
  /** Unset where it may run nothing. */
  quota: z.optional(z.object({ tokens: z.number(), maxTokens: z.number() })),
  /** Oldest first. Steps in which it wanted nothing are left out. */
  history: z.array(tokenUseSchema),
  /** Up to fifty that run, and then up to fifty in the order of the queue. */
  jobs: z.array(
    z.extend(
      z.pick(jobInfoSchema, { id: true, name: true, state: true, priority: true, submitted: true, waiting: true }),
      { busy: count },
    ),
  ),
});
export type VcLoad = z.infer<typeof vcLoadSchema>;

/** The history runs from `since` to `now`. */
const loadSchema = z.object({ since: z.number(), now: z.number(), stepMs: z.int(), vcs: z.array(vcLoadSchema) });
export type Load = z.infer<typeof loadSchema>;

export const schedulerApi = {
  /** For a job manager. Answers once an order differs from the report, or a later report arrives. */
  exchange: { input: managerReportSchema, output: ordersSchema },
  // These two take the operator's token. On Kubernetes they edit the VirtualCluster.
  createVc: { input: z.pick(vcEditSchema, { name: true, settings: true }), output: z.object({}) },
  editVc: { input: vcEditSchema, output: vcSettingsSchema },
  /** Of the virtual clusters that the token may list. */
  showLoad: { input: z.object({}), output: loadSchema },
  /** For a compiler, a job manager or the frontend, which must also show the credentials of whom it serves. */
  openConnections: {
    input: z.object({ token: z.string(), vc: z.optional(z.string()) }),
    output: z.array(openConnectionSchema),
  },
  /** For a user of the virtual cluster that it runs in. */
  showRecurringJob: { input: z.object({ namespace: resourceName, name: resourceName }), output: recurrenceSchema },
};
export type SchedulerApi = typeof schedulerApi;
