// SHOW FUNCTIONS.

import { present } from "#lib/errors/assert.ts";
import { types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { parametersText, resultText } from "../../../dump/user-defined.ts";
import type { Row } from "../../../functions/core/overloads.ts";
import { clockFunctions, sqlFunctions, sqlLibrary } from "../../../functions/sql/library.ts";
import { sqlSetFunctions } from "../../../functions/sql/set-functions.ts";
import { filter } from "../../../plan/plan.ts";
import type { Expression } from "../../../syntax/ast.ts";
import { bindConstant } from "../../constants.ts";
import type { Binding } from "../../context.ts";
import { allRoutines } from "../../routines/overloads.ts";
import type { Relation } from "../../scope.ts";
import { listing } from "./listing.ts";

function inSql(kinds: string): string {
  return kinds.replace(/\w+/g, (kind) =>
    Object.hasOwn(types, kind) ? typeName(types[kind as keyof typeof types]) : kind,
  );
}

function described({ name, signature }: Row, kind: string): string[] {
  const [, parameters = "", result = ""] = /\((.*)\)(?:: (\S+))?$/.exec(signature) ?? [];
  return [name, inSql(parameters), inSql(result), kind];
}

/** The name, parameters, result and kind of each built-in form. */
export function sqlFunctionRows(): string[][] {
  return [
    ...sqlFunctions.rows.map((row) => described(row, "scalar")),
    ...sqlSetFunctions.rows.map((row) => described(row, "set")),
    ...[...clockFunctions.keys()].map((name) => [name, "", "", "scalar"]),
    ...[...sqlLibrary.aggregates].map(([name, { use }]) => [name, "", "", use]),
  ].filter(([name]) => /^[a-z]\w*$/.test(name ?? ""));
}

export function showFunctions(pattern: Expression | undefined, binding: Binding): Relation {
  const own = allRoutines(binding).map(({ routine }) => [
    routine.name,
    parametersText(routine),
    resultText(routine),
    routine.givesRows ? "set" : "scalar",
  ]);
  const rows = [...sqlFunctionRows(), ...own];
  const all = listing("name arguments result kind", rows.sort(), binding);
  if (!pattern) return all;
  const fits = binding.library.operator("ILIKE", [
    present(all.columns[0]).column,
    bindConstant(pattern, "a pattern", binding),
  ]);
  return { ...all, plan: filter(all.plan, [fits]) };
}
