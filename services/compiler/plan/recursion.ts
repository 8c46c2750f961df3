import { present } from "#lib/errors/assert.ts";
import type { Plan, Recursive } from "./plan.ts";
import { inputsOf, subqueryPlansOf } from "./traverse.ts";

const known = new WeakMap<Plan, ReadonlySet<number>>();

/** The ids of the working tables that a plan reads and does not define. Its rows then differ from round to round. */
export function openRecursions(plan: Plan): ReadonlySet<number> {
  let open = known.get(plan);
  if (!open) {
    const own = plan.kind === "recursive" ? [plan.id, ...plan.locals] : [];
    const below = [...inputsOf(plan), ...subqueryPlansOf(plan)].flatMap((input) => [...openRecursions(input)]);
    open = new Set(plan.kind === "working" ? [plan.id] : below.filter((id) => !own.includes(id)));
    known.set(plan, open);
  }
  return open;
}

type Branch = Recursive["branches"][number];

export function partsOf({ branches }: Recursive): { first: Branch; next: Branch; locals: readonly Branch[] } {
  return { first: present(branches[0]), next: present(branches[1]), locals: branches.slice(2) };
}
