// CREATE TABLE and DROP TABLE.

import { randomUUID } from "node:crypto";
import { isTemporary } from "#lib/catalog/names.ts";
import type { Table, TableColumn, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { types } from "#lib/types/data-type.ts";
import { filesUnder } from "../../files/file-set.ts";
import type { CreateTable, DropTable, Name, SqlColumn } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { bindRootQuery, fieldsOf } from "../job.ts";
import { renamed } from "../query.ts";
import { findColumn, type Relation, refuseDuplicates } from "../scope.ts";
import { dropTemporary, sessionHome } from "../session/session.ts";
import { bindField } from "../types.ts";
import { withConstraint } from "./constraints.ts";
import { checkCounter } from "./counters.ts";
import { describeExternal, mayBecomeFolder } from "./external/definition.ts";
import { addFoundPartitions, locationOf } from "./external/partitions.ts";
import { generationsOf, withGenerations } from "./generated.ts";
import { insertRows } from "./insert.ts";
import { laidOut } from "./layout.ts";
import { copiedColumns, withCopiedRules } from "./like.ts";
import {
  checkFreePlace,
  checkSort,
  findTable,
  newPlace,
  refuseGranted,
  unknownTable,
  writableTable,
} from "./lookup.ts";
import { defaultText } from "./stored-sql.ts";
import { typesIn } from "./user-types.ts";
import { checkDependents, dropDependents } from "./views.ts";

type Column = Omit<TableColumn, "id">;

export async function declaredColumn(node: SqlColumn, binding: Binding): Promise<Column> {
  const { name, type, comment, counter } = node;
  if (!type) throw invalidQuery(`the column "${name.text}" needs a type`).at(name.span);
  const field = bindField(name, type, binding);
  const fallback = node.default && { default: await defaultText(node.default, field, binding) };
  const column = {
    ...field,
    ...fallback,
    ...(comment !== undefined && { comment }),
    ...(counter && { counter }),
  };
  checkCounter(column);
  return column;
}

/** A partition column with a type names one of the query's, or else stands for one of its last. */
async function selectedColumns(node: CreateTable, selected: Relation, binding: Binding): Promise<Column[]> {
  const { columns: listed, partitionColumns: keys = [] } = node;
  const fields = fieldsOf({
    ...selected,
    columns: renamed(
      selected.columns,
      listed.map(({ name }) => name),
    ),
  });
  const declared = new Map(listed.entries());
  for (const [at, key] of keys.entries()) {
    const named = findColumn(fields, key.name);
    const position = named ? fields.indexOf(named) : fields.length - keys.length + at;
    if (!key.type) continue;
    if (position < 0 || declared.has(position))
      throw invalidQuery(`the query has no value for the partition column "${key.name.text}"`).at(key.name.span);
    declared.set(position, key);
  }
  return Promise.all(
    fields.map((field, at) => {
      const own = declared.get(at);
      return own?.type
        ? declaredColumn(own, binding)
        : field.type.kind === "null"
          ? { ...field, type: types.text }
          : field;
    }),
  );
}

/** Undefined where the files must tell. */
async function statedColumns(node: CreateTable, binding: Binding): Promise<Column[] | undefined> {
  const { columns, likes = [] } = node;
  if (columns.length + likes.length === 0 && !node.isBare) return undefined;
  const stated: Column[] = await Promise.all(columns.map((each) => declaredColumn(each, binding)));
  for (const like of likes.toReversed()) stated.splice(like.position, 0, ...copiedColumns(like, binding));
  return stated;
}

type Shape = Pick<TableDefinition, "external"> & {
  readonly columns: readonly Column[];
  readonly keys: readonly Name[];
};

async function shapeOf(node: CreateTable, selected: Relation | undefined, binding: Binding): Promise<Shape> {
  const { location, partitionColumns = [], using, options, inferred, span } = node;
  const keys = partitionColumns.map(({ name }) => name);
  const stated = await (selected ? selectedColumns(node, selected, binding) : statedColumns(node, binding));
  const further = selected
    ? []
    : await Promise.all(partitionColumns.filter(({ type }) => type).map((each) => declaredColumn(each, binding)));
  if (using?.text === "postgres") {
    if (stated?.some(({ counter }) => counter)) throw notSupported("a serial column in an external table");
    const { external, fields } = await (await import("./external/postgres.ts")).shapeInPostgres(node, stated, binding);
    return { external, columns: fields, keys };
  }
  if (!location) {
    if (node.external) throw invalidQuery("an external table needs a LOCATION");
    if (!stated) throw invalidQuery("a table needs columns, or AS and a query");
    if ((using && using.text !== "parquet") || options.length > 0)
      binding.warnings.push("a table without a LOCATION is stored as Parquet, whatever its format and options say");
    return { columns: [...stated, ...further], keys };
  }
  if (stated?.some(({ counter }) => counter)) throw notSupported("a serial column in an external table");
  if ([...(stated ?? []), ...further].some((column) => typesIn(column).length > 0))
    throw notSupported("a column of a user-defined type in an external table");
  if (node.clustered) throw notSupported("CLUSTERED BY on an external table").at(node.clustered.span);
  const inFiles = (columns: readonly Column[]): Column[] =>
    columns.filter((column) => !keys.some((key) => findColumn([column], key)));
  const held = stated && inFiles(stated).map(({ name, type, nullable }) => ({ name, type, nullable }));
  if (held?.length === 0) throw invalidQuery("the files need a column that is no partition column");
  const format = using ?? (selected && { text: "parquet", exact: true, span });
  const { external, fields, implied } = await describeExternal(
    { location, using: format, options, inferred },
    held,
    binding,
  );
  if (stated) return { external, columns: [...stated, ...further], keys };
  const found = [...fields, ...implied].filter(
    (field) => !further.some(({ name }) => name === field.name.toLowerCase()),
  );
  if (keys.length > 0 || implied.length === 0) return { external, columns: [...found, ...further], keys };
  return {
    external: { ...external, discovers: true },
    columns: found,
    keys: implied.map(({ name }) => ({ text: name, exact: true, span })),
  };
}

async function checkFolder(table: Table, fills: boolean, { surroundings, warnings }: Binding): Promise<void> {
  const { volume } = surroundings.workspace;
  const path = locationOf(table);
  const entry = await volume.stat(path);
  if (table.partitionedBy && !table.external?.discovers && (entry ? entry.kind === "file" : !mayBecomeFolder(path)))
    throw invalidQuery("the LOCATION of a partitioned table is a folder");
  if (fills && (await filesUnder(volume, path)).length > 0)
    throw cannotWrite(volume.describe(path), "it has files already").hinting(
      "create the table, and then INSERT OVERWRITE",
    );
  if (!fills && !entry && mayBecomeFolder(path))
    warnings.push(`there is no folder ${volume.describe(path)} yet; INSERT makes it`);
}

async function joinParent(
  name: string,
  { parent, bound, changes }: NonNullable<CreateTable["partitionOf"]>,
  binding: Binding,
): Promise<void> {
  const [{ changeTable }, { attach }] = await Promise.all([
    import("./change-tables.ts"),
    import("./divided/members.ts"),
  ]);
  const member = (): Table => present(binding.catalog.tables.get(name));
  for (const change of changes) await changeTable(member(), change, binding);
  binding.catalog.insistOn(member().id);
  await attach(writableTable(parent, binding), member(), bound, binding);
}

export async function bindCreateTable(node: CreateTable, binding: Binding): Promise<void> {
  const { query, ifNotExists, comment } = node;
  const { catalog } = binding;
  const place = newPlace(node.name, binding, node.temporary ? sessionHome(binding) : undefined);
  if (!checkFreePlace(place, ifNotExists || !!node.replaces, node.name, binding) && ifNotExists) return;
  if (query && node.partitionedBy)
    throw notSupported("PARTITIONED BY in CREATE TABLE AS").hinting("create the table, add its partitions and INSERT");
  refuseDuplicates(
    "column",
    node.columns.map((column) => column.name),
  );
  if (query && node.columns.some(({ counter }) => counter)) throw notSupported("a serial column in CREATE TABLE AS");
  const generations = generationsOf([...node.columns, ...(node.partitionColumns ?? [])]);
  if (generations.size > 0 && (query || node.location || node.using?.text === "postgres"))
    throw notSupported(`a generated column in ${query ? "CREATE TABLE AS" : "an external table"}`);
  const selected = query && (await bindRootQuery(query, binding));
  const { columns, keys, external } = await shapeOf(node, selected, binding);
  refuseDuplicates(
    "column",
    columns.map(({ name }) => ({ text: name, span: query?.span ?? node.span })),
  );

  const plain = {
    id: randomUUID(),
    ...place,
    created: binding.clock.now,
    columns: await withGenerations(
      columns.map((column, id) => ({ ...column, id })),
      generations,
      binding,
    ),
  };
  const layout = keys.length > 0 ? { ...node, partitionedBy: keys } : node;
  let definition = await laidOut(
    { ...plain, ...(external && { external }), ...(comment !== undefined && { comment }) },
    layout,
    binding,
  );
  if (!external) for (const like of node.likes ?? []) definition = withCopiedRules(definition, like, binding);
  if (node.division && query) throw notSupported(`PARTITION BY ${node.division.method} in CREATE TABLE AS`);
  if (node.division)
    definition = await (await import("./divided/members.ts")).divided(definition, node.division, binding);
  // A table may refer to a key of its own that is written later.
  const constraints = (node.constraints ?? []).toSorted((a, b) => Number(!!a.references) - Number(!!b.references));
  for (const constraint of constraints)
    definition = await withConstraint(definition, { ...constraint, unvalidated: false }, binding);
  if (isTemporary(place.home)) dropTemporary(false, binding);
  const replaced = catalog.tables.get(place.name);
  if (replaced) checkSort(replaced, node.name, "table");
  if (replaced)
    catalog.change({ kind: "drop-table", name: replaced.name, tableId: replaced.id, ifExists: true, toTrash: true });
  // If another job creates it first, files in the user's folder could not be taken back.
  catalog.change({
    kind: "create-table",
    table: definition,
    ifNotExists: ifNotExists && !(external && (selected || keys.length > 0)),
  });
  const table = present(catalog.tables.get(place.name));
  if (node.location && (selected || !node.inferred)) await checkFolder(table, selected !== undefined, binding);
  if (keys.length > 0 && !node.inferred) await addFoundPartitions(table, binding);
  if (node.empty && external?.format.kind === "postgres")
    throw notSupported("WITH NO DATA with USING postgres").hinting("write LIMIT 0");
  if (selected && !node.empty) await insertRows(selected, table, { targets: table.columns, isNew: true }, binding);
  if (node.partitionOf) await joinParent(place.name, node.partitionOf, binding);
  if (replaced) await checkDependents(place.name, binding);
}

export function bindDropTable({ names, ifExists, cascade, purge }: DropTable, binding: Binding): void {
  refuseDuplicates("table", names);
  const gone = names.flatMap((name) => {
    const table = findTable(name, binding);
    if (!table && !ifExists) throw unknownTable(name, binding);
    if (!table) return [];
    refuseGranted("table", table);
    checkSort(table, name, "table");
    binding.catalog.change({ kind: "drop-table", name: table.name, tableId: table.id, ifExists, toTrash: !purge });
    return table.name;
  });
  dropDependents(gone, cascade, binding);
}
