import type { AttemptTrace } from "#lib/history/record.ts";
import type { Stage } from "#lib/plan/job-plan.ts";

/** By stage, each in the order given. */
export function attemptsByStage(stages: readonly unknown[], attempts: readonly AttemptTrace[]): AttemptTrace[][] {
  const groups = stages.map((): AttemptTrace[] => []);
  for (const attempt of attempts) groups[attempt.stage]?.push(attempt);
  return groups;
}

/**
 * The chain of attempts that decided when the job ended, earliest first. Each is the last thing that the next one waited
 * for: a producer of its input, or a try at the same vertex that came to nothing. What still runs ends `now`.
 */
export function criticalPath(
  stages: readonly Pick<Stage, "inputs">[],
  attempts: readonly AttemptTrace[],
  now: number,
): AttemptTrace[] {
  const groups = attemptsByStage(stages, attempts);
  // A tie goes to the later stage, and then to what has run for longer.
  const isLater = (a: AttemptTrace, b: AttemptTrace): boolean =>
    ((a.ended ?? now) - (b.ended ?? now) || a.stage - b.stage || (b.started ?? now) - (a.started ?? now)) > 0;
  const lastOf = (some: readonly AttemptTrace[]): AttemptTrace | undefined =>
    some.reduce<AttemptTrace | undefined>((last, each) => (!last || isLater(each, last) ? each : last), undefined);
  const causeOf = ({ stage, vertex, attempt, started = now }: AttemptTrace): AttemptTrace | undefined => {
    const isOver = ({ ended = Infinity }: AttemptTrace): boolean => ended <= started;
    const producers = (stages[stage]?.inputs ?? []).flatMap((input) => {
      if (input.kind !== "stage") return [];
      const finished = groups[input.stage]?.filter((each) => each.state === "succeeded" && isOver(each)) ?? [];
      return input.route === "pointwise" ? finished.filter((each) => each.vertex === vertex) : finished;
    });
    const tries =
      groups[stage]?.filter((each) => each.vertex === vertex && each.attempt < attempt && isOver(each)) ?? [];
    return lastOf([...producers, ...tries]);
  };
  const path: AttemptTrace[] = [];
  const mattered = attempts.filter(({ state, started }) => state !== "discarded" && started !== undefined);
  for (let next = lastOf(mattered); next; next = causeOf(next)) path.push(next);
  return path.reverse();
}
