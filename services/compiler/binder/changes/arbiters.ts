// The keys on which ON CONFLICT makes a clash no error: constraints, and unique indexes that are partial or on expressions.
import type { Constraint, Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import { type Column, type Expr, exprKey } from "../../plan/expr.ts";
import { conjuncts } from "../../plan/operations.ts";
import { singleRow } from "../../plan/plan.ts";
import type { OnConflict } from "../../syntax/ast.ts";
import { comparedKeys } from "../catalog/constraints.ts";
import { bindKeys, uniqueIndexes } from "../catalog/written-indexes.ts";
import type { Binding } from "../context.ts";
import { bindCondition, bindExpr } from "../expression.ts";
import { computed, type Rows, valuesAt } from "./rows.ts";
import { type ChangeContext, nothingBeside, scopeOf } from "./update.ts";

export interface Arbiter extends Pick<Constraint, "name" | "nullsClash" | "timing"> {
  /** The same rows, with their keys for values. */
  keyed(rows: Rows): Promise<Rows>;
  /** Its keys, and the terms of its condition. */
  parts(rows: Rows): Promise<[keys: readonly Expr[], terms: readonly Expr[]]>;
}

function arbitersOf(table: Table, binding: Binding): Arbiter[] {
  const constraints = (table.constraints ?? []).filter(({ check }) => !check);
  const plain = constraints.map((key): Arbiter => {
    const own = ({ values }: Rows): Column[] => valuesAt(values, table, key.columns);
    return {
      ...key,
      keyed: async (rows) => comparedKeys(rows.plan, own(rows), binding),
      parts: async (rows) => [own(rows), []],
    };
  });
  const indexed = uniqueIndexes(table).map(({ name, columns, written }): Arbiter => {
    const { keys, where, names } = present(written);
    const bind = (texts: Parameters<typeof bindKeys>[0], { values }: Rows): Promise<Expr[]> => {
      const named = valuesAt(values, table, columns).map((column, at) => ({ name: present(names[at]), column }));
      return bindKeys(texts, named, binding);
    };
    return {
      name,
      keyed: async (rows) => computed(rows.plan, await bind({ keys, where }, rows), binding),
      parts: async (rows) => [
        await bind({ keys }, rows),
        (await bind({ keys: where ? [where] : [] }, rows)).flatMap(conjuncts),
      ],
    };
  });
  return [...plain, ...indexed];
}

async function chosen({ keys, among, constraint, span }: OnConflict, context: ChangeContext): Promise<Arbiter[]> {
  const { target, binding } = context;
  const all = arbitersOf(target.table, binding);
  if (constraint) {
    const named = all.filter(({ name }) => name === constraint.text);
    if (named.length === 0) throw unknownName("primary or unique key", constraint.text).at(constraint.span);
    return named;
  }
  if (keys.length === 0) return all;
  const values = target.table.columns.map(({ name, type }) => binding.ids.column(name, type));
  const row = { plan: { ...singleRow, columns: values }, values };
  const own = { ...context, scope: scopeOf(target.show(row).range, nothingBeside), clause: "ON CONFLICT" };
  const spelled = (exprs: readonly Expr[]): string => [...new Set(exprs.map(exprKey))].sort().join();
  const wanted = spelled(keys.map((key) => binding.library.settle(bindExpr(key, own))));
  const given = new Set(among ? conjuncts(bindCondition(among, own)).map(exprKey) : []);
  const fitting: Arbiter[] = [];
  for (const arbiter of all) {
    const [exprs, terms] = await arbiter.parts(row);
    if (spelled(exprs) === wanted && terms.every((term) => given.has(exprKey(term)))) fitting.push(arbiter);
  }
  if (fitting.length > 0) return fitting;
  throw invalidQuery(`ON CONFLICT names no primary or unique key of "${target.table.name}"`).at(span);
}

export async function arbiters(node: OnConflict, context: ChangeContext): Promise<Arbiter[]> {
  const keys = await chosen(node, context);
  const deferrable = keys.find(({ timing }) => timing);
  if (deferrable) throw invalidQuery(`ON CONFLICT cannot use "${deferrable.name}", which is DEFERRABLE`).at(node.span);
  return keys;
}
