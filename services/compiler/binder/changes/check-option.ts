// WITH CHECK OPTION: a row that is written through a view must be one of the view's.
import { checkViolated } from "#lib/errors/codes/catalog.ts";
import { falseLiteral, trueLiteral } from "../../plan/expr.ts";
import { and, coalesce, not } from "../../plan/operations.ts";
import { filter, type Plan } from "../../plan/plan.ts";
import { refusing } from "../catalog/constraints.ts";
import type { Affected, ChangeContext } from "./update.ts";

/** A plan that fails at the first row which is not, if the view asks for that. */
export function outsideView(use: Affected, { target, binding }: ChangeContext): Plan[] {
  if (!target.isChecked) return [];
  const rows = use();
  const { plan, demands } = target.show(rows);
  const input = filter(plan, [not(coalesce(and(demands), falseLiteral))]);
  const first: Plan = { kind: "limit", input, order: [], count: 1n, offset: 0n };
  return [refusing(first, trueLiteral, checkViolated, "a row breaks a view's CHECK OPTION: ", rows.values, binding)];
}
