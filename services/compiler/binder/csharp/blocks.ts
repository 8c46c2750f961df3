// A lambda's statements as one expression: each takes what follows it as its body.
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, limitExceeded } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import type { Span } from "#lib/errors/source.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { letValue, letValues } from "../../functions/core/lambda.ts";
import { recordField, recordOf } from "../../functions/core/nested.ts";
import { defaultOf } from "../../functions/scope/types.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { caseWhen, fail } from "../../plan/operations.ts";
import { type BlockBranch, type BlockStatement, type Expression, walkSyntax } from "../../syntax/ast.ts";
import { blaming } from "../context.ts";
import { bindCondition, bindExpr, type ExprContext } from "../expression.ts";
import { bindStatedType } from "../types.ts";
import { Locals } from "./locals.ts";

export type BlockContext = ExprContext & { readonly locals: Locals };

/** What follows some statements, given the variables as they leave them. */
type Continuation = (locals: Locals) => Expr;

interface Block {
  readonly context: ExprContext;
  readonly returns: DataType | undefined;
}

/** Calls are put in place, so a few functions that each call the next twice would otherwise grow without bound. */
const maxStatements = 5000;
/** Each statement on a path is a level of the generated code. */
const maxDepth = 200;
let [statementsBound, depth] = [0, 0];

function leaves(statements: readonly BlockStatement[]): boolean {
  return statements.some((each) =>
    each.kind === "branch" ? leaves(each.whenTrue) || leaves(each.whenFalse) : each.kind === "return",
  );
}

/** Computes once each variable that has changed. */
function settling(locals: Locals, before: Locals, next: Continuation): Expr {
  const changed = locals.changedSince(before);
  return letValues(
    changed.map(([, value]) => value),
    (...values) => {
      const settled = locals.copy();
      for (const [at, [name]] of changed.entries()) settled.own.set(name, present(values[at]));
      return next(settled);
    },
  );
}

function choice(condition: Expr, results: readonly Expr[], { context }: Block): Expr {
  const [whenTrue, whenFalse] = context.binding.library.unify(results, "a lambda's result");
  return caseWhen([[condition, present(whenTrue)]], present(whenFalse));
}

function bindBranch(node: BlockBranch, condition: Expr, locals: Locals, block: Block, next: Continuation): Expr {
  const arms = [node.whenTrue, node.whenFalse];
  const through = (after: Continuation): Expr =>
    choice(
      condition,
      arms.map((arm) => bindStatements(arm, 0, locals, block, after)),
      block,
    );
  if (arms.some(leaves) || locals.own.size === 0) return through(next);
  // Both arms go on to what follows, which is bound once, over a record of the variables.
  const names = [...locals.own.keys()];
  const state = through((after) => recordOf(names.map((name, at) => [`v${at}`, present(after.own.get(name))])));
  if (state.type.kind === "null") return state;
  return letValue(state, (fields) => {
    const assigned = assignedIn(arms.flat());
    const values = names.map(
      (name, at) => [name, assigned(name) ? recordField(fields, `v${at}`) : present(locals.own.get(name))] as const,
    );
    return next(new Locals(locals.outer, new Map(values)));
  });
}

/** The other variables keep their expressions, which may be constants. */
function assignedIn(statements: readonly BlockStatement[]): (name: string) => boolean {
  const names = new Set<string>();
  walkSyntax(statements, (part) => {
    const node = part as Expression | BlockStatement;
    if (node.kind === "set-local" || node.kind === "out") names.add(node.name.text);
  });
  return (name) => names.has(name);
}

function bindStatement(node: BlockStatement, before: Locals, block: Block, next: Continuation): Expr {
  const locals = before.copy();
  const context = { ...block.context, locals };
  const { library } = context.binding;
  switch (node.kind) {
    case "return": {
      const value = bindExpr(node.value, context);
      return block.returns ? library.assign(value, block.returns) : value;
    }
    case "throw":
      return fail(invalidValue, bindExpr(node.value, context), types.null);
    case "branch": {
      const condition = bindCondition(node.condition, context);
      return settling(locals, before, (settled) => bindBranch(node, condition, settled, block, next));
    }
    case "evaluate":
      return letValue(bindExpr(node.value, context), () => settling(locals, before, next));
    case "set-local": {
      const { type } = before.assignable(node.name);
      locals.own.set(node.name.text, library.assign(bindExpr(node.value, context), type));
      return settling(locals, before, next);
    }
    case "local": {
      const type = bindStatedType(node.type, context.binding);
      const value = node.value ? bindExpr(node.value, context) : type && defaultOf(type);
      if (!value) throw invalidQuery("this variable needs a value, which gives it its type");
      const typed = type ?? (value.type.kind === "decimal" ? library.type("decimal", []) : value.type);
      locals.own.set(node.name.text, library.assign(value, typed));
      return settling(locals, before, next);
    }
  }
}

function bindStatements(
  nodes: readonly BlockStatement[],
  at: number,
  locals: Locals,
  block: Block,
  after: Continuation,
): Expr {
  const node = nodes[at];
  if (!node) return after(locals);
  if (depth === 0) statementsBound = 0;
  if (++statementsBound > maxStatements)
    throw limitExceeded("the number of statements in a lambda and all that it calls", maxStatements);
  if (depth >= maxDepth) throw limitExceeded("the number of statements on one path through a lambda", maxDepth);
  depth++;
  try {
    return blaming(node.span, () =>
      bindStatement(node, locals, block, (next) => bindStatements(nodes, at + 1, next, block, after)),
    );
  } finally {
    depth--;
  }
}

export function bindBlock(
  nodes: readonly BlockStatement[],
  span: Span,
  returns: DataType | undefined,
  context: BlockContext,
): Expr {
  return bindStatements(nodes, 0, context.locals, { context, returns }, () => {
    throw invalidQuery("not every path through this lambda returns a value").at(span);
  });
}

/**
 * Binds an operand that is evaluated only where `condition` holds. Elsewhere, the variables that its `out` arguments
 * set keep their values.
 */
export function bindGuarded(condition: () => Expr, locals: Locals | undefined, bind: () => Expr): Expr {
  if (!locals) return bind();
  const before = locals.copy();
  const result = bind();
  for (const [name, value] of locals.changedSince(before)) {
    locals.own.set(name, caseWhen([[condition(), value]], before.own.get(name) ?? literal(null, value.type)));
  }
  return result;
}
