import { badUsage } from "#lib/errors/codes/job.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { JobSource } from "./compile.ts";

/** A parameter that no statement takes is probably a typo. */
export function checkParameters(
  given: Iterable<string>,
  jobs: readonly Pick<JobSource, "syntaxError" | "parameters">[],
): void {
  // What a statement that does not parse would take is unknown.
  if (jobs.some((job) => job.syntaxError)) return;
  const known = new Set(jobs.flatMap((job) => job.parameters));
  for (const name of given) {
    if (known.has(name)) continue;
    const choice = known.size > 0 ? `it has ${[...known].join(", ")}` : undefined;
    throw badUsage(`the script has no parameter "${name}"`).hinting(didYouMean(name, known) ?? choice);
  }
}
