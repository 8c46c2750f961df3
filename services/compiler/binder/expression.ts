import { present } from "#lib/errors/assert.ts";
import { badParameter, invalidQuery, notSupported, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Span } from "#lib/errors/source.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { arrayOf, isInteger, types } from "#lib/types/data-type.ts";
import { functionOf } from "../functions/core/lambda.ts";
import { windowCall, windowFunctions } from "../functions/core/time-windows.ts";
import { written } from "../functions/core/written-instants.ts";
import { parameterNames } from "../functions/scope/parameter-names.ts";
import { systemName } from "../functions/scope/types.ts";
import { wrapping, wrappingCast } from "../functions/scope/unchecked.ts";
import { type Column, type Expr, literal } from "../plan/expr.ts";
import { and, caseWhen, isNull, not, or } from "../plan/operations.ts";
import type { CallExpression, CaseExpression, Expression, MemberExpression, Name } from "../syntax/ast.ts";
import { numbered } from "./catalog/describe/registered.ts";
import { bindSequenceCall } from "./catalog/sequences.ts";
import { bindTypeOf, bindUserCast } from "./catalog/user-types.ts";
import { compareRows, evaluatedOnce } from "./comparison.ts";
import { blaming, type QueryContext } from "./context.ts";
import { inOrder } from "./csharp/arguments.ts";
import { bindGuarded } from "./csharp/blocks.ts";
import { bindCSharp } from "./csharp/expression.ts";
import { Locals } from "./csharp/locals.ts";
import { bindDotNetMember } from "./csharp/members.ts";
import { bindGroupForm, bindReduction, isGroupForm, type Reductions } from "./reductions.ts";
import { bindRoutineCall } from "./routines/calls.ts";
import { type NamedColumn, requireColumn, type Scope } from "./scope.ts";
import { bindSetCall, givesRows, refuseAggregateClauses, type SetCalls } from "./set-functions.ts";
import { bindCastOperand, bindFields, bindNullTest, bindSqlArguments } from "./sql-values.ts";
import { bindArraySubquery, bindExists, bindQuantified, bindRowSubquery, bindScalarSubquery } from "./subquery.ts";
import { admitsNull, bindType, isRegisteredType, resolveAlias } from "./types.ts";
import { bindUserFunction, userAggregate } from "./user-code/functions.ts";
import { bindStar, isStar, qualifiedRange, sessionUser, wholeRow } from "./whole-row.ts";

export interface ExprContext extends QueryContext {
  readonly scope: Scope;
  /** Where the expression stands, for messages: `WHERE`. */
  readonly clause: string;
  /** Collects aggregates and window functions where the clause allows them. */
  readonly aggregates?: Reductions | undefined;
  readonly windows?: Reductions | undefined;
  readonly sets?: SetCalls | undefined;
  /** Learns where each column is first mentioned. */
  readonly mentions?: Map<Column["id"], Span> | undefined;
  /** C#'s parameters and variables, which hide columns. */
  readonly locals?: Locals | undefined;
  readonly inLambda?: boolean;
  /** Inside `unchecked(...)`. */
  readonly wraps?: boolean;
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
  const { library, typeAliases } = context.binding;
  if (context.inLambda && "query" in node) throw notSupported("a query inside a lambda");
  switch (node.kind) {
    case "number":
      return library.number(node.text);
    case "string":
      return written({ ...literal(node.text, types.text), untyped: library.dialect === "sql" }, node);
    case "char":
      return literal(node.text, types.char);
    case "boolean":
      return literal(node.value, types.boolean);
    case "null":
      return literal(null, types.null);
    case "name":
      return (
        context.locals?.find(node.name.text) ??
        wholeRow(node.name, context) ??
        sessionUser(node.name, context) ??
        mention(context.scope.column(node.name), node.span, context)
      );
    case "variable":
      return bindVariable(node.name, context);
    case "member":
      return context.binding.facts.get(node) ?? bindMember(node, context);
    case "call":
      return bindCall(node, context);
    case "operator":
      return bindOperator(node.symbol, node.operands, context);
    case "is-null":
      return bindNullTest(node.operand, node.ofAnyField === true, context);
    case "case":
      return bindCase(node, context);
    case "cast": {
      const { functions } = context.binding.system;
      if (functions && isRegisteredType(node.type))
        return functions.cast(bindExpr(node.operand, context), node.type.name);
      const own = library.dialect === "sql" && bindUserCast(node, context);
      if (own) return own;
      const type = bindType(node.type, library, typeAliases);
      const value =
        library.dialect === "sql" ? bindCastOperand(node.operand, type, context) : bindExpr(node.operand, context);
      return library.cast(
        context.wraps ? wrappingCast(value, type) : isInteger(type) ? numbered(value) : value,
        type,
        admitsNull(node.type, type, library),
      );
    }
    case "array": {
      const element = node.element && bindType(node.element, library);
      const items = bindAll(node.items, context).map((item) => (element ? library.assign(item, element) : item));
      const array = library.call(library.dialect === "sql" ? "array" : "new[]", items, context.binding);
      return element && items.length === 0 ? library.cast(array, arrayOf(element), true) : array;
    }
    case "row":
      if (library.dialect === "sql") return library.call("row", bindFields(node, context), context.binding);
      throw invalidQuery("a row of values can only be compared with another row");
    case "subquery":
      return bindScalarSubquery(node.query, context);
    case "array-subquery":
      return bindArraySubquery(node.query, context);
    case "exists":
      return bindExists(node.query, context);
    case "quantified":
      return bindQuantified(node, context);
    default:
      return bindCSharp(node, context);
  }
}

