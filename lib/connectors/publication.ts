// What a statement has made ready in other systems. Its commit records this, and then anyone can finish it.
import * as z from "zod/mini";
import { outputPartSchema, postgresTargetSchema } from "../plan/output.ts";
import { registrationSchema } from "./hive/registration.ts";

export const publicationSchema = z.object({
  version: z.literal(1),
  files: z.array(z.object({ path: z.string(), handle: z.string() })),
  /** The files that those replace under other names. */
  removals: z.array(z.string()),
  loads: z.array(z.object({ target: postgresTargetSchema, parts: z.array(outputPartSchema), transaction: z.string() })),
  registrations: z.array(registrationSchema),
});
export type Publication = z.infer<typeof publicationSchema>;
