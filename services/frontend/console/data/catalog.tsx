import type { JSX } from "preact";
import { Link } from "wouter-preact";
import type { TableInfo } from "#lib/api/routes.ts";
import { isTemporary } from "#lib/catalog/names.ts";
import type { CatalogObject } from "#lib/catalog/object.ts";
import { call } from "../shell/api.ts";
import { count, counted, size } from "../ui/format.ts";
import { Await, type Loaded, useLoaded } from "../ui/loading.tsx";
import { Empty } from "../ui/page.tsx";
import { type Column, WindowedRows } from "../ui/windowed.tsx";
import { tableHref } from "./links.ts";
import { useNameFilter } from "./name-filter.tsx";

/** A table or a view. The two never share a name. */
export type Relation = TableInfo | CatalogObject;

export function isView(relation: Relation): relation is CatalogObject {
  return "kind" in relation;
}

export function kindOf(relation: Relation): string {
  if (isView(relation)) return "view";
  const { view, external, divided } = relation;
  return view ? "materialized view" : external ? "external table" : divided ? "partitioned table" : "table";
}

export function storedOf(relation: Relation): TableInfo["stored"] {
  return isView(relation) || relation.divided ? undefined : relation.stored;
}

export function useRelations(): Loaded<Relation[]> {
  return useLoaded(async (signal) => {
    const [tables, views] = await Promise.all([call("listTables", {}, { signal }), call("listViews", {}, { signal })]);
    return [...tables.filter(({ sequence }) => !sequence), ...views]
      .filter(({ home }) => !isTemporary(home))
      .sort((a, b) => a.name.localeCompare(b.name));
  }, []);
}

const columns: Column<Relation>[] = [
  {
    heading: "Name",
    cell: (each) => (
      <Link class="entry table" href={tableHref(each.name)} title={each.comment ?? each.name}>
        {each.name}
      </Link>
    ),
  },
  { heading: "Kind", width: "11rem", class: "roomy muted", cell: kindOf },
  {
    heading: "Columns",
    width: "7rem",
    class: "number roomy",
    cell: (each) => (isView(each) ? each.bound : each)?.columns.length,
  },
  {
    heading: "Rows",
    width: "8rem",
    class: "number",
    cell: (each) => [storedOf(each) ?? []].flat().map(({ rows }) => count(rows)),
  },
  {
    heading: "Size",
    width: "7rem",
    class: "number roomy",
    cell: (each) => [storedOf(each) ?? []].flat().map(({ bytes }) => size(bytes)),
  },
];

export function Catalog(): JSX.Element {
  const [relations, [matches, filter]] = [useRelations(), useNameFilter()];
  const listing = (all: Relation[]): JSX.Element => {
    const rows = all.filter(({ name }) => matches(name));
    if (all.length === 0)
      return (
        <Empty title="There are no tables yet">
          Make one in <Link href="/editor">the editor</Link>:{" "}
          <code>CREATE TABLE sales AS SELECT * FROM 'sales.csv'</code>
        </Empty>
      );
    return (
      <>
        {filter}
        {rows.length > 0 ? (
          <WindowedRows label="Tables" columns={columns} rows={rows} />
        ) : (
          <Empty title="No name has that text" />
        )}
        <p class="footing">{counted(rows.length, "table or view", "tables and views")}</p>
      </>
    );
  };
  return (
    <>
      <div class="toolbar">
        <h1 class="trail">Tables</h1>
      </div>
      <Await loaded={relations}>{(all) => <div class="card browser">{listing(all)}</div>}</Await>
    </>
  );
}
