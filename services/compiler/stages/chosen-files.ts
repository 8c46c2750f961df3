// A scan whose rows are then kept by their file's number need not open the other files.
import { joinKeys } from "../optimizer/predicates.ts";
import { outputOf } from "../plan/columns.ts";
import type { Expr } from "../plan/expr.ts";
import type { Join, Plan, Scan } from "../plan/plan.ts";

export interface Choice {
  readonly scan: Scan;
  readonly virtualField: number;
  /** Over the join's right side. */
  readonly value: Expr;
}

function scanUnder(plan: Plan): Scan | undefined {
  if (plan.kind === "scan") return plan;
  if (plan.kind === "join") return plan.type === "semi" || plan.type === "anti" ? scanUnder(plan.left) : undefined;
  return plan.kind === "compute" || plan.kind === "filter" ? scanUnder(plan.input) : undefined;
}

/** Only for the rows of a table that is being changed, whose right side is cheap to compute twice. */
export function choiceIn({ type, left, right, condition }: Join): Choice | undefined {
  const scan = type === "semi" ? scanUnder(left) : undefined;
  if (scan?.source.position === undefined) return undefined;
  const { fields, virtualFields } = scan.source;
  const virtualField = virtualFields.length - 1;
  const file = scan.reads.find(({ field }) => field === fields.length + virtualField)?.column;
  const keys = joinKeys(condition, outputOf(left), outputOf(right));
  const key = keys.find(({ left }) => left.kind === "column" && left.id === file?.id);
  return key && { scan, virtualField, value: key.right };
}
