// Takes from a statement's changes of the catalog those that belong to attached ones.
import type { CatalogChange } from "#lib/catalog/change.ts";
import type { Registration } from "#lib/connectors/hive/registration.ts";
import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import type { Binding } from "../../context.ts";
import { registrationOf } from "./hive.ts";
import { hiveName } from "./hive-types.ts";

export interface Sorted {
  readonly catalogChanges: CatalogChange[];
  readonly outputs: JobOutput[];
  readonly registrations: Registration[];
}

/** `DATABASE.SCHEMA.NAME` and the like. */
function namesIn(change: CatalogChange): string[] {
  const own = "table" in change ? change.table : "object" in change ? change.object : change;
  return ["name" in own ? own.name : "", "to" in change && "name" in change.to ? change.to.name : ""];
}

export function sortChanges(outputs: readonly JobOutput[], binding: Binding): Sorted {
  const { attached, attachedTables, changes, tables } = binding.catalog;
  const sorted: Sorted = { catalogChanges: [], outputs: [], registrations: [] };
  for (const change of changes) {
    const [name = "", other = ""] = namesIn(change);
    const database = [...attached.keys()].find((each) => [name, other].some((whole) => whole.startsWith(`${each}.`)));
    if (database === undefined) {
      sorted.catalogChanges.push(change);
      continue;
    }
    if (attached.get(database) === "postgres")
      throw notSupported("changing the definitions in PostgreSQL").hinting(
        "CREATE TABLE ... USING postgres ... AS makes a table there",
      );
    const { isBucketed, ...named } = attachedTables.get(name) ?? {};
    const registration =
      change.kind === "create" && change.object.kind === "schema"
        ? ({
            kind: "create-database",
            connection: database,
            database: hiveName(name.slice(database.length + 1)),
          } as const)
        : "table" in named && registrationOf(change, named, tables.get(name), binding);
    if (!registration)
      throw notSupported("this change in a Hive metastore").hinting(
        "it takes new schemas, and tables and partitions that are added or dropped",
      );
    const last = sorted.registrations.at(-1);
    if (registration.kind === "add-partitions" && last?.kind === registration.kind)
      last.partitions.push(...registration.partitions);
    else sorted.registrations.push(registration);
  }
  for (const output of outputs) {
    const { target } = output;
    const name = target.kind === "folder" ? target.table?.name : "tableId" in target && target.name;
    if (!name || !attachedTables.has(name)) {
      sorted.outputs.push(output);
      continue;
    }
    if (target.kind !== "folder") throw notSupported("keeping statistics or indexes of an attached table");
    const { isBucketed, ...registered } = present(attachedTables.get(name));
    if (isBucketed) throw cannotWrite(name, "Orrery does not write Hive's or Spark's buckets");
    const { table, ...rest } = target;
    sorted.outputs.push({ ...output, target: { ...rest, ...(table?.listsPartitions && { registered }) } });
  }
  return sorted;
}
