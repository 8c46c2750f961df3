// What the compiler hands to the job manager and the vertices: a graph of stages with their generated code.

import * as z from "zod/mini";
import { catalogChangeSchema, snapshotWishSchema } from "../catalog/change.ts";
import { registrationSchema } from "../connectors/hive/registration.ts";
import { dataTypeSchema } from "../types/data-type.ts";
import { jobCodeSchema, operatorSchema, userFunctionSchema } from "../user-code/plan.ts";
import { fileVersionSchema } from "../volume/volume.ts";
import { basisSchema } from "./basis.ts";
import { jobOutputSchema } from "./output.ts";
import { fileScanSchema } from "./scan.ts";
import { stepFactsSchema } from "./step.ts";

export const jobPlanVersion = 3;

/** A column of generated code. Its alias needs no quoting. */
const codeColumnSchema = z.object({ alias: z.string(), type: dataTypeSchema });
export type CodeColumn = z.infer<typeof codeColumnSchema>;

/** A relation that the vertex supplies to the generated code under `name`. One with no columns may have any. */
const stageInputSchema = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("files"),
    name: z.string(),
    scan: fileScanSchema,
    /** Set where a file need be read only if this query gives its value of that virtual field. */
    chosenBy: z.optional(z.object({ sql: z.string(), reads: z.array(z.string()), virtualField: z.int() })),
  }),
  z.object({
    kind: z.literal("stage"),
    name: z.string(),
    stage: z.int(),
    /**
     * What vertex i reads of that stage's shuffle output, always in the producers' order: partition i of every
     * producer, everything of producer i, or everything of every producer.
     */
    route: z.enum(["partition", "pointwise", "all"]),
    /** Some of the producer's columns. */
    columns: z.array(codeColumnSchema),
  }),
]);
export type StageInput = z.infer<typeof stageInputSchema>;

/** The column in which a shuffle of several partitions gets each row's partition, from 0. */
export const partitionAlias = "target";

const stepSchema = z.object({
  /** A SELECT that has no leading WITH and gives `columns`, of which there is at least one. */
  sql: z.string(),
  /** The inputs that it names, each once. */
  reads: z.array(z.string()),
  columns: z.array(codeColumnSchema),
  into: z.discriminatedUnion("kind", [
    /** A temporary table for later steps of the same vertex. */
    z.object({ kind: z.literal("table"), name: z.string() }),
    /** The user's operator gets the rows, and makes such a table. `columns` is empty. */
    z.object({ kind: z.literal("operator"), name: z.string(), operator: operatorSchema }),
    /** The stage's output to other stages. At most one step of a stage has this. */
    z.object({
      kind: z.literal("shuffle"),
      partitions: z.int(),
      /** What it partitions by, to explain a skew. `sql` is set if the written columns suffice to compute it. */
      keys: z.optional(z.array(z.object({ name: z.string(), sql: z.optional(z.string()) }))),
    }),
    /** This vertex's part of one of the job's outputs, in the SELECT's order. */
    z.object({ kind: z.literal("output"), output: z.int() }),
  ]),
});
export type Step = z.infer<typeof stepSchema>;

/** A stage that has this may run several neighbouring partitions on one vertex. */
const freedomSchema = z.object({
  /** The inputs whose rows may be divided among vertices in any way, if each gets the other inputs' partitions whole. */
  divisible: z.array(z.int()),
});
export type Freedom = z.infer<typeof freedomSchema>;

/** When the real sizes of a stage's partitions make it worth using its freedom. */
const adaptationSchema = z.object({
  /** Neighbours are merged while together they stay below this. */
  mergeBytes: z.number(),
  /** A partition is skewed if it is larger than this, and several times as large as the others. */
  skewBytes: z.number(),
  /** The most that every vertex may be sent a copy of. */
  broadcastBytes: z.number(),
});
export type Adaptation = z.infer<typeof adaptationSchema>;

export const defaultAdaptation: Adaptation = { mergeBytes: 2 ** 23, skewBytes: 2 ** 26, broadcastBytes: 2 ** 25 };

const stageSchema = z.object({
  name: z.string(),
  vertices: z.int(),
  /** False where running a vertex again may give other rows, so that whatever read the old ones must run again too. */
  repeatable: z.boolean(),
  inputs: z.array(stageInputSchema),
  /** Files of the store that every vertex needs whole. On a cluster they spread from worker to worker. */
  resources: z.optional(z.array(fileVersionSchema)),
  steps: z.array(stepSchema),
  /** Set where it runs user code, and so needs a process of its own. */
  code: z.optional(z.object({ functions: z.array(userFunctionSchema) })),
  /** It has a join that can give more rows than it reads. */
  joins: z.optional(z.boolean()),
  /** How its work may be dealt out otherwise without changing the job's answer. Unset, in no other way. */
  freedom: z.optional(freedomSchema),
  /** Of what all its vertices write. */
  estimate: z.object({ rows: z.number(), bytes: z.number() }),
  /** Set where the rows that it writes are worth knowing for the next run: see row-counts.ts. */
  counts: z.optional(z.object({ name: z.string(), bytes: z.number() })),
  /** The operators with their estimates, a line each, for people. */
  operators: z.array(z.string()),
});
export type Stage = z.infer<typeof stageSchema>;

export const jobPlanSchema = z.object({
  version: z.literal(jobPlanVersion),
  /** A stage is known by its index, and reads only earlier ones. */
  stages: z.array(stageSchema),
  outputs: z.array(jobOutputSchema),
  code: z.optional(jobCodeSchema),
  /** Committed with the outputs, and applied before them. */
  catalogChanges: z.array(catalogChangeSchema),
  /** The names of those through which it reads, and of those through which it writes. */
  connections: z.optional(z.object({ read: z.array(z.string()), written: z.array(z.string()) })),
  /** Changes of Hive metastores, made once the files are in place. */
  registrations: z.optional(z.array(registrationSchema)),
  /** EXPLAIN ANALYZE: its result is this plan with what each stage did, and not its rows. */
  analyzed: z.optional(z.boolean()),
  /** For each of `$1`, `$2` and so on that came without a type, the one that its place asks for. */
  parameterTypes: z.optional(z.array(z.nullable(dataTypeSchema))),
  /** After a conflict, it may be compiled and run again. One that replaces rows unseen, or has user code, may not. */
  mayRepeat: z.optional(z.boolean()),
  /** Set where its transaction has no snapshot yet. That must be taken, and the statement compiled again. */
  awaitsSnapshot: z.optional(snapshotWishSchema),
  /** For the user, from the compiler. */
  warnings: z.optional(z.array(z.string())),
  /** Unset, no partitions are merged and nothing is broadcast; only a large skew is split. */
  adaptation: z.optional(adaptationSchema),
  basis: z.optional(basisSchema),
  /** Set for a step of a continuous job. */
  step: z.optional(stepFactsSchema),
});
export type JobPlan = z.infer<typeof jobPlanSchema>;
