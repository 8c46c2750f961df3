// A worker's operations. Each takes the vertex token of a job, and concerns that job alone.

import * as z from "zod/mini";
import { openConnectionSchema } from "../connectors/connection.ts";
import { attemptResultSchema, spanSchema, vertexTaskSchema } from "../plan/attempt.ts";
import { jobPlanSchema } from "../plan/job-plan.ts";
import type { OutputPart } from "../plan/output.ts";
import type { Piece } from "../store/layout.ts";
import { fileVersionSchema } from "../volume/volume.ts";

const attempts = z.array(z.int());
const nothing = z.object({});

/** A call from a job manager. One of an earlier epoch than the worker has heard of fails with JOB_ENDED. */
const order = z.object({ epoch: z.int() });

/** How long `run` and `watch` wait for the attempt to end, and `gather` for its files. */
export const attemptWaitMs = 400;

/** How long a worker keeps rows after their job. */
export const resultsKeptMs = 60_000;

/** An attempt that the worker does not know is `abandoned`. */
const attemptStateSchema = z.object({ share: z.number(), result: z.optional(attemptResultSchema) });
export type AttemptState = z.infer<typeof attemptStateSchema>;

export const shuffleRequestSchema = z.object({
  attempts,
  /** Unset for all. */
  partitions: z.optional(spanSchema),
});
export type ShuffleRequest = z.infer<typeof shuffleRequestSchema>;

/** For each attempt or file its local files, or null if they are gone. */
const listingSchema = z.array(z.nullable(z.array(z.object({ bytes: z.int(), checksum: z.int() }))));
export type Listing = z.infer<typeof listingSchema>;

/** What many vertices read alike. */
export const sharedSchema = z.discriminatedUnion("kind", [
  z.extend(shuffleRequestSchema, { kind: z.literal("shuffle") }),
  z.object({ kind: z.literal("files"), files: z.array(fileVersionSchema) }),
]);
export type Shared = z.infer<typeof sharedSchema>;

const peersSchema = z.array(z.object({ url: z.string(), attempts }));

const relayingSchema = z.object({
  /** The workers to ask before the origin, in turn. Each fetches from those after it. */
  relays: z.array(z.string()),
  /** About how much it is, and so how long a relay may take. */
  bytes: z.number(),
});

/** Of one of a stage's inputs, or else of its resources. */
const spreadSchema = z.extend(relayingSchema, { input: z.optional(z.int()) });
export type Spread = z.infer<typeof spreadSchema>;

const gatheringSchema = z.extend(relayingSchema, { shared: sharedSchema, origins: peersSchema });
export type Gathering = z.infer<typeof gatheringSchema>;

/** A job's later plans have higher serial numbers. One statement may have several. */
const loadSchema = z.extend(order, {
  serial: z.int(),
  statement: z.int(),
  plan: jobPlanSchema,
  keepsResults: z.boolean(),
  /** Only those through which the plan reads. */
  connections: z.optional(z.array(openConnectionSchema)),
  /** The virtual cluster's. Unset or 0, there is no limit. */
  maxJoinGrowth: z.optional(z.number()),
});

export const workerApi = {
  /** Replaces the job's earlier plan, and discards what earlier statements left. */
  load: { input: loadSchema, output: nothing },
  /** Starts an attempt, unless it has been started. The attempt goes on when its caller has gone. */
  run: {
    input: z.extend(order, {
      serial: z.int(),
      /** Saves a call to `load`. */
      load: z.optional(loadSchema),
      task: vertexTaskSchema,
      /** Where the producers' output lies. One worker may be listed several times. */
      peers: peersSchema,
      /** This worker's `url` among them. */
      own: z.optional(z.string()),
      /** It takes the express slot. */
      isExpress: z.optional(z.boolean()),
      /** What it shares with other vertices. The worker keeps a copy of that. */
      spreads: z.optional(z.array(spreadSchema)),
    }),
    output: attemptStateSchema,
  },
  watch: { input: z.extend(order, { attempt: z.int() }), output: attemptStateSchema },
  /** Deletes the shuffle output of `release`, or its copies of that, and stops and deletes all of `discard`. */
  drop: { input: z.extend(order, { release: attempts, discard: attempts }), output: nothing },
  /** Discards earlier managers' attempts except `keep`, and names those of them that it does not have. */
  takeOver: { input: z.extend(order, { keep: attempts }), output: z.object({ missing: attempts }) },
  /** A POST of the same to `shufflePath` sends the files end to end. */
  listShuffle: { input: shuffleRequestSchema, output: listingSchema },
  /** Makes the worker fetch its copies. It has no listing until it has done. A POST of `shared` to `copiesPath` sends them. */
  gather: { input: gatheringSchema, output: z.object({ listing: z.optional(listingSchema) }) },
};
export type WorkerApi = typeof workerApi;
export type RunOrder = z.infer<WorkerApi["run"]["input"]>;

export const shufflePath = "/shuffle";
export const copiesPath = "/copies";

/** The `location` of a part in the store. That of a result is its name on its worker. */
export function locationOf(pieces: readonly Piece[]): string {
  return JSON.stringify(pieces);
}

export function piecesOf({ location }: OutputPart): Piece[] {
  return JSON.parse(location);
}

const attemptsPerEpoch = 2 ** 32;

/** Each of a job's managers numbers its attempts apart from the others'. */
export function firstAttemptOf(epoch: number): number {
  return epoch * attemptsPerEpoch;
}

export function epochOf(attempt: number): number {
  return Math.floor(attempt / attemptsPerEpoch);
}
