import * as z from "zod/mini";

const claimsSchema = z.object({ job: z.uuid() });

/** The job that a token says it belongs to. Nothing is verified, so this is good only for the log. */
export function jobNamedBy(token: string | undefined): string | undefined {
  try {
    return claimsSchema.parse(JSON.parse(Buffer.from(token?.split(".")[1] ?? "", "base64url").toString())).job;
  } catch {
    return undefined;
  }
}
