// A lambda's statements as one expression. Each turns a record of the variables into the next such record, so that
// the kernel's lambdas follow one another: nested, they would take time that doubles with each statement.
import { invalidQuery, limitExceeded } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import type { Span } from "#lib/errors/source.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { isConstant, letValue } from "../../functions/core/lambda.ts";
import { recordField, recordOf } from "../../functions/core/nested.ts";
import { defaultOf } from "../../functions/scope/types.ts";
import { type Expr, falseLiteral, literal, trueLiteral } from "../../plan/expr.ts";
import { caseWhen, fail, isNull } from "../../plan/operations.ts";
import type { BlockBranch, BlockStatement } from "../../syntax/ast.ts";
import { blaming } from "../context.ts";
import { bindCondition, bindExpr, type ExprContext } from "../expression.ts";
import { bindStatedType } from "../types.ts";
import type { Locals } from "./locals.ts";

/** Variables that no script can name. `ended` is true after `return` or `throw`, and null before. */
const [ended, result, effect] = ["<ended>", "<result>", "<effect>"];

type Slots = ReadonlyMap<string, DataType>;

/** The variables after some statements: those in `slots` are the fields of `record`, and the others are in `locals`. */
interface State {
  readonly locals: Locals;
  readonly slots: Slots;
  readonly record: Expr | undefined;
  readonly alwaysEnded: boolean;
}

interface Block {
  readonly context: ExprContext;
  readonly returns: DataType | undefined;
}

const stateOf = (locals: Locals, alwaysEnded = false): State => ({
  locals,
  slots: new Map(),
  record: undefined,
  alwaysEnded,
});

function within({ locals, slots, record }: State, body: (locals: Locals) => Expr): Expr {
  if (!record) return body(locals.copy());
  return letValue(record, (fields) => {
    const opened = locals.copy();
    for (const [at, name] of [...slots.keys()].entries()) opened.own.set(name, recordField(fields, `v${at}`));
    return body(opened);
  });
}

function pack(state: State, slots: Slots, { context }: Block): Expr {
  const { library } = context.binding;
  return within(state, ({ own }) =>
    recordOf(
      [...slots].map(([name, type], at) => [`v${at}`, library.assign(own.get(name) ?? literal(null, type), type)]),
    ),
  );
}

/** The variables that some statements have set, with their types. */
function changes(state: State, before: Locals): [string, DataType][] {
  return [
    ...state.locals.changedSince(before).map(([name, { type }]): [string, DataType] => [name, type]),
    ...state.slots,
  ];
}

/** Only the result's type can differ from one statement to another. */
function slotsOf(variables: readonly (readonly [string, DataType])[], { context }: Block): Slots {
  const slots = new Map(variables);
  const results = variables.filter(([name]) => name === result).map(([, type]) => literal(null, type));
  const [common] = context.binding.library.unify(results, "a lambda's result");
  return common ? slots.set(result, common.type) : slots;
}

function bindBranch(node: BlockBranch, locals: Locals, block: Block): State {
  const condition = bindCondition(node.condition, { ...block.context, locals });
  // An `object` has the type of its argument, and the code for another type would not compile.
  const isReached = !(
    node.condition.kind === "is" &&
    condition.kind === "literal" &&
    condition.value === falseLiteral.value
  );
  const [whenTrue, whenFalse] = [
    bindStatements(isReached ? node.whenTrue : [], locals, block),
    bindStatements(node.whenFalse, locals, block),
  ];
  const outlives = (name: string): boolean => locals.own.has(name) || name === result || name === ended;
  const set = [whenTrue, whenFalse].flatMap((arm) => changes(arm, locals)).filter(([name]) => outlives(name));
  const slots = slotsOf(set.length > 0 ? set : [[effect, types.boolean]], block);
  const record = caseWhen([[condition, pack(whenTrue, slots, block)]], pack(whenFalse, slots, block));
  return { locals, slots, record, alwaysEnded: (whenTrue.alwaysEnded || !isReached) && whenFalse.alwaysEnded };
}

