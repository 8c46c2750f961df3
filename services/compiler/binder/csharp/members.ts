// `a.b` and `a.b(...)` in SCOPE, where `a` is a value or a type.
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { sameKernelType } from "#lib/types/forms.ts";
import { withTypeArguments } from "../../functions/scope/generics.ts";
import { isStaticMethod } from "../../functions/scope/library.ts";
import { parameterNames } from "../../functions/scope/parameter-names.ts";
import { tryParse } from "../../functions/scope/parsing.ts";
import { defaultOf, systemName } from "../../functions/scope/types.ts";
import type { Expr } from "../../plan/expr.ts";
import { coalesce, isNull, not } from "../../plan/operations.ts";
import type { Expression, MemberExpression, Name, OutArgument } from "../../syntax/ast.ts";
import { blaming } from "../context.ts";
import { bindExpr, type ExprContext } from "../expression.ts";
import { bindStatedType, resolveAlias } from "../types.ts";
import { bindArguments, inOrder } from "./arguments.ts";

/** The parts of `a.b.c`, if that is all the expression is. */
function dottedName(node: Expression): Name[] | undefined {
  if (node.kind === "name") return [node.name];
  const head = node.kind === "member" && !node.args ? dottedName(node.receiver) : undefined;
  return head && node.kind === "member" ? [...head, node.name] : undefined;
}

/** The parts of a dotted name that starts with no value. */
function staticPath(node: Expression, { scope, locals }: ExprContext): Name[] | undefined {
  const path = dottedName(node);
  const root = path?.[0];
  return root && !locals?.find(root.text) && !scope.findColumn(root) && !scope.findRange(root) ? path : undefined;
}

function fullName(path: readonly Name[], { binding }: ExprContext): string {
  return systemName(resolveAlias(path.map((part) => part.text).join("."), binding.typeAliases));
}

export function isMethodGroup(node: Expression, context: ExprContext): boolean {
  const path = staticPath(node, context);
  if (!path) return false;
  return node.kind === "name"
    ? context.binding.modules.find(node.name) !== undefined
    : isStaticMethod(fullName(path, context));
}

/** `Type.TryParse(..., out variable)` gives whether it could, and sets the variable to the value or the default. */
function withOut(parsed: Expr, { name, declares, span }: OutArgument, { locals, binding }: ExprContext): Expr {
  if (name.text !== "_" || locals?.find("_")) {
    if (!locals) throw invalidQuery("an out argument needs a lambda or a conditional around it").at(span);
    const type = declares ? parsed.type : locals.assignable(name).type;
    if (!sameKernelType(type, parsed.type))
      throw typeMismatch(`"${name.text}" is not of the type that is parsed`).at(span);
    locals.own.set(name.text, coalesce(parsed, binding.library.assign(defaultOf(type), type)));
  }
  return not(isNull(parsed));
}

export function bindDotNetMember(node: MemberExpression, context: ExprContext): Expr {
  const { binding, scope } = context;
  const { library } = binding;
  const { receiver, name } = node;
  const path = staticPath(receiver, context);
  const written = path && fullName([...path, name], context);
  // `DateTime.Now.Year` is a static member, then an ordinary one.
  const owned = written?.split(".").length === 2 ? written : undefined;
  const bindCall = (): Expr => {
    const value = owned ? undefined : bindExpr(receiver, context);
    const nodes = node.args && inOrder(node.args, owned ?? name.text, parameterNames(owned ?? name.text));
    const last = nodes?.at(-1);
    if (owned && nodes && last?.kind === "out") {
      return withOut(tryParse(owned, bindArguments(nodes.slice(0, -1), context)), last, context);
    }
    const args = nodes && bindArguments(nodes, context);
    const build = (given = args): Expr =>
      value ? library.member(value, name.text, given, binding) : library.call(present(owned), given, binding);
    const typeArguments = node.typeArguments?.flatMap((each) => bindStatedType(each, binding) ?? []);
    if (typeArguments)
      return blaming(name.span, () => withTypeArguments(owned ?? name.text, typeArguments, value, args ?? [], build));
    return value ? blaming(name.span, build) : build();
  };
  const root = path?.[0];
  if (!root) return bindCall();
  try {
    return bindCall();
  } catch (error) {
    const meant = didYouMean(root.text, scope.visibleNames());
    const isAboutRoot = error instanceof OrreryError && error.code === unknownName.code && !error.span;
    if (!isAboutRoot || (!meant && (/^[A-Z]/.test(root.text) || error.hint))) throw error;
    throw unknownName("column or alias", root.text).at(root.span).hinting(meant);
  }
}
