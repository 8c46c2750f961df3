// The tables of a Hive metastore as external tables, and the changes of those as registrations.
import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { CatalogChange } from "#lib/catalog/change.ts";
import { partitionPath } from "#lib/catalog/hive-paths.ts";
import { partitionKey, type Table, type TableDefinition } from "#lib/catalog/table.ts";
import type { OpenConnection } from "#lib/connectors/connection.ts";
import { Metastore } from "#lib/connectors/hive/metastore.ts";
import {
  type HiveStorage,
  type HiveTable,
  type HiveTableName,
  markParameter,
  nullPartition,
  type Registration,
} from "#lib/connectors/hive/registration.ts";
import { isRemote, pathOf, shownPath } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { cannotRead } from "#lib/errors/codes/store.ts";
import { isNested } from "#lib/types/data-type.ts";
import { isWithin } from "#lib/volume/path.ts";
import type { Binding } from "../../context.ts";
import { canonical, folderKeys } from "../external/partitions.ts";
import { partitionColumns } from "../partitions.ts";
import type { AttachedCatalog, AttachedTable } from "./attach.ts";
import { formatOfHive, sparkProvider, storageInHive } from "./hive-formats.ts";
import { hiveName, type SparkType, typeFromHive, typeFromSpark, typeInHive } from "./hive-types.ts";

/** Only a plain folder is described by a local path. */
function localRoot({ surroundings }: Binding): string | undefined {
  const root = surroundings.workspace.volume.describe("/");
  return root.startsWith("/") ? posix.resolve(root) : undefined;
}

