// The export that USING names, and its options.
import { badOption, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { type Crossing, type UserCall, wireSql } from "#lib/user-code/plan.ts";
import { exprSql } from "../../emit/expr-sql.ts";
import type { UserExport } from "../../modules/job-modules.ts";
import type * as syntax from "../../syntax/user-code.ts";
import { bindConstant } from "../constants.ts";
import { type Binding, blaming } from "../context.ts";
import { refuseDuplicates } from "../scope.ts";
import { adaptedTo, membersOf } from "./annotations.ts";

export interface BoundCall {
  readonly exported: UserExport;
  readonly call: UserCall;
}

/** The options are the parameter after the `inputs`. */
export function bindUserCall(node: syntax.UserCall, what: string, inputs: number, binding: Binding): BoundCall {
  const { modules, library } = binding;
  const exported = modules.find(node.name);
  if (!exported) {
    const hint = didYouMean(node.name.text, modules.names) ?? "export it from a #TS block, or from a REFERENCE MODULE";
    throw unknownName(what, node.name.text).at(node.name.span).hinting(hint);
  }
  const { module, name, kind, parameters } = exported;
  if (kind === "aggregate") throw typeMismatch(`${name} is an aggregate, and no ${what}`).at(node.name.span);
  const members = kind !== "opaque" && parameters.length <= inputs ? [] : membersOf(parameters[inputs]?.shape);
  const given = node.args.map((arg, at) => {
    const text = arg.name?.text ?? members?.[at]?.name;
    if (text === undefined)
      throw badOption(`${name} has no option for this value`).at(arg.value.span).hinting("name it, as in size: 3");
    return { text, span: arg.name?.span ?? arg.value.span, value: arg.value };
  });
  refuseDuplicates("option", given);
  const options = given.map(({ text, span, value }): Crossing & { sql: string } => {
    const member = members?.find((each) => each.name === text);
    if (members && !member) {
      throw badOption(`${name} has no option "${text}"`)
        .at(span)
        .hinting(
          didYouMean(
            text,
            members.map((each) => each.name),
          ),
        );
    }
    const expr = library.settle(bindConstant(value, "an option", binding));
    const field = { name: text, type: expr.type, nullable: true };
    const option = blaming(value.span, () => adaptedTo(member?.shape, field, library.dialect, name));
    return { ...option, sql: wireSql(exprSql(expr), option.type) };
  });
  const missing = members?.find((member) => !member.optional && !options.some((option) => option.name === member.name));
  if (missing) throw badOption(`${name} needs the option "${missing.name}"`).at(node.span);
  const optionsSql = `SELECT ${options.map(({ sql }) => sql).join(", ") || "true"}`;
  const arrays = parameters.slice(0, inputs).map(({ shape }) => shape.kind === "array");
  return { exported, call: { module, name, arrays, options: options.map(({ sql, ...option }) => option), optionsSql } };
}
