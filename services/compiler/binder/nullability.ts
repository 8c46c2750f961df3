// Whether C# would type an expression with a `?`. The plan does not care, but OUTER UNION fills its gaps by it.
import type { Expression } from "../syntax/ast.ts";
import type { ExprContext } from "./expression.ts";

type Nullable = boolean | undefined;

const tests = /^(?:[<>]=?|[=!]=|AND|OR|NOT|IN|LIKE|BETWEEN|&&|\|\|)$/;
const arithmetic = /^(?:[-+*/%&|^~!]|<<|>>)$/;
/** These give an element of a collection, whose type is not followed here. */
const givesElement =
  /^(?:(?:First|Last|Single|ElementAt)(?:OrDefault)?|Min|Max|Sum|Average|Aggregate|Key|Value|Item\d)$/;

export function anyNullable(parts: readonly Nullable[]): Nullable {
  return parts.includes(true) || (parts.includes(undefined) ? undefined : false);
}

/** Undefined where it cannot be told. */
export function isNullable(node: Expression, context: ExprContext): Nullable {
  const { scope, binding } = context;
  const all = (nodes: readonly Expression[]): Nullable => anyNullable(nodes.map((each) => isNullable(each, context)));
  switch (node.kind) {
    case "number":
    case "char":
    case "boolean":
    case "is-null":
    case "exists":
    case "is":
      return false;
    case "null":
    case "subquery":
    case "null-conditional":
    case "as":
      return true;
    case "cast":
    case "default":
      return node.type.nullable;
    case "name":
      return scope.findColumn(node.name)?.nullable;
    case "variable":
      return binding.variables.get(node.name)?.nullable;
    case "case":
      return node.otherwise ? all([...node.arms.map(({ result }) => result), node.otherwise]) : true;
    case "operator":
      if (node.symbol === "??") return all(node.operands.slice(-1));
      return tests.test(node.symbol) ? false : arithmetic.test(node.symbol) ? all(node.operands) : undefined;
    case "call":
      return node.name.text.startsWith("new ") ? false : binding.library.aggregates.has(node.name.text) || undefined;
    case "member": {
      const { receiver, name } = node;
      const qualifier =
        receiver.kind === "variable" ? { ...name, text: receiver.name } : receiver.kind === "name" && receiver.name;
      const column =
        qualifier && !node.args && scope.findRange(qualifier)?.columns.find((each) => each.name === name.text);
      if (column) return column.nullable;
      return givesElement.test(name.text) ? undefined : false;
    }
    default:
      return undefined;
  }
}