function pathFromHive(location: string, binding: Binding): string {
  const [, local] = /^(?:file:(?:\/\/)?)?(\/.*)$/s.exec(location) ?? [];
  if (local === undefined && /^\w+:\/\//.test(location)) return pathOf(location);
  const [root, path] = [localRoot(binding), posix.resolve(local ?? "/")];
  if (local === undefined || root === undefined || !isWithin(path, root))
    throw cannotRead(location, "the metastore names it, and it lies neither in S3, nor in HDFS, nor under the root");
  return pathOf(posix.relative(root, path));
}

/** `like` is the table's location as it was written, whose scheme other engines are set up for. */
function locationInHive(path: string, like: string, binding: Binding): string {
  if (isRemote(path))
    return shownPath(path)
      .replace(/^s3:/, "s3a:")
      .replace(/^hdfs:/, like.startsWith("webhdfs:") ? "webhdfs:" : "hdfs:");
  const root = localRoot(binding);
  if (root === undefined)
    throw notSupported("a location in Orrery's store for a Hive table").hinting("other engines need s3:// or hdfs://");
  return `file:${posix.join(root, path)}`;
}

/** Spark keeps its own schema, and leaves a dummy column where Hive could not read the files. */
function columnsOf({ storage, partitionKeys, parameters }: HiveTable): Omit<Table["columns"][number], "id">[] {
  const prefix = "spark.sql.sources.schema";
  const parts = Array.from(
    { length: Number(parameters[`${prefix}.numParts`] ?? 0) },
    (_, at) => parameters[`${prefix}.part.${at}`],
  );
  const json = parameters[sparkProvider] && (parameters[prefix] ?? parts.join(""));
  if (!json)
    return [...storage.columns, ...partitionKeys].map(({ name, type, comment }) => ({
      name,
      type: typeFromHive(type),
      nullable: true,
      comment,
    }));
  const { fields }: Extract<SparkType, { type: "struct" }> = JSON.parse(json);
  return fields.map(({ name, type }) => ({ name: name.toLowerCase(), type: typeFromSpark(type), nullable: true }));
}

async function tableOf(
  metastore: Metastore,
  database: string,
  name: string,
  binding: Binding,
): Promise<AttachedTable | undefined> {
  const found = await metastore.table(database, name);
  if (!found) return undefined;
  const { storage, parameters, partitionKeys } = found;
  const format = formatOfHive(found, storage);
  const columns = columnsOf(found).map((column, id) => ({ ...column, id }));
  if (columns.length === 0) throw notSupported("a Hive table whose columns only its SerDe knows");
  if (format.kind === "text" && columns.some(({ type }) => isNested(type) || type.kind === "bytes"))
    throw notSupported("a text table of Hive's with a nested or binary column");
  const keyCount = Number(parameters["spark.sql.sources.schema.numPartCols"] ?? partitionKeys.length);
  const location = pathFromHive(
    (parameters[sparkProvider] && storage.serdeParameters.path) || storage.location,
    binding,
  );
  const isBucketed = storage.buckets > 0 || "spark.sql.sources.schema.numBuckets" in parameters;
  const discovers =
    keyCount > 0 && sparkProvider in parameters && parameters["spark.sql.partitionProvider"] !== "catalog";
  const table = { columns, isBucketed, external: { location: shownPath(location), format, discovers } };
  if (keyCount === 0) return table;
  const partitionedBy = columns.slice(-keyCount).map(({ id }) => id);
  if (discovers) return { ...table, partitionedBy };

  const listed = await metastore.partitions(database, name);
  const isAlike = (own: HiveStorage): boolean =>
    sparkProvider in parameters || isDeepStrictEqual(formatOfHive(found, own), format);
  if (!listed.every((each) => isAlike(each.storage)))
    throw notSupported("a Hive table whose partitions differ in their format");
  const paths = listed.map((each) => pathFromHive(each.storage.location, binding));
  const spelled = listed.map(({ values }) => values.map((value) => (value === nullPartition ? null : value)));
  const known: Map<string | null, string | null>[] = [];
  for (const [at, key] of columns.slice(-keyCount).entries())
    known.push(
      await canonical(
        key,
        spelled.map((values, row) => ({ name: key.name, value: values[at] ?? null, folder: present(paths[row]) })),
        binding,
      ),
    );
  const partitions = spelled.map((values) => values.map((value, at) => present(known[at]).get(value) ?? null));
  const folders = Object.fromEntries(
    partitions.map((partition, row) => [partitionKey(partition), present(paths[row])]),
  );
  if (Object.keys(folders).length < partitions.length)
    throw notSupported("a Hive table with two spellings of one partition");
  return { ...table, partitionedBy, partitions, folders };
}

function definitionInHive(table: TableDefinition, binding: Binding): HiveTable {
  const { external, columns, comment, id } = table;
  if (!external || external.discovers || /[*?[]/.test(external.location))
    throw notSupported("a table in a Hive metastore without a folder as its LOCATION, or with undeclared partitions");
  const keys = partitionColumns(table);
  const described = (some: Table["columns"]): HiveStorage["columns"] =>
    some.map(({ name, type, comment }) => ({ name: hiveName(name), type: typeInHive(type), comment }));
  if (
    external.format.kind === "text" &&
    columns.some(({ type }) => isNested(type) || /^(?:bytes|timestamptz|boolean)$/.test(type.kind))
  )
    throw notSupported("a nested, binary, boolean or timestamptz column in a text table of Hive's").hinting(
      "use parquet",
    );
  const location = locationInHive(pathOf(external.location), external.location, binding);
  return {
    type: "EXTERNAL_TABLE",
    storage: {
      ...storageInHive(external.format),
      location,
      columns: described(columns.filter((each) => !keys.includes(each))),
    },
    partitionKeys: described(keys),
    parameters: { EXTERNAL: "TRUE", [markParameter]: id, ...(comment && { comment }) },
  };
}

export function registrationOf(
  change: CatalogChange,
  name: HiveTableName,
  table: Table | undefined,
  binding: Binding,
): Registration | undefined {
  const values = "partition" in change ? (change.partition?.map((value) => value ?? nullPartition) ?? []) : [];
  switch (change.kind) {
    case "create-table":
      return {
        kind: "create-table",
        ...name,
        table: hiveName(name.table),
        definition: definitionInHive(change.table, binding),
      };
    case "drop-table":
      return { kind: "drop-table", ...name };
    case "drop-partition":
      return { kind: "drop-partition", ...name, values };
    case "add-partition": {
      const keys = folderKeys(present(table)).map((key) => key.name);
      const folder = change.folder
        ? locationInHive(change.folder, present(table?.external).location, binding)
        : partitionPath(keys, change.partition);
      return { kind: "add-partitions", ...name, partitions: [{ values, folder }] };
    }
    default:
      return undefined;
  }
}

export function hiveCatalog(connection: OpenConnection, binding: Binding): AttachedCatalog {
  const metastore = new Metastore(connection, binding.surroundings.signal);
  return {
    schemas: () => metastore.databases(),
    tables: (database) => metastore.tables(database),
    table: (database, name) => tableOf(metastore, database, name, binding),
  };
}
