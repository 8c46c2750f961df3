// A function in FROM. It sees what stands to its left, with or without LATERAL.

import { arrayOf, types } from "#lib/types/data-type.ts";
import { recordField } from "../functions/core/nested.ts";
import { inSession } from "../functions/core/session.ts";
import { outputOf } from "../plan/columns.ts";
import { call, type Expr, literal } from "../plan/expr.ts";
import { singleRow } from "../plan/plan.ts";
import type { FunctionSource, Name } from "../syntax/ast.ts";
import { bindDeclared } from "./catalog/user-types.ts";
import { blaming, type QueryContext } from "./context.ts";
import { bindExpr, type ExprContext } from "./expression.ts";
import { Projection } from "./projection.ts";
import { postgresName } from "./result-names.ts";
import { bindRoutineSource } from "./routines/calls.ts";
import { ascending, type NamedColumn, type Relation, Scope } from "./scope.ts";
import { expandCalls, givesRows, refuseAggregateClauses, type SetCall, setCall } from "./set-functions.ts";

type Call = FunctionSource["calls"][number];

function bindCalls({ expr, definitions }: Call, context: ExprContext): SetCall[] {
  const { binding } = context;
  const { ids, library } = binding;
  const fields = definitions.map(({ name, type }) => ({ name: name.text, type: bindDeclared(type, binding).type }));
  const shape = fields.length > 0 ? [literal(null, { kind: "record", fields })] : [];
  const argsOf = (nodes: readonly Call["expr"][]): Expr[] => [...nodes.map((arg) => bindExpr(arg, context)), ...shape];
  if (expr.kind === "call" && givesRows(expr, binding)) {
    refuseAggregateClauses(expr);
    const [name, args] = [expr.name.text, argsOf(expr.args)];
    const each = name === "unnest" && args.length > 1 ? args.map((arg) => [arg]) : [args];
    return each.map((own) => inSession(context.binding, () => setCall(name, own, ids)));
  }
  const value = library.settle(
    expr.kind === "call" && shape.length > 0
      ? library.call(expr.name.text, argsOf(expr.args), binding)
      : bindExpr(expr, context),
  );
  const list = call({ name: "one", total: true, emit: ([sql]) => `[${sql}]` }, [value], arrayOf(value.type));
  const column = ids.column("value", list.type);
  return [{ inputs: [{ column, expr: list }], list: column, element: ids.column("value", value.type) }];
}

/** `scalar` is set where it gives one value a row, which the alias then stands for. */
export function bindFunctionSource(
  { calls, ordinality }: FunctionSource,
  alias: Name | undefined,
  context: QueryContext,
): Relation & { readonly scalar: boolean } {
  const { ids } = context.binding;
  const inner = { ...context, scope: new Scope([], [], context.outer), clause: "a function in FROM" };
  const [only, second] = calls;
  const own = only && !second && blaming(only.expr.span, () => bindRoutineSource(only, ordinality, alias, inner));
  if (own) return own;
  const bound = calls.flatMap((each) =>
    blaming(each.expr.span, () => bindCalls(each, inner)).map((made) => ({ ...made, name: postgresName(each.expr) })),
  );
  const ordinal = ids.column("ordinality", types.int64);
  const plan = expandCalls(singleRow, bound, ids, ordinal);
  const projection = new Projection(ids, outputOf(plan));
  const columns = bound.flatMap(({ element, name = "?column?" }): NamedColumn[] => {
    if (element.type.kind !== "record") return [{ name: (bound.length === 1 && alias?.text) || name, column: element }];
    return element.type.fields.map(({ name }) => ({
      name,
      column: projection.column(recordField(element, name), name),
    }));
  });
  if (ordinality) columns.push({ name: ordinal.name, column: ordinal });
  return {
    plan: projection.over(plan),
    columns,
    order: [],
    arrival: [ascending(ordinal)],
    scalar: columns.length === 1,
  };
}