function mention({ column }: NamedColumn, span: Span, { mentions }: ExprContext): Column {
  if (mentions && !mentions.has(column.id)) mentions.set(column.id, span);
  return column;
}

function bindVariable(name: string, { binding }: ExprContext): Expr {
  const value = binding.variables.get(name);
  if (functionOf(value)) throw typeMismatch(`${name} is a function`).hinting(`call it: ${name}(...)`);
  if (value) return value;
  if (binding.library.dialect === "sql")
    throw badParameter(`the parameter ${/^\d/.test(name) ? "$" : ":"}${name} has no value`).hinting(
      `pass --param ${name}=VALUE`,
    );
  if (binding.rowsets.has(name)) throw typeMismatch(`${name} is a rowset, not a value`);
  throw unknownName("variable", name).hinting(didYouMean(name, binding.variables.keys()));
}

function bindMember(node: MemberExpression, context: ExprContext): Expr {
  const { scope, binding } = context;
  const { receiver, name } = node;
  if (isStar(node)) return bindStar(node, context);
  const qualifier =
    receiver.kind === "variable"
      ? { text: receiver.name, exact: true, span: receiver.span }
      : receiver.kind === "name" && receiver.name;
  const range = qualifier && !node.args && !context.locals?.find(qualifier.text) && scope.findRange(qualifier);
  // In `FROM @visits AS day`, `day.Year` still means the column's property.
  const shadowed =
    range &&
    binding.library.dialect === "scope" &&
    !range.columns.some((column) => column.name === name.text) &&
    scope.findColumn(qualifier);
  if (range && !shadowed) return mention(requireColumn(range.columns, name), node.span, context);

  if (binding.library.dialect === "scope") return bindDotNetMember(node, context);
  const table = qualifiedRange(receiver, scope);
  if (table) return mention(requireColumn(table.columns, name), node.span, context);
  const root = rootName(receiver);
  if (root && !scope.findColumn(root)) scope.range(root);
  const value = bindExpr(receiver, context);
  return blaming(name.span, () => binding.library.member(value, name.text, undefined, binding));
}

/** The `a` of `a.b.c`. */
function rootName(node: Expression): Name | undefined {
  return node.kind === "member" ? rootName(node.receiver) : node.kind === "name" ? node.name : undefined;
}

function bindCall(node: CallExpression, context: ExprContext): Expr {
  const { library, modules, typeAliases } = context.binding;
  const stored =
    library.dialect === "sql" &&
    !modules.find(node.name) &&
    (bindRoutineCall(node, context) ?? bindSequenceCall(node, context) ?? bindTypeOf(node, context));
  if (stored) return stored;
  if (givesRows(node, context.binding)) return bindSetCall(node, context);
  // The user's go first, so that a new built-in function changes no script.
  const own = modules.find(node.name);
  if (!own && isGroupForm(node, context.binding)) return bindGroupForm(node, context);
  const reducing = own
    ? own.kind === "aggregate" && userAggregate(own, library)
    : library.aggregates.get(node.name.text);
  if (reducing) return bindReduction(node, reducing, context);
  const name =
    own || library.dialect === "sql" ? node.name.text : systemName(resolveAlias(node.name.text, typeAliases));
  if (node.typeArguments) throw typeMismatch(`${name} takes no type arguments`);
  const names = own ? [own.parameters.map((each) => each.name)] : parameterNames(name);
  const args =
    own || library.dialect !== "sql"
      ? bindAll(inOrder(node.args, name, names), context)
      : bindSqlArguments(node, context);
  const result = blaming(node.name.span, () =>
    own
      ? bindUserFunction(own, args, library)
      : windowFunctions.test(name)
        ? windowCall(name, args, library)
        : (context.binding.system.functions?.call(name, args) ??
          library.call(node.variadic ? `variadic ${name}` : name, args, context.binding)),
  );
  refuseAggregateClauses(node);
  return result;
}

