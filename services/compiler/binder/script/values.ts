// Values that reach a script from outside: arguments, `@@name@@` parameters and a package's exports.
import { present } from "#lib/errors/assert.ts";
import { unknownName } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import type { Library } from "../../functions/library.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import type { Declare } from "../../syntax/ast.ts";
import { placeholdersIn } from "../../syntax/scope/script-tokens.ts";
import { type Binding, blaming } from "../context.ts";
import { declare } from "../variables.ts";

/** Finds the names of another map, yet lets each be declared anew. */
class Overlay<Value> extends Map<string, Value> {
  constructor(private readonly below: ReadonlyMap<string, Value>) {
    super();
  }

  override get(name: string): Value | undefined {
    return super.get(name) ?? this.below.get(name);
  }
}

export function copyVariable(name: string, from: Binding, to: Binding, newName = name): void {
  const value = from.variables.get(name);
  if (value) to.variables.set(newName, value);
}

/** Computes the value among the names of `from`, and declares it in `to`. */
export async function declareAcross(node: Declare, from: Binding, to: Binding): Promise<void> {
  const between = { ...from, variables: new Overlay(from.variables), rowsets: new Map() };
  await declareVariable(node, new Map(), between);
  copyVariable(node.name.text, between, to);
}

/** #SET. The variable keeps its type. */
export async function reassign(node: Declare, binding: Binding): Promise<void> {
  const { variables, library } = binding;
  const { text, span } = node.name;
  const earlier = variables.get(text);
  if (!earlier) throw unknownName("variable", text).at(span);
  await declareAcross(node, binding, binding);
  variables.set(
    text,
    blaming(node.value.span, () => library.assign(present(variables.get(text)), earlier.type)),
  );
}

/** With a type, `= @@name@@` reads the parameter as DECLARE EXTERNAL would. */
export function declareVariable(
  node: Declare,
  parameters: ReadonlyMap<string, string>,
  binding: Binding,
): Promise<void> {
  const { name, type, value } = node;
  const [placeholder = ""] = value.kind === "variable" ? placeholdersIn({ kind: "variable", text: value.name }) : [];
  const given = binding.placeholders.get(placeholder);
  if (!type || given?.kind !== "literal" || given.value === null || binding.variables.has(name.text))
    return declare(node, parameters, binding);
  const { span } = value;
  const typed = { kind: "cast", operand: { kind: "null", span }, type: { ...type, nullable: true }, span } as const;
  return declare({ ...node, external: true, value: typed }, new Map([[name.text.slice(1), given.value]]), binding);
}

/** A number or truth value where it is written just as C# would print one, and otherwise a string. */
export function placeholderValue(text: string, library: Library): Expr {
  if (text === "true" || text === "false") return literal(text, types.boolean);
  const isNumber = /^(?:0|-?[1-9]\d{0,17}|-?(?:0|[1-9]\d{0,6})\.\d{0,7}[1-9])$/.test(text);
  return isNumber ? literal(text, library.number(text).type) : literal(text, types.text);
}

export function setPlaceholders(values: ReadonlyMap<string, Expr>, binding: Binding): void {
  for (const [name, value] of values) {
    binding.placeholders.set(name, value);
    binding.variables.set(`@@${name}@@`, value);
  }
}
