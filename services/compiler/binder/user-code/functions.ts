// Calls of the user's scalar functions and aggregates.

import { present } from "#lib/errors/assert.ts";
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import { arrayOf, isNumeric, types } from "#lib/types/data-type.ts";
import type { Crossing } from "#lib/user-code/plan.ts";
import { userCall, userCallSql, userFunction } from "../../functions/core/user-function.ts";
import type { AggregateFunction, Library } from "../../functions/library.ts";
import type { UserExport } from "../../modules/job-modules.ts";
import type { Expr, Reducer } from "../../plan/expr.ts";
import { crossingOf } from "./annotations.ts";

const state: Crossing = { name: "state", type: types.bytes, nullable: true };

function bindArguments(
  { name, parameters: declared }: UserExport,
  args: readonly Expr[],
  library: Library,
): { parameters: Crossing[]; values: Expr[] } {
  const least = declared.filter(({ optional }) => !optional).length;
  const rest = declared.find((member) => member.name.startsWith("..."));
  if (args.length < least || (args.length > declared.length && !rest)) {
    const range = rest ? `${least} or more` : least === declared.length ? least : `${least} to ${declared.length}`;
    throw typeMismatch(`${name} takes ${range} argument(s), not ${args.length}`);
  }
  const parameters = args
    .map((_, at) => present(declared[at] ?? rest))
    .map((member) => crossingOf(member, `the parameter "${member.name}" of ${name}`, false));
  const values = parameters.map((parameter, at) => {
    const arg = args[at] as Expr;
    // A long or a decimal crosses as it is, so that one which no number holds is refused and not rounded.
    const keepsType = parameter.type.kind === "float64" && isNumeric(arg.type) && !(arg.kind === "literal");
    if (keepsType || (parameter.type.kind === "decimal" && arg.type.kind === "decimal")) return arg;
    try {
      const isNumber = isNumeric(arg.type) && parameter.type.kind === "float64";
      return isNumber ? library.cast(arg, parameter.type, true) : library.assign(arg, parameter.type);
    } catch (error) {
      if (error instanceof OrreryError)
        error.message = `the parameter "${parameter.name}" of ${name}: ${error.message}`;
      throw error;
    }
  });
  return { parameters: parameters.map((each, at) => ({ ...each, type: (values[at] as Expr).type })), values };
}

function resultOf({ name, returns }: UserExport): Crossing {
  return { ...crossingOf({ name, shape: returns, optional: true }, `the result of ${name}`, true) };
}

export function bindUserFunction(exported: UserExport, args: readonly Expr[], library: Library): Expr {
  const { kind, name } = exported;
  if (kind === "async") throw typeMismatch(`${name} is async, which only an operator may be`).hinting("use PROCESS");
  if (kind === "opaque") {
    throw typeMismatch(`the types of ${name} cannot be read`).hinting(
      "export a function that is written out, with its annotations, in the module's own file",
    );
  }
  const { parameters, values } = bindArguments(exported, args, library);
  return userCall(userFunction(exported, "call", parameters, resultOf(exported)), values);
}

/** The kernel gathers each group's arguments into a list, which the code then adds up. */
export function userAggregate(exported: UserExport, library: Library): AggregateFunction {
  return {
    use: "aggregate",
    build(args, reduce) {
      const { parameters, values } = bindArguments(exported, args, library);
      if (values.length === 0) throw typeMismatch(`add of ${exported.name} must take a value after the state`);
      const list = arrayOf({ kind: "record", fields: parameters.map(({ type }, at) => ({ name: `a${at}`, type })) });
      const gather = (sqls: readonly string[], apply: Parameters<Reducer["emit"]>[1]): string =>
        apply("list", [`struct_pack(${sqls.map((sql, at) => `${quoteName(`a${at}`)} := ${sql}`).join(", ")})`]);
      const { name } = exported;
      if (!exported.merges) {
        const gathered = reduce({ name: "arguments", orderSensitive: true, emit: gather }, values, list);
        return userCall(userFunction(exported, "whole", parameters, resultOf(exported)), [gathered]);
      }
      const [fold, merge] = [
        userFunction(exported, "fold", parameters, state),
        userFunction(exported, "merge", [], state),
      ];
      const merging: Reducer = {
        ...{ name: `merge ${name}`, user: merge, orderSensitive: true, merge: () => merging },
        emit: (sqls, apply) => userCallSql(merge, [apply("list", sqls)], [arrayOf(types.bytes)]),
      };
      const folding: Reducer = {
        ...{ name: `fold ${name}`, user: fold, orderSensitive: true, merge: () => merging },
        emit: (sqls, apply) => userCallSql(fold, [gather(sqls, apply)], [list]),
      };
      return userCall(userFunction(exported, "finish", [], resultOf(exported)), [reduce(folding, values, types.bytes)]);
    },
  };
}
