import { present } from "#lib/errors/assert.ts";
import type { RoutineName } from "#lib/routines/table.ts";
import { textLiteral } from "../core/literals.ts";
import { type Row, rule, typeOfParameter } from "../core/overloads.ts";
import { routine } from "../core/routine.ts";

/** A form that is one routine. `defaults` stand for its optional parameters, and then for any further ones of the routine. */
export function routineRow(signature: string, name: RoutineName, ...defaults: string[]): Row {
  const type = present(typeOfParameter(signature.slice(signature.lastIndexOf(" ") + 1)), `the type of ${signature}`);
  const form: Row = rule(signature, (...args) =>
    routine(name, [...args, ...defaults.slice(args.length - form.required).map(textLiteral)], type),
  );
  return form;
}
