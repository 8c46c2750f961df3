// What `orrery erase` and the place that it acts on agree on.
import * as z from "zod/mini";
import { erasedTableSchema } from "../catalog/change.ts";

/** Jobs read the subjects from files here, so that no script, plan or record holds them. */
export const subjectsFolder = "/_erasure";

/** A job with this setting keeps the values of rows out of its errors and its record. */
export const hideValuesSetting = "orrery.hide_values";

/** On a cluster. A mirror's far side always allows this much, since only its own admin may cut its jobs shorter. */
export const usualGraceMs = 6 * 3_600_000;
export const maxGraceMs = 30 * 86_400_000;

export const purgeRequestSchema = z.object({
  id: z.string().check(z.regex(/^[\w-]{1,64}$/)),
  /** `begin` comes before the rows are deleted and `end` after. The others purge only their own list of subjects. */
  step: z.enum(["begin", "end", "dry-run", "fail"]),
  /** For the audit log. */
  summary: z.string(),
  tables: z.array(erasedTableSchema),
  /** Of files and folders, whose entries in the trash go. */
  paths: z.array(z.string()),
  /** Those whose records go, at the `end`. */
  jobs: z.array(z.string()),
  /** How long running jobs and backups may go on reading what has been replaced. */
  graceMs: z.number().check(z.gte(0), z.lte(maxGraceMs)),
});
export type PurgeRequest = z.infer<typeof purgeRequestSchema>;

export const purgeOutcomeSchema = z.object({
  /** Entries of the trash, of tables and of files. */
  trash: z.int(),
  /** Open ones that were rolled back. */
  transactions: z.int(),
  /** When the grace period ends. */
  deadline: z.number(),
  /** The operator keeps the nodes from deleting anything. */
  isCollectionHeld: z.boolean(),
});
export type PurgeOutcome = z.infer<typeof purgeOutcomeSchema>;

/** A mirror that has missed more still purges, but leaves the open transactions that only the older ones concern. */
export const maxErasureNotices = 20;

/** What a mirror passes on of an erasure at its source. `tables` are ids. */
export const erasureNoticeSchema = z.object({ id: purgeRequestSchema.shape.id, tables: z.array(z.string()) });
export type ErasureNotice = z.infer<typeof erasureNoticeSchema>;
