// SQL's changes to a table's constraints and identities.
import { definitionOf, type Enforcement, type Table, type TableDefinition } from "#lib/catalog/table.ts";
import { alreadyExists, invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import type { Name, TableChange } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { requireColumn } from "../scope.ts";
import { rewrite, withColumn } from "./alter-columns.ts";
import { redefine } from "./alter-table.ts";
import { withConstraint } from "./constraints.ts";
import { checkCounter, counterOf } from "./counters.ts";
import { alterSequence } from "./sequences.ts";
import { testStoredRows } from "./validation.ts";

type Change<Action> = TableChange & { readonly action: Action };
type Rules = Pick<TableDefinition, "constraints" | "foreignKeys">;

function rulesNamed({ constraints = [], foreignKeys = [] }: Table, { text }: Name): Rules {
  const isNamed = ({ name }: { name: string }): boolean => name === text;
  return { constraints: constraints.filter(isNamed), foreignKeys: foreignKeys.filter(isNamed) };
}

function has(table: Table, name: Name): boolean {
  return Object.values(rulesNamed(table, name)).some((rules) => rules?.length);
}

/** Without `changes`, it is dropped. */
function withRule(table: Table, { text }: Name, changes?: Enforcement & { name?: string }): Rules {
  const changed = <Rule extends { name: string }>(rule: Rule): Rule[] =>
    rule.name === text ? (changes ? [{ ...rule, ...changes }] : []) : [rule];
  return { constraints: table.constraints?.flatMap(changed), foreignKeys: table.foreignKeys?.flatMap(changed) };
}

export async function changeConstraint(
  table: Table,
  node: Change<`${string} constraint`>,
  binding: Binding,
): Promise<void> {
  if (node.action === "add constraint") {
    const changed = await withConstraint(definitionOf(table), node.constraint, binding);
    if (changed.columns.some(({ nullable }, at) => nullable !== table.columns[at]?.nullable))
      return rewrite(table, changed, binding);
    redefine(table, changed, binding);
    if (node.constraint.unvalidated) return;
    const { constraints = [], foreignKeys = [] } = changed;
    const added = node.constraint.references
      ? { constraints: [], foreignKeys: foreignKeys.slice(-1) }
      : { constraints: constraints.slice(-1), foreignKeys: [] };
    return testStoredRows({ ...table, ...added }, binding);
  }
  const { name } = node;
  if (!has(table, name)) {
    if (node.action === "drop constraint" && node.lenient) return;
    throw unknownName("constraint", name.text).at(name.span);
  }
  switch (node.action) {
    case "drop constraint":
      return redefine(table, withRule(table, name), binding);
    case "rename constraint": {
      const { text, span } = node.to;
      if (has(table, node.to)) throw alreadyExists("constraint", text).at(span);
      // A unique index and its constraint are paired by their name.
      const indexes = table.indexes?.map((index) => (index.name === name.text ? { ...index, name: text } : index));
      return redefine(table, { ...withRule(table, name, { name: text }), indexes }, binding);
    }
    case "alter constraint":
      if (!rulesNamed(table, name).foreignKeys?.length) throw invalidQuery(`"${name.text}" is no foreign key`);
      // COMMIT would no longer test what the transaction has deferred.
      if (binding.settings.transaction && !node.timing)
        await testStoredRows({ ...table, ...rulesNamed(table, name) }, binding);
      return redefine(table, withRule(table, name, { timing: node.timing }), binding);
    case "validate constraint":
      await testStoredRows({ ...table, ...rulesNamed(table, name) }, binding);
      return redefine(table, withRule(table, name, { unvalidated: undefined }), binding);
  }
}

export function changeIdentity(table: Table, node: Change<`${string} identity`>, binding: Binding): void {
  const old = requireColumn(table.columns, node.name);
  const refusal = (why: string): Error => invalidQuery(`the column "${old.name}" ${why}`).at(node.name.span);
  if (node.action === "add identity") {
    if (old.counter || old.generated) throw refusal("is generated already");
    if (old.nullable) throw refusal("must be NOT NULL to become an identity");
    const changed = { ...old, counter: node.counter };
    checkCounter(changed);
    redefine(table, withColumn(table, old, changed), binding);
    startCounter(table, old.id, binding);
  } else if (!old.counter) {
    if (!("lenient" in node && node.lenient)) throw refusal("is no identity");
  } else if (node.action === "drop identity") redefine(table, withColumn(table, old, { counter: undefined }), binding);
  else {
    const column = { ...old, counter: { ...old.counter, always: node.always ?? old.counter.always } };
    const columns = table.columns.map((each) => (each === old ? column : each));
    alterSequence(counterOf({ ...table, columns }, column), node.options, binding);
  }
}

/** An earlier identity of the column may have left its position behind. */
function startCounter({ name }: Table, id: number, binding: Binding): void {
  const table = binding.catalog.tables.get(name);
  const column = table?.columns.find((each) => each.id === id);
  if (table?.drawn?.[id] !== undefined && column) alterSequence(counterOf(table, column), { restart: null }, binding);
}