function bindOperator(symbol: string, nodes: readonly Expression[], context: ExprContext): Expr {
  const { library } = context.binding;
  if (/^(?:AND|OR)$/.test(symbol) || (/^(?:&&|\|\||\?\?)$/.test(symbol) && library.dialect === "scope"))
    return bindShortCircuit(symbol, nodes, withLocals(context));
  const [first, ...others] = nodes;
  const fieldByField =
    !/BETWEEN|^\|\|$|ANY$|ALL$/.test(symbol) && others.every(({ kind }) => kind === "row" || kind === "subquery");
  if (first?.kind === "row" && (fieldByField || library.dialect === "scope")) {
    const left = bindFields(first, context);
    const fields = (node: Expression): Expr[] =>
      node.kind === "subquery" ? bindRowSubquery(node.query, context) : bindFields(node, context);
    return or(others.map((other) => compareRows(symbol === "IN" ? "=" : symbol, left, fields(other), library)));
  }
  const operands: Expr[] = [];
  for (const node of nodes) operands.push(bindExpr(node, context));
  if (!symbol.startsWith("BETWEEN")) {
    const result = library.operator({ "==": "=", "!=": "<>" }[symbol] ?? symbol, operands);
    return context.wraps ? wrapping(symbol, operands, result) : result;
  }
  const [value, low, high] = [present(operands[0]), present(operands[1]), present(operands[2])];
  const between = (same: Expr, from: Expr, to: Expr): Expr =>
    and([library.operator(">=", [same, from]), library.operator("<=", [same, to])]);
  return evaluatedOnce(value, (same) =>
    symbol === "BETWEEN" ? between(same, low, high) : or([between(same, low, high), between(same, high, low)]),
  );
}

/** With a place for the variables that `out var` declares. */
function withLocals(context: ExprContext): ExprContext {
  return context.locals || context.binding.library.dialect === "sql"
    ? context
    : { ...context, locals: new Locals(undefined) };
}

function bindShortCircuit(symbol: string, nodes: readonly Expression[], context: ExprContext): Expr {
  const { library } = context.binding;
  const operands: Expr[] = [];
  const soFar = (): Expr =>
    symbol === "AND"
      ? and(operands)
      : symbol === "OR"
        ? or(operands)
        : operands.reduce((a, b) => library.operator(symbol, [a, b]));
  const reached = (): Expr =>
    symbol === "??" ? isNull(soFar()) : symbol === "AND" || symbol === "&&" ? soFar() : not(soFar());
  for (const node of nodes) {
    const bind = (): Expr => (symbol === "??" ? bindExpr(node, context) : bindCondition(node, context));
    operands.push(operands.length === 0 ? bind() : bindGuarded(reached, context.locals, bind));
  }
  return soFar();
}

function bindCase(node: CaseExpression, outer: ExprContext): Expr {
  const context = withLocals(outer);
  const { library } = context.binding;
  const build = (condition: (when: Expression) => Expr): Expr => {
    const [conditions, results]: [Expr[], Expr[]] = [[], []];
    // Whether the arm after those bound so far is reached or, for a result, chosen.
    const reached = (chosen: boolean) => (): Expr =>
      caseWhen(
        conditions.map((when, at) => [when, literal(chosen && at === conditions.length - 1, types.boolean)]),
        literal(!chosen, types.boolean),
      );
    const guarded = (chosen: boolean, bind: () => Expr): Expr =>
      bindGuarded(reached(chosen), conditions.length > 0 ? context.locals : undefined, bind);
    for (const { when, result } of node.arms) {
      conditions.push(guarded(false, () => condition(when)));
      results.push(guarded(true, () => bindExpr(result, context)));
    }
    const last = node.otherwise;
    const otherwise = last ? guarded(false, () => bindExpr(last, context)) : literal(null, types.null);
    // Among types of text the first decides, and for PostgreSQL that is ELSE.
    const isText = ({ type }: Expr): boolean => type.kind === "text";
    const leading = library.dialect === "sql" && isText(otherwise) && results.some(isText) ? [otherwise] : [];
    const unified = library.unify([...leading, ...results, otherwise], "CASE").slice(leading.length);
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