function bindReturned(
  node: BlockStatement & { kind: "return" | "throw" | "evaluate" },
  locals: Locals,
  { context, returns }: Block,
): Expr {
  const value = bindExpr(node.value, { ...context, locals });
  return returns ? context.binding.library.assign(value, returns) : value;
}

/** Changes `locals`. */
function bindStatement(node: BlockStatement, locals: Locals, block: Block): State {
  const context = { ...block.context, locals };
  const { library } = context.binding;
  switch (node.kind) {
    case "branch":
      return bindBranch(node, locals, block);
    case "return":
      locals.own.set(result, bindReturned(node, locals, block)).set(ended, trueLiteral);
      return stateOf(locals, true);
    case "throw":
      locals.own.set(ended, fail(invalidValue, bindExpr(node.value, context), types.boolean));
      return stateOf(locals, true);
    case "evaluate":
      locals.own.set(effect, isNull(bindExpr(node.value, context)));
      return stateOf(locals);
    case "set-local": {
      const { type } = locals.assignable(node.name);
      locals.own.set(node.name.text, library.assign(bindExpr(node.value, context), type));
      return stateOf(locals);
    }
    case "local": {
      const type = bindStatedType(node.type, context.binding);
      const value = node.value ? bindExpr(node.value, context) : type && defaultOf(type);
      if (!value) throw invalidQuery("this variable needs a value, which gives it its type");
      const typed = type ?? (value.type.kind === "decimal" ? library.type("decimal", []) : value.type);
      locals.own.set(node.name.text, library.assign(value, typed));
      return stateOf(locals);
    }
  }
}

/** Constants stay out of the record, since patterns and formats must be seen to be constant. */
function advance(state: State, node: BlockStatement, block: Block): State {
  let next = state;
  const record = within(state, (before) => {
    const after = bindStatement(node, before.copy(), block);
    const constants = after.locals
      .changedSince(before)
      .filter(([name, value]) => isConstant(value) && !name.startsWith("<") && !after.slots.has(name));
    const locals = state.locals.copy();
    for (const [name, value] of constants) locals.own.set(name, value);
    const variables = [...state.slots, ...changes(after, before)].filter(
      ([name]) => !constants.some(([each]) => each === name),
    );
    const slots = slotsOf(variables.length > 0 ? variables : [[effect, types.boolean]], block);
    next = { locals, slots, record: undefined, alwaysEnded: after.alwaysEnded };
    const stepped = pack(after, slots, block);
    const skipped = state.slots.has(ended) && before.own.get(ended);
    return skipped ? caseWhen([[skipped, pack(stateOf(before), slots, block)]], stepped) : stepped;
  });
  return { ...next, record };
}

/** Calls are put in place, so a few functions that each call the next twice would otherwise grow without bound. */
const maxStatements = 5000;
/** Each statement of a block is a level of the generated code. */
const maxLength = 200;
let [statementsBound, openBlocks] = [0, 0];

function count(statements: number): void {
  statementsBound += statements;
  if (statements > maxLength) throw limitExceeded("the number of statements in a block", maxLength);
  if (statementsBound > maxStatements)
    throw limitExceeded("the number of statements in a lambda and all that it calls", maxStatements);
}

function bindStatements(nodes: readonly BlockStatement[], locals: Locals, block: Block): State {
  count(nodes.length);
  return nodes.reduce(
    (state, node) => (state.alwaysEnded ? state : blaming(node.span, () => advance(state, node, block))),
    stateOf(locals),
  );
}

export function bindBlock(nodes: readonly BlockStatement[], span: Span, locals: Locals, block: Block): Expr {
  if (openBlocks++ === 0) statementsBound = 0;
  try {
    const [only] = nodes;
    if (only?.kind === "return") {
      count(1);
      return blaming(only.span, () => bindReturned(only, locals, block));
    }
    const state = bindStatements(nodes, locals, block);
    if (!state.alwaysEnded) throw invalidQuery("not every path through this lambda returns a value").at(span);
    return within(state, ({ own }) => own.get(result) ?? literal(null, types.null));
  } finally {
    openBlocks--;
  }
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
