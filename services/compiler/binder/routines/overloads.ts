// Which of the user's SQL functions a call means.
import { isSameHome } from "#lib/catalog/names.ts";
import type { CatalogObject } from "#lib/catalog/object.ts";
import type { Routine, Slot } from "#lib/catalog/user-defined.ts";
import { ambiguousName } from "#lib/errors/codes/compile.ts";
import { type DataType, innermost, isFloat, isNumeric } from "#lib/types/data-type.ts";
import { enumerationOf } from "../../functions/core/enumerations.ts";
import { isUntyped } from "../../functions/core/literals.ts";
import { sqlRules } from "../../functions/sql/types.ts";
import type { Expr } from "../../plan/expr.ts";
import type { ObjectName } from "../../syntax/ast.ts";
import { homesFor, objectsOf } from "../catalog/lookup.ts";
import type { Binding } from "../context.ts";
import { matchName } from "../scope.ts";

export type RoutineObject = CatalogObject & { readonly routine: Routine };

const listed = new WeakMap<Binding["catalog"], { changes: number; routines: RoutineObject[] }>();

/** Every call in a statement asks for them. */
export function allRoutines(binding: Binding): RoutineObject[] {
  const [known, changes] = [listed.get(binding.catalog), binding.catalog.changes.length];
  const routines = known?.changes === changes ? known.routines : (objectsOf("routine", binding) as RoutineObject[]);
  listed.set(binding.catalog, { changes, routines });
  return routines;
}

/** In the order of the path. */
export function routinesNamed(name: ObjectName, binding: Binding): RoutineObject[] {
  const all = matchName(allRoutines(binding), ({ routine }) => routine.name, name.parts?.at(-1) ?? name);
  if (all.length === 0) return all;
  return [...new Set(homesFor(name, binding).flatMap((home) => all.filter((each) => isSameHome(each.home, home))))];
}

export interface Argument {
  readonly name: string | undefined;
  readonly value: Expr;
}

export interface Choice {
  readonly object: RoutineObject;
  /** For each parameter: a value, those that VARIADIC gathers, or nothing for its default. */
  readonly values: readonly (Expr | Expr[] | undefined)[];
  /** Zero where no argument needs converting. */
  readonly cost: number;
}

function typeCost(value: Expr, to: DataType): number {
  const from = value.type;
  if (isUntyped(value) || from.kind === "null")
    return to.kind === "text" && !to.enumeration ? 0.5 : to.kind === "float64" ? 0.75 : 1;
  if (from.kind === "array" && to.kind === "array")
    return typeCost({ kind: "column", id: 0, name: "", type: innermost(from) }, innermost(to));
  if (from.kind === "record" && to.kind === "record") {
    const differing = from.fields.filter(({ name }, at) => name !== to.fields[at]?.name);
    return from.fields.length === to.fields.length ? differing.length / 100 : Infinity;
  }
  if (from.kind === to.kind) return enumerationOf(from)?.name === enumerationOf(to)?.name ? 0 : Infinity;
  return sqlRules.implicitCost(value, to) ?? (isNumeric(from) && !isFloat(from) && isFloat(to) ? 6 : Infinity);
}

function costOf(value: Expr, { type, polymorphic }: Slot): number {
  if (!polymorphic) return typeCost(value, type);
  const { kind } = value.type;
  if (polymorphic.endsWith("nonarray")) return kind === "array" ? Infinity : 10;
  if (polymorphic.endsWith("array")) return kind === "array" || kind === "null" || isUntyped(value) ? 9 : Infinity;
  return polymorphic === "anyenum" && !enumerationOf(value.type) ? Infinity : 10;
}

function fitted(object: RoutineObject, args: readonly Argument[], spreads: boolean): Choice | undefined {
  const { parameters } = object.routine;
  const last = parameters.at(-1);
  const gathers = last?.variadic && !spreads && args.length >= parameters.length && args.every(({ name }) => !name);
  const values: (Expr | Expr[] | undefined)[] = parameters.map(() => undefined);
  let cost = 0;
  for (const [position, { name, value }] of args.entries()) {
    const at = name
      ? parameters.findIndex((each) => each.name === name)
      : gathers
        ? Math.min(position, parameters.length - 1)
        : position;
    const parameter = parameters[at];
    if (gathers && parameter === last) {
      values[at] = args.slice(at).map((each) => each.value);
      cost += 0.01 + (last.polymorphic ? 10 : typeCost(value, innermost(last.type)));
      continue;
    }
    if (!parameter || values[at]) return undefined;
    values[at] = value;
    cost += costOf(value, parameter);
  }
  const isWhole = parameters.every((parameter, at) => values[at] || parameter.default !== undefined);
  return isWhole && cost < Infinity ? { object, values, cost } : undefined;
}

export function choose(
  candidates: readonly RoutineObject[],
  args: readonly Argument[],
  spreads: boolean,
): Choice | undefined {
  const [best, ...others] = candidates
    .flatMap((each) => fitted(each, args, spreads) ?? [])
    .sort((a, b) => a.cost - b.cost);
  const rival = others.find(({ cost, object }) => cost === best?.cost && isSameHome(object.home, best.object.home));
  if (best && rival)
    throw ambiguousName("function", best.object.routine.name).hinting(
      `it may be ${best.object.name} or ${rival.object.name}; cast the arguments`,
    );
  return best;
}
