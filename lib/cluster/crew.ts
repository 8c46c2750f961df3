// On Kubernetes, a job manager works with the compiler and the workers of its own crew, and with no others.
import * as z from "zod/mini";

/** The pods of one job or, without `job`, the pool of a virtual cluster. */
export const crewSchema = z.object({ vc: z.string(), job: z.optional(z.string()) });
export type Crew = z.infer<typeof crewSchema>;

/** Its members' names begin with this. It is empty for the processes that serve the whole cluster. */
export function prefixOf(crew: Crew | undefined): string {
  return crew ? `${crew.vc}/${crew.job ?? "pool"}/` : "";
}

export function prefixIn(memberName: string): string {
  return memberName.slice(0, memberName.lastIndexOf("/") + 1);
}

export function ownNameIn(memberName: string): string {
  return memberName.slice(prefixIn(memberName).length);
}

/** Whether a job's work may be done by a crew. */
export function serves(crew: Crew | undefined, job: { readonly id: string; readonly vc: string }): boolean {
  return !crew || (crew.vc === job.vc && (crew.job ?? job.id) === job.id);
}
