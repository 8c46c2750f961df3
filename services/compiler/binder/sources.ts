// All that binding needs from outside the script: tables, files, and the values of constant clauses.

import { objectKey } from "#lib/catalog/object.ts";
import type { Table } from "#lib/catalog/table.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { largestRowCount } from "../plan/plan.ts";
import {
  type Changes,
  type Expression,
  type Query,
  type QueryBody,
  type TableReference,
  walkSyntax,
} from "../syntax/ast.ts";
import { attachTable } from "./catalog/attached/attach.ts";
import { counterOf } from "./catalog/counters.ts";
import { findObject, findTable } from "./catalog/lookup.ts";
import { findSequence, sequenceRowset } from "./catalog/sequences.ts";
import { tableRowset } from "./catalog/table-rows.ts";
import { withDeclared } from "./catalog/user-types.ts";
import { populated, sqlViewRowset, underOldNames } from "./catalog/views.ts";
import { evaluateConstant } from "./constants.ts";
import { type Binding, blamingAsync, type NamedRowset, type ResolvedSource } from "./context.ts";
import { resolveExtract, resolveLocation, resolveStreamPath } from "./extract.ts";
import { resolveBody } from "./routines/bodies.ts";
import { routinesNamed } from "./routines/overloads.ts";
import { callForRows } from "./script/calls.ts";
import { findDefinition, viewRowset } from "./script/definitions.ts";
import { isRegisteredType } from "./types.ts";

export async function resolveSources(query: Query | Expression | Changes, binding: Binding): Promise<void> {
  const tasks: (() => Promise<unknown>)[] = [];
  const inArguments = new Set<object>();
  let wantsOid = false;
  walkSyntax(query, (node) => {
    wantsOid ||= (node.kind === "name" || node.kind === "member") && node.name.text === "tableoid";
    // A call resolves its own.
    if (inArguments.has(node)) return;
    if (node.kind === "rowset-call") walkSyntax(node.args, (inner) => inArguments.add(inner));
    const resolve = (find: () => Promise<ResolvedSource>): void => {
      tasks.push(async () => binding.sources.set(node, await blamingAsync(node.span, find)));
    };
    if (binding.library.dialect === "sql" && isOfPostgresCatalog(node))
      tasks.push(async () => (await import("./catalog/describe/postgres/catalog.ts")).loadSystemFunctions(binding));
    if (binding.library.dialect === "sql" && node.kind === "call")
      for (const routine of routinesNamed(node.name, binding)) tasks.push(() => resolveBody(routine, binding));
    if (node.kind === "extract") resolve(() => resolveExtract(node, binding));
    else if (node.kind === "file") resolve(() => resolveLocation(node.location, binding));
    else if (node.kind === "stream") resolve(() => resolveStreamPath(node.path, binding));
    else if (node.kind === "table" || node.kind === "rowset-call") {
      const find =
        node.kind === "table" ? () => resolveName(node, wantsOid, binding) : () => callForRows(node, binding);
      tasks.push(async () => {
        const rowset = await blamingAsync(node.span, find);
        if (rowset) binding.named.set(node, rowset);
      });
    } else if (node.kind === "query") {
      for (const clause of [node.limit, node.offset]) {
        if (clause && !readsRows(clause, binding))
          tasks.push(async () => binding.rowCounts.set(clause, await rowCount(clause, binding)));
      }
    }
  });
  // In the script's order, so that the first mistake is the one reported.
  for (const task of tasks) await task();
}

function isOfPostgresCatalog(node: QueryBody | Expression): boolean {
  if (node.kind === "cast") return isRegisteredType(node.type);
  return (
    node.kind === "call" &&
    /^(?:pg_(?!typeof)|format_type$|to_regclass$)|_(?:description|privilege)$/.test(node.name.text)
  );
}

function fedTable(name: TableReference["name"], binding: Binding): Table | undefined {
  const suffix = /\$changes$/;
  if (!suffix.test(name.text)) return undefined;
  const parts = name.parts?.map((part, at, all) =>
    at < all.length - 1 ? part : { ...part, text: part.text.replace(suffix, "") },
  );
  return findTable({ ...name, text: name.text.replace(suffix, ""), parts }, binding);
}

