// MERGE: one join decides which WHEN each row takes, and each WHEN is then a change of its own.
import { present } from "#lib/errors/assert.ts";
import { changedTwice } from "#lib/errors/codes/catalog.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { literal } from "../../plan/expr.ts";
import { and, caseWhen, compare, isNull, not } from "../../plan/operations.ts";
import { filter, join, type Plan } from "../../plan/plan.ts";
import type { Merge, MergeClause } from "../../syntax/ast.ts";
import { refusing, withCopies } from "../catalog/constraints.ts";
import { refuseGiven } from "../catalog/generated.ts";
import { asTableRows, checkedValue } from "../catalog/insert.ts";
import { blamingAsync } from "../context.ts";
import { bindCondition, bindExpr } from "../expression.ts";
import { refuseDuplicates, Scope } from "../scope.ts";
import { computed, kept, rowsOf } from "./rows.ts";
import { namedColumn, storedColumn } from "./target.ts";
import { type Affected, alter, type Beside, bindOthers, type ChangeContext, scopeOf } from "./update.ts";
import { insert } from "./upsert.ts";

const sourceScope = ({ ranges, columns }: Beside): Scope => new Scope(ranges, columns, undefined);

async function insertFrom(
  plan: Plan,
  source: Beside,
  { columns: names, values, overriding }: MergeClause & { readonly action: "insert" },
  context: ChangeContext,
): Promise<Affected> {
  const { target, binding } = context;
  const { table } = target;
  refuseDuplicates("column", names);
  const listed =
    names.length > 0
      ? names.map((name) => namedColumn(target, name))
      : target.columns.slice(0, values.length).map(storedColumn);
  if (listed.length !== values.length)
    throw invalidQuery(`INSERT has ${values.length} value(s) for ${listed.length} column(s)`);
  const given = listed.flatMap((column, at) => {
    const value = values[at];
    if (!value || (overriding === "user" && column.counter)) return [];
    refuseGiven(column, overriding === "system");
    const expr = bindExpr(value, { ...context, scope: sourceScope(source), clause: "VALUES" });
    return { column, expr: checkedValue(expr, { ...column, nullable: true }, table.name, binding) };
  });
  const offered = computed(
    plan,
    given.map(({ expr }) => expr),
    binding,
  );
  const relation = { ...offered, columns: offered.values.map((column) => ({ name: column.name, column })), order: [] };
  const targets = given.map(({ column }) => column);
  return insert(rowsOf(await asTableRows(relation, table, targets, binding)), context, source);
}

export async function bindMerge({ source, on, clauses }: Merge, context: ChangeContext): Promise<Affected[]> {
  const { target, pending, binding } = context;
  const { id, values, ...stored } = pending.untouched(target.table);
  const { plan, range, conditions } = target.show({ plan: stored.plan, values });
  const from = bindOthers(source, range, context);
  const [beside, scope] = [{ ranges: from.ranges, columns: from.columns }, scopeOf(range, from)];
  const type = clauses.some(({ matched, action }) => !matched && action !== "nothing") ? "left" : "inner";
  const joined = join(type, from.plan, filter(plan, conditions), [
    bindCondition(on, { ...context, scope, clause: "ON" }),
  ]);

  const number = (at: number | null) => literal(at, types.int32);
  const arms = (matched: boolean) =>
    clauses.flatMap(({ condition, action, ...clause }, at) => {
      if (clause.matched !== matched) return [];
      const own = { ...context, scope: matched ? scope : sourceScope(beside), clause: "WHEN" };
      return [
        [and(condition ? [bindCondition(condition, own)] : []), number(action === "nothing" ? null : at)] as const,
      ];
    });
  const choice = (matched: boolean) =>
    arms(matched).length > 0 ? caseWhen(arms(matched), number(null)) : number(null);
  const chosen = computed(joined, [caseWhen([[isNull(id), choice(false)]], choice(true))], binding);
  const taken = present(chosen.values[0]);
  const decided = kept(
    "merged rows",
    { plan: filter(chosen.plan, [not(isNull(taken))]), taken, id, values, range, beside },
    binding,
  );

  const met = decided();
  const message = `MERGE cannot change a row of "${target.table.name}" twice, but several source rows match one`;
  const { counted, isRepeated } = withCopies(filter(met.plan, [not(isNull(met.id))]), [met.id], {}, binding);
  const once = refusing(counted, isRepeated, changedTwice, message, [], binding);
  const matches = kept("matched rows", { ...met, plan: once }, binding);

  const affected: Affected[] = [];
  for (const [at, clause] of clauses.entries()) {
    if (clause.action === "nothing") continue;
    const { taken, range, beside, id, values, ...all } = clause.matched ? matches() : decided();
    const plan = filter(all.plan, [compare("=", taken, number(at))]);
    const assignments = clause.action === "update" ? clause.assignments : [];
    const bind = (): Promise<Affected> =>
      clause.action === "insert"
        ? insertFrom(plan, beside, clause, context)
        : alter({ plan, id, values }, { scope: scopeOf(range, beside), beside }, assignments, context);
    affected.push(await blamingAsync(clause.span, bind));
  }
  return affected;
}
