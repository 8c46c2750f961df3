import * as z from "zod/mini";

/** Holds the results that a virtual cluster's jobs share. */
export const reuseFolder = "/_reuse";

export function isReused(path: string): boolean {
  return `${path}/`.startsWith(`${reuseFolder}/`);
}

export const reuseTermsSchema = z.object({ lifetimeMs: z.number(), mayWrite: z.boolean() });
export type ReuseTerms = z.infer<typeof reuseTermsSchema>;
