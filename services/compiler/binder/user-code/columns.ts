// The columns that an operator reads and produces.
import { invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { Field } from "#lib/types/data-type.ts";
import type { Crossing } from "#lib/user-code/plan.ts";
import type { UserExport } from "../../modules/job-modules.ts";
import type { Column } from "../../plan/expr.ts";
import type { CodeColumn } from "../../plan/user-operator.ts";
import type { Expression } from "../../syntax/ast.ts";
import type { OperatorClauses } from "../../syntax/user-code.ts";
import { type Binding, rootContext } from "../context.ts";
import { bindExpr } from "../expression.ts";
import { type NamedColumn, refuseDuplicates, type Scope } from "../scope.ts";
import { bindField } from "../types.ts";
import { adaptedTo, crossingOf, membersOf } from "./annotations.ts";

export function bindColumn(node: Expression, scope: Scope, clause: string, binding: Binding): Column {
  const expr = bindExpr(node, { ...rootContext(binding), scope, clause });
  if (expr.kind !== "column") throw invalidQuery(`${clause} takes columns only`).at(node.span);
  return expr;
}

/** As the code's parameter at `position` gets them. */
export function seenBy(
  exported: UserExport,
  position: number,
  columns: readonly { name: string; column: Pick<Field, "type"> }[],
): Crossing[] {
  const members = membersOf(exported.parameters[position]?.shape) ?? [];
  const names = columns.map(({ name }) => name);
  const absent = members.find(({ name, optional }) => !optional && !names.includes(name));
  if (absent) {
    const hint = didYouMean(absent.name, names) ?? `it is given ${names.join(", ") || "none"}`;
    throw unknownName(`column for ${exported.name} named`, absent.name).hinting(hint);
  }
  return columns.map(({ name, column: { type } }) => {
    const shape = members.find((member) => member.name === name)?.shape;
    // What the annotation leaves out can only be passed on, which must lose nothing.
    return adaptedTo(
      shape,
      { name, type, nullable: true, exact: members.length > 0 && !shape },
      "scope",
      exported.name,
    );
  });
}

export function bindReads(
  { required, using }: OperatorClauses,
  exported: UserExport,
  sides: readonly (readonly NamedColumn[])[],
  scope: Scope,
  binding: Binding,
): CodeColumn[][] {
  const listed =
    required === "*" ? undefined : required.map(({ column }) => bindColumn(column, scope, "REQUIRED", binding));
  return sides.map((all, position) => {
    const columns = all.filter(({ column }) => listed?.includes(column) ?? true);
    refuseDuplicates(
      "column",
      columns.map(({ name }) => ({ text: name, span: using.span })),
    );
    return seenBy(exported, position, columns).map((crossing, at) => {
      const { column } = columns[at] as NamedColumn;
      const outputs = required === "*" ? [] : (required[listed?.indexOf(column) ?? 0]?.bracketed ?? []);
      return { crossing, column, onlyFor: outputs.length > 0 ? outputs.map(({ text }) => text) : undefined };
    });
  });
}

/** A column without a type has that of its input or, failing that, of the code's annotation. */
export function bindProduce(
  { produce, using }: OperatorClauses,
  exported: UserExport,
  inputs: readonly NamedColumn[],
  binding: Binding,
): Crossing[] {
  const annotated = membersOf(exported.returns);
  const inferred = (name: string): Crossing | undefined => {
    const [input, member] = [inputs, annotated ?? []].map((list) => list.find((each) => each.name === name));
    if (input && "column" in input) return { name, type: input.column.type, nullable: true };
    return member && "shape" in member ? crossingOf(member, `"${name}" of ${exported.name}`, true) : undefined;
  };
  if (produce.length === 0 && !annotated) {
    throw invalidQuery(`the columns of ${exported.name} are not known`).hinting(
      "list them, or annotate what it yields",
    );
  }
  const fields = (produce.length > 0 ? produce : ["*" as const]).flatMap((item) => {
    if (item === "*")
      return [...new Set((annotated ?? inputs).map(({ name }) => name))].flatMap((name) => inferred(name) ?? []);
    const field = item.type ? bindField(item.name, item.type, binding) : inferred(item.name.text);
    if (!field) throw invalidQuery(`the new column "${item.name.text}" needs a type`).at(item.name.span);
    return [field];
  });
  refuseDuplicates(
    "column",
    fields.map(({ name }) => ({ text: name, span: using.span })),
  );
  return fields;
}
