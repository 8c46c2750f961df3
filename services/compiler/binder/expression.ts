import { present } from "#lib/errors/assert.ts";
import { badParameter, invalidQuery, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Span } from "#lib/errors/source.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { type Column, type Expr, literal } from "../plan/expr.ts";
import { and, caseWhen, isNull, or } from "../plan/operations.ts";
import type { CallExpression, CaseExpression, Expression, MemberExpression, Name } from "../syntax/ast.ts";
import { compareRows, evaluatedOnce } from "./comparison.ts";
import { blaming, type QueryContext } from "./context.ts";
import { bindReduction, type Reductions } from "./reductions.ts";
import { type NamedColumn, requireColumn, type Scope } from "./scope.ts";
import { bindExists, bindQuantified, bindScalarSubquery } from "./subquery.ts";
import { admitsNull, bindType } from "./types.ts";
import { bindUserFunction, userAggregate } from "./user-code/functions.ts";

export interface ExprContext extends QueryContext {
  readonly scope: Scope;
  /** Where the expression stands, for messages: `WHERE`. */
  readonly clause: string;
  /** Collects aggregates and window functions where the clause allows them. */
  readonly aggregates?: Reductions | undefined;
  readonly windows?: Reductions | undefined;
  /** Learns where each column is first mentioned. */
  readonly mentions?: Map<Column["id"], Span> | undefined;
}

export function bindExpr(node: Expression, context: ExprContext): Expr {
  try {
    return bindNode(node, context);
  } catch (error) {
    // Not `blaming`: two more frames a level would shorten the longest chain that fits the stack.
    throw error instanceof OrreryError ? error.at(node.span) : error;
  }
}

export function bindCondition(node: Expression, context: ExprContext): Expr {
  const expr = bindExpr(node, context);
  return blaming(node.span, () => context.binding.library.assign(expr, types.boolean));
}

function bindAll(nodes: readonly Expression[], context: ExprContext): Expr[] {
  return nodes.map((node) => bindExpr(node, context));
}

function bindNode(node: Expression, context: ExprContext): Expr {
  const { library } = context.binding;
  switch (node.kind) {
    case "number":
      return library.number(node.text);
    case "string":
      return { ...literal(node.text, types.text), untyped: library.dialect === "sql" };
    case "char":
      return literal(node.text, types.char);
    case "boolean":
      return literal(node.value, types.boolean);
    case "null":
      return literal(null, types.null);
    case "name":
      return mention(context.scope.column(node.name), node.span, context);
    case "variable":
      return bindVariable(node.name, context);
    case "member":
      return context.binding.facts.get(node) ?? bindMember(node, context);
    case "call":
      return bindCall(node, context);
    case "operator":
      return bindOperator(node.symbol, node.operands, context);
    case "is-null":
      if (node.operand.kind === "row") throw invalidQuery("test each field of a row for null on its own");
      return isNull(library.settle(bindExpr(node.operand, context)));
    case "case":
      return bindCase(node, context);
    case "cast": {
      const type = bindType(node.type, library);
      return library.cast(bindExpr(node.operand, context), type, admitsNull(node.type, type, library));
    }
    case "array": {
      const element = node.element && bindType(node.element, library);
      const items = bindAll(node.items, context).map((item) => (element ? library.assign(item, element) : item));
      const array = library.call(library.dialect === "sql" ? "array" : "new[]", items, context.binding);
      return element && items.length === 0 ? library.cast(array, arrayOf(element), true) : array;
    }
    case "row":
      throw invalidQuery("a row of values can only be compared with another row");
    case "subquery":
      return bindScalarSubquery(node.query, context);
    case "exists":
      return bindExists(node.query, context);
    case "quantified":
      return bindQuantified(node, context);
  }
}

function mention({ column }: NamedColumn, span: Span, { mentions }: ExprContext): Column {
  if (mentions && !mentions.has(column.id)) mentions.set(column.id, span);
  return column;
}

function bindVariable(name: string, { binding }: ExprContext): Expr {
  const value = binding.variables.get(name);
  if (value) return value;
  if (binding.library.dialect === "sql")
    throw badParameter(`the parameter :${name} has no value`).hinting(`pass --param ${name}=VALUE`);
  if (binding.rowsets.has(name)) throw typeMismatch(`${name} is a rowset, not a value`);
  throw unknownName("variable", name).hinting(didYouMean(name, binding.variables.keys()));
}

/** The parts of `a.b.c`, if that is all the expression is. */
function dottedName(node: Expression): Name[] | undefined {
  if (node.kind === "name") return [node.name];
  const head = node.kind === "member" && !node.args ? dottedName(node.receiver) : undefined;
  return head && node.kind === "member" ? [...head, node.name] : undefined;
}

