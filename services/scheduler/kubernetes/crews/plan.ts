// Which pods a crew should have, from its tokens and from what its job manager says. No clock, no I/O.

export const crewRoles = ["job-manager", "compiler", "vertex"] as const;
export type CrewRole = (typeof crewRoles)[number];

export interface CrewPod {
  readonly name: string;
  readonly role: CrewRole;
  readonly isUp: boolean;
  /** Made with another image or other settings than a new crew would get. */
  readonly isOutdated: boolean;
  /** These three are its job manager's last word on it. */
  readonly isBusy: boolean;
  readonly isHolding: boolean;
  readonly isAvoided: boolean;
  /** Since when the crew has had no token for it. */
  readonly surplusSince: number | undefined;
}

export interface CrewState {
  /** The roles that it needs one of. Empty for a crew that is not needed any more. */
  readonly roles: readonly CrewRole[];
  /** How many vertex pods it needs, and how many it may keep. */
  readonly least: number;
  readonly most: number;
  /** Nothing runs on it, so its pods can be replaced at no cost. */
  readonly isIdle: boolean;
  readonly pods: readonly CrewPod[];
}

export interface CrewPlan {
  /** Without these it can do nothing. */
  readonly essential: readonly CrewRole[];
  readonly moreVertices: number;
  readonly remove: readonly string[];
  readonly surplus: readonly string[];
  /** Those of the surplus that get no new attempt. */
  readonly retiring: readonly string[];
}

/** Demand dips between stages, and a pod takes seconds to start. */
export const lingerMs = 8000;

/** Those that it had best keep come first. */
function byWorth(a: CrewPod, b: CrewPod): number {
  const worthOf = ({ isUp, surplusSince, isBusy, isHolding }: CrewPod): number =>
    8 * Number(isUp) + 4 * Number(surplusSince === undefined) + 2 * Number(isBusy) + Number(isHolding);
  return worthOf(b) - worthOf(a) || a.name.localeCompare(b.name, "en", { numeric: true });
}

export function planCrew(
  { roles, least, most, isIdle, pods }: CrewState,
  shuffleGraceMs: number,
  now: number,
): CrewPlan {
  // One job keeps one version of the kernel, since partitions depend on its hash function.
  const keepsVersion = !isIdle && pods.some(({ isUp, isOutdated }) => isUp && isOutdated);
  const kept = pods.filter(({ role, isOutdated }) => roles.includes(role) && (keepsVersion || !isOutdated));
  const withRole = (wanted: CrewRole): CrewPod[] => kept.filter(({ role }) => role === wanted).sort(byWorth);
  const vertices = withRole("vertex");
  const surplus = vertices.slice(Math.max(least, most));
  const ageOf = ({ surplusSince = now }: CrewPod): number => now - surplusSince;
  const retiring = surplus.filter((pod) => ageOf(pod) >= lingerMs);
  const isOverdue = (pod: CrewPod): boolean => ageOf(pod) >= lingerMs + shuffleGraceMs;
  const done = retiring.filter(
    (pod) => !pod.isUp || ((pod.isAvoided || isOverdue(pod)) && !pod.isBusy && (!pod.isHolding || isOverdue(pod))),
  );
  const doubles = roles.flatMap((role) => (role === "vertex" ? [] : withRole(role).slice(1)));
  const namesOf = (some: readonly CrewPod[]): string[] => some.map(({ name }) => name);
  const keptSet = new Set(kept);
  return {
    essential: roles.filter((role) => withRole(role).length === 0 && (role !== "vertex" || least > 0)),
    moreVertices: roles.includes("vertex") ? Math.max(0, least - Math.max(1, vertices.length)) : 0,
    remove: namesOf([...pods.filter((pod) => !keptSet.has(pod)), ...doubles, ...done]),
    surplus: namesOf(surplus),
    retiring: namesOf(retiring),
  };
}
