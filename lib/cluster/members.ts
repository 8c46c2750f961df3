// The processes of a cluster: how each is configured, and what it says of itself in its heartbeat.
import * as z from "zod/mini";
import type { Crew } from "./crew.ts";
import { progressSchema } from "./job.ts";

export const serviceRoles = [
  "metadata",
  "extent-node",
  "compiler",
  "job-manager",
  "vertex",
  "frontend",
  "scheduler",
] as const;
export type ServiceRole = (typeof serviceRoles)[number];

/** What every service is started with. Each service's `main.ts` extends it, and exports `start(config)`. */
export interface ServiceConfig {
  readonly name: string;
  /** The machine that it runs on, for placing work near data. */
  readonly host: string;
  readonly listen: { readonly host: string; readonly port: number };
  /** Where others reach it. */
  readonly url: string;
  /** Its own folder, which exists. */
  readonly dir: string;
  readonly metadata: readonly string[];
  /** Good for its role's heartbeat, and for a job manager's claims. */
  readonly token: string;
  /** The folder of its certificate. With one, all services speak TLS. */
  readonly tls?: string | undefined;
  /** Whose jobs it serves, if not everybody's. Its `name` then begins with the crew's prefix. */
  readonly crew?: Crew | undefined;
}

export const heartbeatIntervalMs = 500;

export const heartbeatSchema = z.object({
  name: z.string(),
  url: z.string(),
  host: z.string(),
  /** New at each start of the process. */
  incarnation: z.string(),
  /** Of a worker: how many attempts it runs at once. */
  slots: z.optional(z.int()),
  slotBytes: z.optional(z.number()),
  hasExpressSlot: z.optional(z.boolean()),
  /** The jobs that it holds. A job manager gives its epoch, and keeps the job only by naming it here. */
  jobs: z.optional(
    z.array(z.object({ id: z.string(), epoch: z.optional(z.int()), progress: z.optional(progressSchema) })),
  ),
  /** Of an extent node. */
  storage: z.optional(
    z.object({
      /** Nodes that fail together share it. */
      zone: z.string(),
      usedBytes: z.number(),
      freeBytes: z.number(),
    }),
  ),
});
export type Heartbeat = z.infer<typeof heartbeatSchema>;

export const memberSchema = z.extend(z.omit(heartbeatSchema, { jobs: true }), { role: z.enum(serviceRoles) });
export type Member = z.infer<typeof memberSchema>;

export const heartbeatReplySchema = z.object({
  /** For a job manager: its live workers and compilers, and the scheduler. One that it knew and is not here is dead. */
  members: z.array(memberSchema),
  /** Those of its jobs that have ended, or have passed to a later epoch. */
  endedJobs: z.array(z.string()),
  /** The replica cannot pass the heartbeat on, so the others must be told too. */
  unshared: z.boolean(),
  /** Rises when an erasure has had its old files destroyed, so that caches must be emptied. */
  lastErased: z.optional(z.int()),
});
export type HeartbeatReply = z.infer<typeof heartbeatReplySchema>;
