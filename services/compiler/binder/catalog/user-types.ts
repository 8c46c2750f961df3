// What the name of an enumeration, a composite type or a domain stands for, and the tests that its values must pass.

import { localName } from "#lib/catalog/names.ts";
import { type CatalogObject, objectKey } from "#lib/catalog/object.ts";
import type { Table } from "#lib/catalog/table.ts";
import type { Declared, UserType } from "#lib/catalog/user-defined.ts";
import { present } from "#lib/errors/assert.ts";
import { checkViolated } from "#lib/errors/codes/catalog.ts";
import { notSupported, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { nullValue } from "#lib/errors/codes/evaluation.ts";
import { arrayOf, type DataType, dimensionsOf, types } from "#lib/types/data-type.ts";
import { declaredType } from "../../dump/spelling.ts";
import { unlessNull } from "../../functions/core/conversions.ts";
import { asLabel, enumerationsIn, mapLabels } from "../../functions/core/enumerations.ts";
import { letValue, mapItems } from "../../functions/core/lambda.ts";
import { recordField, recordOf } from "../../functions/core/nested.ts";
import { outputOf } from "../../plan/columns.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { caseWhen, fail, isNull, not } from "../../plan/operations.ts";
import { substitute } from "../../plan/traverse.ts";
import type { CallExpression, Expression, TypeName } from "../../syntax/ast.ts";
import { objectName } from "../../syntax/catalog.ts";
import { evaluatedOnce } from "../comparison.ts";
import { bindConstant } from "../constants.ts";
import type { Binding, NamedRowset } from "../context.ts";
import { bindExpr, type ExprContext } from "../expression.ts";
import { Projection } from "../projection.ts";
import { type Relation, Scope } from "../scope.ts";
import { enter } from "../script/definitions.ts";
import { bindCastOperand } from "../sql-values.ts";
import { bindType } from "../types.ts";
import { findObject, findTable, objectsOf } from "./lookup.ts";
import { inStoredText, noteName, writtenName } from "./stored-sql.ts";

export function typeNameOf(object: CatalogObject): string {
  return writtenName(object.home, localName(object));
}

export function heldType(object: CatalogObject): DataType {
  const own = present(object.dataType);
  if (own.sort === "enum") return { kind: "text", enumeration: { name: typeNameOf(object), labels: own.labels } };
  return own.sort === "domain"
    ? own.type
    : { kind: "record", fields: own.members.map(({ name, type }) => ({ name, type })) };
}

export function isBuiltInType(name: string, { library }: Binding): boolean {
  try {
    return !!library.type(name, []);
  } catch {
    return false;
  }
}

/** Undefined for one that is built in. A table's name stands for its rows. */
export function userType(node: TypeName, binding: Binding): Declared | undefined {
  const [element] = node.arguments;
  if (node.name === "[]" && element) {
    const { type, declared } = userType(element, binding) ?? {};
    if (type?.kind === "array" && declared?.dimensions === 0)
      throw notSupported("an array of a domain that is an array").at(node.span);
    return (
      type && {
        type: arrayOf(type),
        ...(declared && { declared: { ...declared, dimensions: declared.dimensions + 1 } }),
      }
    );
  }
  if (node.fieldNames && node.arguments.some((each) => userType(each, binding))) {
    const fields = node.arguments.map((each, at) => ({
      name: node.fieldNames?.[at] ?? "",
      ...bindDeclared(each, binding),
    }));
    if (
      fields.some((field) => field.declared && holdsType(field, ({ dataType }) => dataType?.sort === "domain", binding))
    )
      throw notSupported("a domain in a record").at(node.span).hinting("use CREATE TYPE ... AS (...)");
    return { type: { kind: "record", fields: fields.map(({ name, type }) => ({ name, type })) } };
  }
  if (!node.parts || element || isBuiltInType(node.name, binding)) return undefined;
  const name = objectName(node.parts, node.span);
  const object = findObject("data type", name, binding);
  if (object) {
    if (node.modifiers.length > 0) throw typeMismatch(`the type ${name.text} takes no length`).at(node.span);
    binding.uses?.add(objectKey(object));
    noteName(node, object.home, localName(object));
    return { type: heldType(object), declared: { name: typeNameOf(object), dimensions: 0 } };
  }
  const [table, view] = [findTable(name, binding), findObject("view", name, binding)];
  const columns = table?.columns ?? view?.bound?.columns;
  return columns && { type: { kind: "record", fields: columns.map(({ name, type }) => ({ name, type })) } };
}

export function bindDeclared(node: TypeName, binding: Binding): Declared {
  return userType(node, binding) ?? { type: bindType(node, binding.library, binding.typeAliases) };
}

/** For what is stored, which could not follow a change to a table's columns. */
export function bindStoredType(node: TypeName, binding: Binding): Declared {
  const [own, element] = [bindDeclared(node, binding), node.arguments[0]];
  if (node.name === "[]" && element) bindStoredType(element, binding);
  else if (node.parts && !element && own.type.kind === "record" && !own.declared)
    throw notSupported("storing the rows of a table as values").at(node.span).hinting("use CREATE TYPE ... AS (...)");
  return own;
}

/** That of a table which was granted, or restored from the trash, may not be there. */
export function findType(name: string | undefined, binding: Binding): CatalogObject | undefined {
  return name === undefined ? undefined : objectsOf("data type", binding).find((each) => typeNameOf(each) === name);
}

export function typeNamed(name: string, binding: Binding): CatalogObject {
  const object = findType(name, binding);
  if (!object) throw unknownName("type", name);
  return object;
}

export function partsOfType(own: UserType): readonly Declared[] {
  return own.sort === "enum" ? [] : own.sort === "domain" ? [own] : own.members;
}

/** The names of the user's types that it is made of, directly. */
export function typesIn({ type, declared }: Declared): string[] {
  return declared ? [declared.name] : enumerationsIn(type).map(({ name }) => name);
}

/** Whether `test` holds for one of the user's types that it is made of, however deep. */
export function holdsType(part: Declared, test: (object: CatalogObject) => boolean, binding: Binding): boolean {
  return typesIn(part)
    .map((name) => typeNamed(name, binding))
    .some(
      (object) => test(object) || partsOfType(present(object.dataType)).some((each) => holdsType(each, test, binding)),
    );
}

export function domainDefault({ declared }: Declared, binding: Binding): string | undefined {
  const own = declared?.dimensions === 0 ? typeNamed(declared.name, binding).dataType : undefined;
  return own?.sort === "domain" ? own.default : undefined;
}

export function valueScope(type: DataType, { ids }: Binding): Scope {
  return new Scope([], [{ name: "value", column: ids.column("value", type) }], undefined);
}

export function bindDomainCheck(name: string, text: string, value: Expr, caller: Binding): Expr {
  const [scope, label] = [valueScope(value.type, caller), `the check "${name}"`];
  const holds = inStoredText(label, text, caller, (node, binding) =>
    binding.library.assign(bindConstant(node, label, binding, scope), types.boolean),
  );
  return substitute(holds, new Map([[present(scope.columns[0]).column.id, value]]));
}

/** The value, which fails where it breaks a rule of a domain. */
export function conforming(value: Expr, part: Declared, binding: Binding): Expr {
  const { declared } = part;
  const hasRules = ({ dataType }: CatalogObject): boolean =>
    dataType?.sort === "domain" && (!dataType.nullable || dataType.checks.length > 0);
  if (!declared || !holdsType(part, hasRules, binding)) return value;
  const object = typeNamed(declared.name, binding);
  const own = present(object.dataType);
  if (declared.dimensions > 0 && dimensionsOf(value.type) > dimensionsOf(heldType(object)))
    return mapItems(value, (item) => conforming(item, part, binding));
  if (own.sort === "composite") {
    const fieldsOf = (record: Expr): Expr =>
      recordOf(
        own.members.map((member) => [member.name, conforming(recordField(record, member.name), member, binding)]),
      );
    return letValue(value, (record) => unlessNull(record, fieldsOf(record)));
  }
  if (own.sort !== "domain") return value;
  const refusal = (kind: { code: string }, text: string): Expr => fail(kind, literal(text, types.text), value.type);
  return evaluatedOnce(conforming(value, own, binding), (same) => {
    const arms = own.checks
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .map(({ name, text }): [Expr, Expr] => [
        not(bindDomainCheck(name, text, same, binding)),
        refusal(checkViolated, `a value breaks the check "${name}" of the domain ${declared.name}`),
      ]);
    if (!own.nullable)
      arms.unshift([isNull(same), refusal(nullValue, `a value of the domain ${declared.name} cannot be null`)]);
    return arms.length > 0 ? caseWhen(arms, same) : same;
  });
}

/** Undefined for a cast to a type that is built in. */
export function bindUserCast(node: Expression & { kind: "cast" }, context: ExprContext): Expr | undefined {
  const { binding } = context;
  const target = userType(node.type, binding);
  if (!target) return undefined;
  return conforming(
    binding.library.cast(bindCastOperand(node.operand, target.type, context), target.type, true),
    target,
    binding,
  );
}

const declaredColumns = new WeakMap<Expr, Declared>();

/** Notes which of a table's columns have the user's types. */
export function withDeclared(rowset: NamedRowset, { columns }: Table): NamedRowset {
  if (!columns.some(({ declared }) => declared)) return rowset;
  const use = (): Relation => {
    const rows = rowset.use();
    for (const [at, { column }] of rows.columns.entries()) declaredColumns.set(column, present(columns[at]));
    return rows;
  };
  return { ...rowset, use };
}

/** `pg_typeof` of a column or a cast that has one of the user's types. Undefined for any other call. */
export function bindTypeOf({ name, args: [arg, second] }: CallExpression, context: ExprContext): Expr | undefined {
  if (name.text !== "pg_typeof" || !arg || second || !/^(?:name|member|cast)$/.test(arg.kind)) return undefined;
  const value = bindExpr(arg, context);
  const own = arg.kind === "cast" ? userType(arg.type, context.binding) : declaredColumns.get(value);
  return own?.declared && literal(declaredType(own), types.text);
}

/** A script of SCOPE's may write to a table whose rules are SQL. */
export async function inSql(binding: Binding): Promise<Binding> {
  const { script, home, library } = binding;
  return library.dialect === "sql" ? binding : enter({ script, home, label: "a domain", dialect: "sql" }, binding);
}

/** A file is read as the column's type unchecked, so labels are tested here too. */
export async function withinTypes(rows: Relation, { columns: targets }: Table, caller: Binding): Promise<Relation> {
  if (targets.every((target) => typesIn(target).length === 0)) return rows;
  const [binding, projection] = [await inSql(caller), new Projection(caller.ids, outputOf(rows.plan))];
  const columns = rows.columns.map((each, at) => {
    const value = conforming(mapLabels(each.column, asLabel), present(targets[at]), binding);
    return { ...each, column: projection.column(value, each.name) };
  });
  return { ...rows, plan: projection.over(rows.plan), columns };
}
