import * as z from "zod/mini";

/** Each virtual cluster keeps the latest of each kind, so that routine changes of data crowd out no sign-in. */
export const auditKinds = ["access", "data"] as const;

export const auditEntrySchema = z.object({
  id: z.string(),
  time: z.number(),
  /** Unset for what concerns the whole cluster. */
  vc: z.optional(z.string()),
  kind: z.enum(auditKinds),
  action: z.string(),
  /** A user who has signed in, a token's note or id, a ScopeJob, or `operator`. */
  who: z.string(),
  token: z.optional(z.string()),
  job: z.optional(z.string()),
  target: z.string(),
});
export type AuditEntry = z.infer<typeof auditEntrySchema>;

export const auditQuerySchema = z.object({
  since: z.optional(z.number()),
  /** The id of the last entry of the page before. */
  after: z.optional(z.string()),
  kind: z.optional(z.enum(auditKinds)),
});
