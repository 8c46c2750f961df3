// A statement that changes rows. All of its parts see the tables as they were, and the constraints are tested on the outcome.

import { logKeyOf } from "#lib/catalog/keyed/key.ts";
import type { Table } from "#lib/catalog/table.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { trueLiteral } from "../../plan/expr.ts";
import {
  type Changes,
  type ChangingTable,
  type CommonTable,
  type Name,
  type SelectItem,
  walkSyntax,
} from "../../syntax/ast.ts";
import { checked, isDeferred, uniquely } from "../catalog/constraints.ts";
import { referredTable, referringOnly } from "../catalog/referring-rows.ts";
import { writeCount } from "../catalog/validation.ts";
import { uniqueIndexes, uniquelyBy } from "../catalog/written-indexes.ts";
import { seeing, withCommonTables } from "../common-tables.ts";
import { type Binding, type NamedRowset, type QueryContext, rootContext } from "../context.ts";
import { returnRows } from "../job.ts";
import { bindQuery, renamed, shareRowset } from "../query.ts";
import { type Relation, refuseDuplicates } from "../scope.ts";
import { bindSelectList } from "../select-list.ts";
import { resolveSources } from "../sources.ts";
import { followForeignKeys } from "./actions.ts";
import { outsideView } from "./check-option.ts";
import { storeChanges } from "./copy-on-write.ts";
import { logChanges } from "./log-structured.ts";
import { bindMerge } from "./merge.ts";
import { PendingChanges, type TableChanges } from "./pending.ts";
import { computed, kept, type Rows, relationOf, rowsOf, unionOf } from "./rows.ts";
import { targetOf } from "./target.ts";
import { type Affected, bindUpdateOrDelete, type ChangeContext, scopeOf } from "./update.ts";
import { bindUpsert } from "./upsert.ts";

interface Outcome {
  /** Unset for a query. */
  readonly affected?: readonly Affected[];
  readonly result: Relation | undefined;
}

function returned(items: readonly SelectItem[], affected: readonly Affected[], context: ChangeContext): Relation {
  const { target, binding } = context;
  if (affected.length === 0) throw invalidQuery("this MERGE does nothing, so RETURNING can give no rows");
  let names: string[] = [];
  const parts = affected.map((use) => {
    const { beside, ...rows } = use();
    const { plan, range } = target.show(rows);
    const selected = bindSelectList(items, { ...context, scope: scopeOf(range, beside), clause: "RETURNING" });
    names = selected.map(({ name }) => name);
    return computed(
      plan,
      selected.map(({ expr }) => binding.library.settle(expr)),
      binding,
    );
  });
  const { plan, values } = unionOf(parts, binding);
  return { plan, columns: values.map((column, at) => ({ name: names[at] ?? "", column })), order: [] };
}

async function changingRowset(
  node: ChangingTable,
  context: QueryContext,
  pending: PendingChanges,
): Promise<NamedRowset> {
  const { name, columns, change } = node;
  const { result } = await bindParts(change, context, pending);
  if (result) return shareRowset(name, { ...result, columns: renamed(result.columns, columns) }, context.binding);
  const use = (): never => {
    throw invalidQuery(`"${name.text}" has no RETURNING, so it gives no rows`).at(name.span);
  };
  return { name, use };
}

async function bindParts(node: Changes, outer: QueryContext, pending: PendingChanges): Promise<Outcome> {
  const { commonTables, recursive = false, body } = node;
  refuseDuplicates(
    "common table",
    commonTables.map(({ name }) => name),
  );
  let context = outer;
  const plain: CommonTable[] = [];
  const unread: (() => Promise<unknown>)[] = [];
  const withPlain = (): QueryContext => withCommonTables({ commonTables: plain.splice(0), recursive }, context);
  for (const table of commonTables) {
    if ("query" in table) plain.push(table);
    else {
      const before = withPlain();
      const bind = (): Promise<NamedRowset> => changingRowset(table, before, pending);
      const isRead = mentions(node, table.name);
      context = isRead ? seeing(before, [await bind()]) : before;
      if (!isRead) unread.unshift(bind);
    }
  }
  const outcome = await bindBody(body, withPlain(), pending);
  // As in PostgreSQL, the others come first to a row that several would change.
  for (const bind of unread) await bind();
  return outcome;
}

