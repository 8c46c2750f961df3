import type { JSX } from "preact";
import { Link } from "wouter-preact";
import type { TableInfo } from "#lib/api/routes.ts";
import { ScriptView } from "../editor/script-view.tsx";
import { server } from "../shell/api.ts";
import { Facts } from "../ui/facts.tsx";
import { count, counted, moment, size } from "../ui/format.ts";
import { Await } from "../ui/loading.tsx";
import { Empty, useTab } from "../ui/page.tsx";
import { isView, kindOf, type Relation, storedOf, useRelations } from "./catalog.tsx";
import { Extents } from "./extents.tsx";
import { Lineage } from "./lineage.tsx";
import { pathHref, queryHref, tablesHref } from "./links.ts";
import { Rows, useFirstRows } from "./preview.tsx";
import { Schema } from "./schema.tsx";

function notesOn({ id, comment, generated, default: usual }: TableInfo["columns"][number], table: TableInfo): string {
  const { constraints = [], foreignKeys = [], partitionedBy, clustered, indexes = [] } = table;
  const notes = [
    ...constraints
      .filter(({ columns }) => columns.includes(id))
      .map(({ kind, check }) => (check ? `check ${check.text}` : kind)),
    foreignKeys.some(({ columns }) => columns.includes(id)) && "foreign key",
    partitionedBy?.includes(id) && "partition key",
    clustered?.keys.includes(id) && `hashed into ${counted(clustered.buckets, "bucket")}`,
    indexes.some(({ columns }) => columns.includes(id)) && "indexed",
    usual !== undefined && `default ${usual}`,
    generated && `generated as ${generated.text}`,
    comment,
  ];
  return notes.filter(Boolean).join("; ");
}

function RelationView({ relation }: { relation: Relation }): JSX.Element {
  const { name, comment, created, owner } = relation;
  const [table, stored] = [isView(relation) ? undefined : relation, storedOf(relation)];
  const definition = isView(relation)
    ? relation.definition
    : relation.view && { language: "sql", text: relation.view.text };
  const [tab, tabs] = useTab([
    "Preview",
    "Schema",
    ...(definition ? ["Definition"] : []),
    ...(stored && server.setting === "cluster" ? ["Extents"] : []),
    ...(table ? ["Jobs"] : []),
  ]);
  const fields = isView(relation)
    ? relation.bound?.columns.map((column) => ({ ...column, notes: column.comment }))
    : relation.columns.map((column) => ({ ...column, notes: notesOn(column, relation) }));
  const rows = useFirstRows(relation, tab === "Preview" || (tab === "Schema" && !fields));
  const location = table?.external?.location;
  return (
    <>
      <div class="toolbar">
        <h1 class="trail">
          <Link href={tablesHref}>Tables</Link>
          <span class="muted"> / </span>
          {name}
        </h1>
        <Link class="button" href={queryHref(relation)}>
          Query it
        </Link>
      </div>
      {comment && <p>{comment}</p>}
      <Facts
        of={{
          Kind: kindOf(relation),
          Rows: stored && count(stored.rows),
          Size: stored && `${size(stored.bytes)} in ${counted(stored.files, "file")}`,
          Location: location && <Link href={pathHref(location.replace(/[^/]*[*?[].*$/s, "") || "/")}>{location}</Link>,
          Partitions: table?.partitions && count(table.partitions.length),
          "Granted by": owner,
          Created: created && moment(Date.parse(`${created.replace(" ", "T")}Z`)),
        }}
      />
      {tabs}
      {tab === "Preview" && <Await loaded={rows}>{(result) => result && <Rows result={result} />}</Await>}
      {tab === "Schema" &&
        (fields ? (
          <Schema fields={fields} />
        ) : (
          <Await loaded={rows}>{(result) => result && <Schema fields={result.fields} />}</Await>
        ))}
      {tab === "Definition" && definition && (
        <ScriptView text={definition.text} language={definition.language === "scope" ? "scope" : "sql"} />
      )}
      {tab === "Extents" && <Extents of={{ table: name }} />}
      {tab === "Jobs" && <Lineage source={`table:${name}`} />}
    </>
  );
}

export function TableView({ name }: { name: string }): JSX.Element {
  return (
    <Await loaded={useRelations()}>
      {(all) => {
        const relation = all.find((each) => each.name === name);
        return relation ? (
          <RelationView relation={relation} />
        ) : (
          <>
            <Empty title={`There is no table ${name}`}>
              It may have been dropped or renamed. <Link href={tablesHref}>See all tables</Link>
            </Empty>
            <Lineage source={`table:${name}`} />
          </>
        );
      }}
    </Await>
  );
}
