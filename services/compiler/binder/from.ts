import { posix } from "node:path";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { outerColumnsOf, outputOf } from "../plan/columns.ts";
import { type Expr, trueLiteral } from "../plan/expr.ts";
import { coalesce } from "../plan/operations.ts";
import { compute, type JoinType, join } from "../plan/plan.ts";
import type * as syntax from "../syntax/ast.ts";
import type { Reshaping } from "../syntax/nodes/reshaping.ts";
import { type Binding, blaming, type QueryContext, writtenAt } from "./context.ts";
import { bindExplode, bindUnpivot } from "./explode.ts";
import { bindCondition } from "./expression.ts";
import { bindFunctionSource } from "./from-function.ts";
import { bindPivot } from "./pivot.ts";
import { Projection } from "./projection.ts";
import { bindBody, renamed } from "./query.ts";
import { postgresName } from "./result-names.ts";
import { bindTableSample } from "./sample.ts";
import { type NamedColumn, type Range, type Relation, refuseDuplicates, requireColumn, Scope } from "./scope.ts";
import { bindUserApply } from "./user-code/operators.ts";

export interface BoundFrom extends Relation {
  readonly ranges: readonly Range[];
}

/** `beside` is what stands to the left in the same FROM, which only LATERAL may see. */
export function bindFrom(node: syntax.FromItem, context: QueryContext, beside = context.outer): BoundFrom {
  if (node.kind === "join") return bindJoin(node, context, beside);
  if (node.kind !== "source")
    return blaming(node.span, () => reshape(node, bindFrom(node.left, context, beside), context));
  const { source } = node;
  if (source.kind === "function-source") {
    const { scalar, ...rows } = bindFunctionSource(source, node.alias, { ...context, outer: beside });
    const columns = renamed(rows.columns, node.columnAliases);
    return { ...rows, columns, ranges: [{ name: node.alias ?? impliedAlias(source), columns, scalar }] };
  }
  const relation =
    "left" in source
      ? bindFrom(source, context, beside)
      : bindBody(source, node.lateral ? { ...context, outer: beside } : context);
  writtenAt(node.span, relation, context.binding);
  const columns = renamed(relation.columns, node.columnAliases);
  const plan = node.sample ? bindTableSample(node.sample, relation, context) : relation.plan;
  const names = source.kind === "table" ? relation.primaryKey : undefined;
  const primaryKey = names && relation.columns.filter(({ name }) => names.includes(name)).map(({ column }) => column);
  const table = source.kind === "table" && !node.alias ? { schema: source.name.parts?.at(-2) } : undefined;
  return {
    ...relation,
    plan,
    columns,
    ranges: [{ name: node.alias ?? impliedAlias(source), columns, table, primaryKey }],
  };
}

function reshape(node: Reshaping, left: BoundFrom, context: QueryContext): BoundFrom {
  switch (node.kind) {
    case "explode":
      return bindExplode(node, left, context);
    case "pivot":
      return bindPivot(node, left, context);
    case "unpivot":
      return bindUnpivot(node, left, context);
    case "user-apply":
      return bindUserApply(node, left, context);
  }
}

/** The side of an outer join that may be filled with nulls. */
function padded(side: BoundFrom, isPadded: boolean, { ids, library }: Binding): BoundFrom {
  if (!isPadded) return side;
  const marker = library.dialect === "sql" ? ids.column("present", types.boolean) : undefined;
  const nullable = (columns: readonly NamedColumn[]): NamedColumn[] =>
    columns.map((each) => ({ ...each, nullable: true }));
  return {
    ...side,
    plan: compute(side.plan, marker ? [{ column: marker, expr: trueLiteral }] : []),
    columns: nullable(side.columns),
    ranges: side.ranges.map((range) => ({
      ...range,
      columns: nullable(range.columns),
      present: range.present ?? marker,
    })),
  };
}