function mentions(statement: Changes, { text }: Name): boolean {
  let found = false;
  walkSyntax(statement, (node) => {
    found ||= node.kind === "table" && node.name.text.toLowerCase() === text.toLowerCase();
  });
  return found;
}

async function bindBody(body: Changes["body"], context: QueryContext, pending: PendingChanges): Promise<Outcome> {
  if (body.kind === "query") return { result: bindQuery(body, context) };
  if (body.kind === "stream-delete")
    return { affected: [(await import("./stream-delete.ts")).deleteFromStream(body, context)], result: undefined };
  const own = { ...context, pending, target: await targetOf(body, context.binding) };
  const affected = await (body.kind === "insert"
    ? bindUpsert(body, own)
    : body.kind === "merge"
      ? bindMerge(body, own)
      : bindUpdateOrDelete(body, own));
  if (body.kind !== "delete") pending.refusals.push(...affected.flatMap((use) => outsideView(use, own)));
  return { affected, result: body.returning && returned(body.returning, affected, own) };
}

/** The rows that the table gets, behind the tests that their new values call for. */
async function testedRows(changes: TableChanges, pending: PendingChanges, binding: Binding): Promise<Rows | undefined> {
  const { table } = changes;
  const written = changes.written();
  if (written.length === 0) return undefined;
  let rows = await checked(relationOf(unionOf(written, binding), table), table, binding);
  for (const index of uniqueIndexes(table).filter(({ columns }) => changes.writes(columns)))
    rows = await uniquelyBy(index, rows, table, relationOf(changes.untouched(), table), binding);
  for (const key of table.constraints ?? []) {
    if (!key.check && changes.writes(key.columns) && !isDeferred(key, binding))
      rows = uniquely(
        rows,
        table,
        key,
        changes.replacements.length > 0 ? undefined : relationOf(changes.untouched(), table),
        binding,
      );
  }
  for (const key of table.foreignKeys?.filter((each) => changes.writes(each.columns) && !isDeferred(each, binding)) ??
    []) {
    const parent = referredTable(key, binding);
    rows = referringOnly(rows, table, key, parent, relationOf(pending.result(parent), parent), binding);
  }
  return rowsOf(rows);
}

/** `affected` are the rows that the statement counts. */
async function settle(pending: PendingChanges, affected: readonly (() => Rows)[], binding: Binding): Promise<void> {
  await followForeignKeys(pending, binding);
  // The refusals add nothing to the count. They are in it only so that the job runs them.
  const plans = [...affected.map((use) => use().plan), ...pending.refusals];
  const counted = plans.map((plan) => computed(plan, [trueLiteral], binding));
  if (counted.length > 0) writeCount(unionOf(counted, binding).plan, binding);
  for (const changes of [...pending.tables.values()]) {
    const [key, written] = [logKeyOf(changes.table), await testedRows(changes, pending, binding)];
    const gone = changes.alterations.length > 0 ? () => changes.altered() : undefined;
    if (key) logChanges(changes, key, written, binding);
    else storeChanges(changes.table, gone, written, binding);
  }
}

export async function bindChanges(node: Changes, binding: Binding): Promise<void> {
  await resolveSources(node, binding);
  const pending = new PendingChanges(binding);
  const { affected = [], result } = await bindParts(node, rootContext(binding), pending);
  await settle(pending, affected, binding);
  if (result) returnRows(result, binding);
}

/** A plain INSERT or COPY into a divided table. */
export async function insertIntoLeaves(rows: Relation, table: Table, binding: Binding): Promise<void> {
  const [pending, use] = [new PendingChanges(binding), kept("inserted rows", rowsOf(rows), binding)];
  await pending.insert(table, use);
  await settle(pending, [use], binding);
}