async function resolveName(
  node: TableReference,
  wantsOid: boolean,
  binding: Binding,
): Promise<NamedRowset | undefined> {
  const { name } = node;
  if (binding.rowsets.has(name.text)) return undefined;
  const renamed = binding.renamed && Object.hasOwn(binding.renamed, name.text) ? binding.renamed[name.text] : undefined;
  const { tables, objects, attachedTables } = binding.catalog;
  if (name.parts?.length === 3) await attachTable(name, binding);
  const table = renamed ? tables.get(renamed.name) : name.parts && findTable(name, binding);
  const asKnown = (key: string, rowset: NamedRowset): NamedRowset =>
    noting(attachedTables.has(key) ? undefined : key, underOldNames(rowset, renamed?.columns), binding);
  if (table?.sequence) return asKnown(table.name, sequenceRowset(counterOf(table), name, binding));
  if (table) {
    const hasOid =
      wantsOid && binding.library.dialect === "sql" && !table.columns.some((column) => column.name === "tableoid");
    const read = hasOid ? (await import("./catalog/divided/table-oid.ts")).rowsetWithOid : tableRowset;
    return asKnown(
      table.name,
      populated(keyed(withDeclared(await read(table, name, binding), table), table), table, binding),
    );
  }
  const object = renamed
    ? objects.get(objectKey({ kind: "view", name: renamed.name }))
    : name.parts && findObject("view", name, binding);
  if (object?.bound) return asKnown(object.name, await sqlViewRowset(object, name, binding));
  const fed = !object && name.parts && fedTable(name, binding);
  if (fed) {
    const { feedRowset } = await import("./catalog/keyed/feed.ts");
    // A view that followed a rename by this spelling would come to read the table itself.
    return noting(fed.name, feedRowset(fed, name, binding), { ...binding, spellings: undefined });
  }
  const serial = !object && name.text.endsWith("_seq") && findSequence(name, binding);
  if (serial) return noting(serial.table.name, sequenceRowset(serial, name, binding), binding);
  const view = await findDefinition("view", name, binding);
  if (view) return noting(object?.name, await viewRowset(view, name, binding), binding);
  if (name.text.startsWith("pg_"))
    return (await import("./catalog/describe/postgres/catalog.ts")).postgresTable(name, binding);
  const schema = name.parts?.at(-2)?.text;
  if (schema === "usql") return (await import("./catalog/describe/usql-views.ts")).usqlView(name, binding);
  if (schema !== "information_schema") return undefined;
  return (await import("./catalog/describe/information-schema.ts")).informationView(name, binding);
}

/** A name is resolved even where a common table hides it, so only a use counts. */
function noting(key: string | undefined, rowset: NamedRowset, { uses, spellings }: Binding): NamedRowset {
  if (!uses || key === undefined) return rowset;
  return {
    ...rowset,
    use() {
      uses.add(key);
      spellings?.set(rowset.name.text, key);
      return rowset.use();
    },
  };
}

async function rowCount(clause: Expression, binding: Binding): Promise<bigint | undefined> {
  const { value } = await evaluateConstant(clause, "a number of rows", types.int64, binding);
  if (value?.startsWith("-")) throw invalidQuery("a number of rows cannot be negative").at(clause.span);
  if (value === null) return undefined;
  return BigInt(value) < largestRowCount ? BigInt(value) : largestRowCount;
}

/** SQL may take a number of rows from a subquery or an enclosing query. */
function readsRows(clause: Expression, { library }: Binding): boolean {
  let found = false;
  walkSyntax(clause, ({ kind }) => {
    found ||= kind === "query" || kind === "name";
  });
  return found && library.dialect === "sql";
}

function keyed(rowset: NamedRowset, { columns, constraints }: Table): NamedRowset {
  const key = constraints?.find(({ kind, timing }) => kind === "primary key" && !timing)?.columns;
  const primaryKey = columns.filter(({ id }) => key?.includes(id)).map(({ name }) => name);
  return key ? { ...rowset, use: () => ({ ...rowset.use(), primaryKey }) } : rowset;
}
