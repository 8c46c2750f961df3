// The values of `$1`, `$2` and so on, and the types that their places ask for.
import type { Argument } from "#lib/cluster/job.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { watchUses } from "../../functions/core/literals.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import type { Binding } from "../context.ts";

function bindArgument({ type, value }: Argument, at: number, { library, parameterTypes }: Binding): Expr {
  const text = { ...literal(value, types.text), untyped: true };
  parameterTypes[at] = null;
  if (type === undefined) {
    return watchUses(text, (asked) => {
      parameterTypes[at] ??= asked;
    });
  }
  // It keeps its own scale.
  if (type === "numeric" && /^-?\d+\.\d+$/.test(value ?? "")) return library.number(String(value));
  const element = library.type(type.replace("[]", ""), []);
  return library.cast(text, type.endsWith("[]") ? arrayOf(element) : element, true);
}

export function bindArguments(binding: Binding): void {
  for (const [at, argument] of (binding.surroundings.arguments ?? []).entries())
    binding.variables.set(String(at + 1), bindArgument(argument, at, binding));
}
