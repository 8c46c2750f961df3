import { present } from "#lib/errors/assert.ts";
import { type ColumnSet, columnSet, columnsIn, isOver, outputOf } from "../plan/columns.ts";
import { canFail, type Expr, sizeOf, trueLiteral } from "../plan/expr.ts";
import { and, conjuncts, or } from "../plan/operations.ts";
import { type Compute, filter, type Plan, type Shared, singleRow } from "../plan/plan.ts";
import type { SharedRowset } from "../plan/program.ts";
import { exprsOf, hasSubquery, mapInputs, substitute, visitPlan } from "../plan/traverse.ts";
import type { Pass } from "./pass.ts";
import { impliedOver, isMovable, simplifyCondition, withoutRepeats } from "./predicates.ts";
import { splitAtJoin } from "./push-into-join.ts";

/** Substituting definitions into a condition repeats their work, and along a chain could double its size at each step. */
const largestSubstituted = 40;
const largestSharedCondition = 2000;

/** Moves each condition as near to the scans as it can go. */
export const pushFilters: Pass = {
  name: "push-filters",
  run(program) {
    const wanted = new Map<number, Expr[]>();
    const want = ({ id, reads }: Shared, conditions: readonly Expr[]): void => {
      const own = columnSet(reads.map(({ column }) => column));
      const sources = new Map(reads.map(({ column, source }) => [column.id, source]));
      const usable = conditions.filter((condition) => isMovable(condition) && isOver(condition, own));
      const uses = wanted.get(id) ?? [];
      uses.push(substitute(and(usable), sources));
      wanted.set(id, uses);
    };
    const sinks = program.sinks.map((sink) => ({ ...sink, plan: push(sink.plan, [], want) }));
    const shared: SharedRowset[] = [];
    for (const rowset of program.shared.toReversed()) {
      // A shared rowset need hold only the rows that at least one of its uses keeps.
      const union = or(withoutRepeats(wanted.get(rowset.id) ?? [trueLiteral]));
      const conditions = sizeOf(union) <= largestSharedCondition ? conjuncts(simplifyCondition(union)) : [];
      shared.push({ ...rowset, plan: push(rowset.plan, conditions, want) });
    }
    return { shared: shared.reverse(), sinks };
  },
};

type Want = (use: Shared, conditions: readonly Expr[]) => void;

/** Conditions that can fail go last and in the script's order, so that the ones before them can guard them. */
function keep(plan: Plan, conditions: readonly Expr[]): Plan {
  const unique = withoutRepeats(conditions);
  return filter(plan, [...unique.filter((condition) => !canFail(condition)), ...unique.filter(canFail)]);
}

/** `conditions` are in the order in which the script applies them. */
function push(plan: Plan, conditions: readonly Expr[], want: Want): Plan {
  for (const expr of exprsOf(plan).filter(hasSubquery)) {
    visitPlan(filter(singleRow, [expr]), (node) => node.kind === "shared" && want(node, []));
  }
  const below = (passed: readonly Expr[], kept: readonly Expr[]): Plan =>
    keep(
      mapInputs(plan, (input) => push(input, passed, want)),
      kept,
    );
  /** Where the node `drops` rows, a condition that can fail must not see them. */
  const passOver = (columns: ColumnSet, drops = false): Plan => {
    const passes = (condition: Expr): boolean =>
      columns.size > 0 && !(drops && canFail(condition)) && isMovable(condition) && isOver(condition, columns);
    const kept = conditions.filter((condition) => !passes(condition));
    const implied = kept.flatMap((each) =>
      conjuncts(impliedOver(each, columns, (part) => passes(part) && !canFail(part))),
    );
    return below([...conditions.filter(passes), ...implied], kept);
  };
  switch (plan.kind) {
    case "filter":
      return push(plan.input, [...conjuncts(simplifyCondition(plan.predicate)), ...conditions], want);
    case "compute":
      return below(...throughCompute(plan, conditions));
    case "join": {
      const { type, left, right, on, above } = splitAtJoin(plan, conditions);
      const join = {
        ...plan,
        type,
        left: push(plan.left, left, want),
        right: push(plan.right, right, want),
        condition: and(withoutRepeats(on)),
      };
      return keep(join, above);
    }
    case "aggregate":
      return passOver(columnSet(plan.keys));
    case "unnest":
      return passOver(outputOf(plan.input), true);
    case "user":
      return passOver(columnSet(plan.carried), plan.role !== "extract");
    case "window":
      return passOver(columnSet(plan.partitionBy));
    case "set": {
      const passes = (condition: Expr): boolean => isMovable(condition) && isOver(condition, outputOf(plan));
      const branches = plan.branches.map((branch) => {
        const own = new Map(plan.columns.map(({ id }, index) => [id, present(branch.columns[index])]));
        return {
          ...branch,
          plan: push(
            branch.plan,
            conditions.filter(passes).map((condition) => substitute(condition, own)),
            want,
          ),
        };
      });
      return keep(
        { ...plan, branches },
        conditions.filter((condition) => !passes(condition)),
      );
    }
    case "shared":
      want(plan, conditions);
      return keep(plan, conditions);
    default:
      return below([], conditions);
  }
}

function throughCompute({ items }: Compute, conditions: readonly Expr[]): [passed: Expr[], kept: Expr[]] {
  const definitions = new Map(items.map(({ column, expr }) => [column.id, expr]));
  const passed: Expr[] = [];
  const kept: Expr[] = [];
  for (const condition of conditions) {
    const mentionsItems = [...columnsIn(condition).keys()].some((id) => definitions.has(id));
    const restated = mentionsItems ? substitute(condition, definitions) : condition;
    const fits = !mentionsItems || sizeOf(restated) <= Math.max(largestSubstituted, sizeOf(condition));
    // One that can fail does not overtake a condition that may be its guard.
    if (fits && isMovable(restated) && (kept.length === 0 || !canFail(restated)))
      passed.push(...conjuncts(simplifyCondition(restated)));
    else kept.push(condition);
  }
  return [passed, kept];
}
