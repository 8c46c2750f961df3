import { types } from "#lib/types/data-type.ts";
import { mentionsAny, outputOf } from "../plan/columns.ts";
import { falseLiteral, literal } from "../plan/expr.ts";
import { and, coalesce, compare, count, not } from "../plan/operations.ts";
import { aggregate, join } from "../plan/plan.ts";
import { mapProgram } from "../plan/program.ts";
import { transformUp } from "../plan/traverse.ts";
import type { Pass } from "./pass.ts";

/**
 * A semi or anti join that looks at none of its right side's columns only asks whether that side has a row, so one count
 * is all that need be broadcast. The kernel also misplaces such a join among others, and then repeats rows.
 */
export const testEmptiness: Pass = {
  name: "test-emptiness",
  run: (program, { ids }) =>
    mapProgram(program, (plan) =>
      transformUp(plan, (node) => {
        if (node.kind !== "join" || (node.type !== "semi" && node.type !== "anti")) return node;
        if (mentionsAny(node.condition, outputOf(node.right))) return node;
        const column = ids.column("rows", types.int64);
        const first = { kind: "limit", input: node.right, order: [], count: 1n, offset: 0n } as const;
        const matched = and([compare(">", column, literal(0, types.int64)), node.condition]);
        const kept = node.type === "semi" ? matched : not(coalesce(matched, falseLiteral));
        return join("inner", node.left, aggregate(first, [], [{ column, reducer: count, args: [] }]), [kept]);
      }),
    ),
};
