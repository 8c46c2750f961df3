// A materialized view is a table that keeps its query, and that only REFRESH writes.
import { randomUUID } from "node:crypto";
import { isSameHome, isTemporary, placed } from "#lib/catalog/names.ts";
import type { Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import type { CreateView, ObjectName } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { refuseDuplicates } from "../scope.ts";
import { sessionHome } from "../session/session.ts";
import { emptyFiles, redefine } from "./alter-table.ts";
import { insertRows } from "./insert.ts";
import { checkFreePlace, checkSort, newPlace, writableTable } from "./lookup.ts";
import { textAt } from "./stored-sql.ts";
import { bindView, meaningOf, settledText, viewOf } from "./views.ts";

async function fill({ name }: Pick<Table, "name">, overwrite: boolean, binding: Binding): Promise<void> {
  const table = present(binding.catalog.tables.get(name));
  await insertRows(await bindView(viewOf(table), binding), table, { targets: table.columns, overwrite }, binding);
}

export async function bindCreateMaterialized(node: CreateView, binding: Binding): Promise<void> {
  const [place, session] = [newPlace(node.name, binding), sessionHome(binding)];
  const ifNotExists = node.ifPresent === "keep";
  if (!checkFreePlace(place, ifNotExists, node.name, binding)) return;
  const draft = { ...place, definition: { language: "sql", text: textAt(node.query, binding) } } as const;
  const meaning = await meaningOf(node, draft, binding);
  if (isTemporary(place.home) || meaning.uses.some((name) => name.includes(placed(session, "").name)))
    throw invalidQuery("a materialized view cannot be temporary, or use what is");
  refuseDuplicates(
    "column",
    meaning.columns.map(({ name }) => ({ text: name, span: node.query })),
  );
  const bound = { ...meaning, path: meaning.path.filter((home) => !isSameHome(home, session)) };
  const view = { text: await settledText(draft, binding), bound, isPopulated: !node.materialized?.isEmpty };
  const columns = bound.columns.map(({ name, type }, id) => ({
    id,
    name,
    type: type.kind === "null" ? types.text : type,
    nullable: true,
  }));
  const table = { id: randomUUID(), ...place, created: binding.clock.now, columns, view };
  binding.catalog.change({ kind: "create-table", table, ifNotExists });
  if (view.isPopulated) await fill(table, false, binding);
}

export async function bindRefresh(name: ObjectName, isEmpty: boolean, binding: Binding): Promise<void> {
  const table = writableTable(name, binding, "materialized view");
  checkSort(table, name, "materialized view");
  const view = present(table.view);
  if (view.isPopulated === isEmpty) redefine(table, { view: { ...view, isPopulated: !isEmpty } }, binding);
  if (isEmpty) emptyFiles(table, undefined, undefined, binding);
  else await fill(table, true, binding);
}