function impliedAlias(source: syntax.SourceItem["source"]): syntax.Name | undefined {
  if (source.kind === "table") return source.name.parts?.at(-1) ?? source.name;
  if (source.kind === "rowset-call" && "name" in source) return source.name.parts?.at(-1) ?? source.name;
  if (source.kind === "function-source") {
    const text = postgresName(present(source.calls[0]).expr);
    return text === undefined ? undefined : { text, exact: true, span: source.span };
  }
  if (source.kind !== "file") return undefined;
  return { text: posix.basename(source.location).replace(/\..*/, ""), exact: true, span: source.span };
}

const joinTypes: Readonly<Record<syntax.JoinType, { type: JoinType; swapped?: true }>> = {
  inner: { type: "inner" },
  left: { type: "left" },
  right: { type: "left", swapped: true },
  full: { type: "full" },
  "left semi": { type: "semi" },
  "right semi": { type: "semi", swapped: true },
  "left anti": { type: "anti" },
  "right anti": { type: "anti", swapped: true },
};

function bindJoin(node: syntax.JoinItem, context: QueryContext, beside: Scope | undefined): BoundFrom {
  const { library, ids } = context.binding;
  const left = padded(
    bindFrom(node.left, context, beside),
    node.type === "right" || node.type === "full",
    context.binding,
  );
  const right = padded(
    bindFrom(node.right, context, new Scope(left.ranges, left.columns, beside)),
    node.type === "left" || node.type === "full",
    context.binding,
  );
  const { type, swapped } = joinTypes[node.type];
  if (
    (swapped || type === "full") &&
    [...outerColumnsOf(right.plan).keys()].some((id) => outputOf(left.plan).has(id))
  ) {
    throw invalidQuery("LATERAL cannot see the left side of a RIGHT or FULL join").at(node.span);
  }
  const ranges = [...left.ranges, ...right.ranges];
  const columns = [...left.columns, ...right.columns];
  const pairs = usingPairs(node, left.columns, right.columns);
  const conditions: Expr[] = pairs.map((pair) =>
    blaming(node.span, () =>
      library.operator(
        "=",
        pair.map(({ column }) => column),
      ),
    ),
  );
  if (node.on)
    conditions.push(
      bindCondition(node.on, { ...context, scope: new Scope(ranges, columns, context.outer), clause: "ON" }),
    );

  const [kept, other] = swapped ? [right, left] : [left, right];
  const plan = join(type, kept.plan, other.plan, conditions);
  writtenAt(node.span, { ...kept, plan }, context.binding);
  if (type === "semi" || type === "anti") return { ...kept, plan, order: [], arrival: undefined };

  const projection = new Projection(ids, outputOf(plan));
  const merged = pairs.map((pair) => {
    const { name } = pair[0];
    const [fromLeft, fromRight] = library.unify(
      pair.map(({ column }) => column),
      "USING",
    );
    const value =
      type === "full" ? coalesce(present(fromLeft), present(fromRight)) : present(swapped ? fromRight : fromLeft);
    return { name, column: projection.column(value, name) };
  });
  const used = new Set(pairs.flat());
  return {
    plan: projection.over(plan),
    ranges: node.usingAlias ? [...ranges, { name: node.usingAlias, columns: merged }] : ranges,
    columns: [...merged, ...columns.filter((column) => !used.has(column))],
    order: [],
  };
}

function usingPairs(
  { using, span }: syntax.JoinItem,
  left: readonly NamedColumn[],
  right: readonly NamedColumn[],
): [NamedColumn, NamedColumn][] {
  const common = (): syntax.Name[] =>
    left
      .filter(({ name, unlisted }) => !unlisted && right.some((other) => other.name === name))
      .map(({ name }) => ({ text: name, exact: true, span }));
  const names = using === "natural" ? common() : (using ?? []);
  refuseDuplicates("column", names);
  return names.map((name) => [requireColumn(left, name), requireColumn(right, name)]);
}