function bindMember(node: MemberExpression, context: ExprContext): Expr {
  const { scope, binding } = context;
  const { receiver, name } = node;
  const qualifier =
    receiver.kind === "variable"
      ? { text: receiver.name, exact: true, span: receiver.span }
      : receiver.kind === "name" && receiver.name;
  const range = qualifier && !node.args && scope.findRange(qualifier);
  // In `FROM @visits AS day`, `day.Year` still means the column's property.
  const shadowed =
    range &&
    binding.library.dialect === "scope" &&
    !range.columns.some((column) => column.name === name.text) &&
    scope.findColumn(qualifier);
  if (range && !shadowed) return mention(requireColumn(range.columns, name), node.span, context);

  const args = node.args && bindAll(node.args, context);
  const [root, ...rest] = dottedName(receiver) ?? [];
  if (!root || scope.findColumn(root) || scope.findRange(root)) {
    const value = bindExpr(receiver, context);
    return blaming(name.span, () => binding.library.member(value, name.text, args, binding));
  }
  if (binding.library.dialect === "sql") scope.range(root);
  const path = [root, ...rest, name].map((part) => part.text);
  const [owner, ...members] = path.slice(
    path.findIndex((part) => !/^(?:System|Text|RegularExpressions|Globalization)$/.test(part)),
  );
  try {
    // `DateTime.Now.Year` is a static member, then an ordinary one.
    if (members.length > 1) return binding.library.member(bindExpr(receiver, context), name.text, args, binding);
    return binding.library.call(`${owner}.${name.text}`, args, binding);
  } catch (error) {
    const meant = didYouMean(root.text, scope.visibleNames());
    if (
      !(error instanceof OrreryError) ||
      error.code !== unknownName.code ||
      (!meant && /^[A-Z]/.test(root.text)) ||
      (!meant && error.hint)
    )
      throw error;
    throw unknownName("column or alias", root.text).at(root.span).hinting(meant);
  }
}

function bindCall(node: CallExpression, context: ExprContext): Expr {
  const { library, modules } = context.binding;
  // The user's go first, so that a new built-in function changes no script.
  const own = modules.find(node.name);
  const reducing = own
    ? own.kind === "aggregate" && userAggregate(own, library)
    : library.aggregates.get(node.name.text);
  if (reducing) return bindReduction(node, reducing, context);
  const args = bindAll(node.args, context);
  const result = blaming(node.name.span, () =>
    own ? bindUserFunction(own, args, library) : library.call(node.name.text, args, context.binding),
  );
  if (node.over || node.distinct || node.filter || node.orderBy?.length) {
    throw invalidQuery(`${node.name.text} is not an aggregate or window function`);
  }
  return result;
}

function bindOperator(symbol: string, nodes: readonly Expression[], context: ExprContext): Expr {
  const { library } = context.binding;
  if (symbol === "AND" || symbol === "OR")
    return (symbol === "AND" ? and : or)(nodes.map((node) => bindCondition(node, context)));
  const [first, ...others] = nodes;
  if (first?.kind === "row") {
    const left = bindAll(first.items, context);
    const fields = (node: Expression): Expr[] => bindAll(node.kind === "row" ? node.items : [node], context);
    return or(others.map((other) => compareRows(symbol === "IN" ? "=" : symbol, left, fields(other), library)));
  }
  const operands: Expr[] = [];
  for (const node of nodes) operands.push(bindExpr(node, context));
  if (symbol !== "BETWEEN") return library.operator({ "==": "=", "!=": "<>" }[symbol] ?? symbol, operands);
  const [value, low, high] = [present(operands[0]), present(operands[1]), present(operands[2])];
  return evaluatedOnce(value, (same) =>
    and([library.operator(">=", [same, low]), library.operator("<=", [same, high])]),
  );
}

function bindCase(node: CaseExpression, context: ExprContext): Expr {
  const { library } = context.binding;
  const build = (condition: (when: Expression) => Expr): Expr => {
    const conditions = node.arms.map(({ when }) => condition(when));
    const results = node.arms.map(({ result }) => bindExpr(result, context));
    const otherwise = node.otherwise ? bindExpr(node.otherwise, context) : literal(null, types.null);
    const unified = library.unify([...results, otherwise], "CASE");
    return caseWhen(
      conditions.map((when, index) => [when, present(unified[index])]),
      present(unified.at(-1)),
    );
  };
  if (!node.operand) return build((when) => bindCondition(when, context));
  return evaluatedOnce(bindExpr(node.operand, context), (operand) =>
    build((when) => blaming(when.span, () => library.operator("=", [operand, bindExpr(when, context)]))),
  );
}
