// The statements that make a table again, without its rows.

import type { Counter } from "#lib/catalog/counter.ts";
import { type CatalogEntry, defaultHome, isTemporary, placed } from "#lib/catalog/names.ts";
import {
  type Constraint,
  type Enforcement,
  partitionKey,
  type Table,
  type TableColumn,
  type TableDefinition,
} from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import { isInherited, membersOf } from "../binder/catalog/divided/tree.ts";
import { tableWithId } from "../binder/catalog/foreign-keys.ts";
import { splitFormat } from "../files/inferred-format.ts";
import { isInlineDefault } from "../syntax/sql/statement.ts";
import { commentOn, declaredType, fullName, inScope, names, scopeName, text, writtenKeys } from "./spelling.ts";

/** A new part of a definition stops the build here, until it is written below or is known to need no statement. */
type Accounted =
  | keyof CatalogEntry
  | ("columns" | "external" | "indexes" | "constraints" | "foreignKeys" | "comment" | "clustered" | "index")
  | ("partitionedBy" | "statistics" | "type" | "nullable" | "default" | "counter" | "divided" | "generated" | "source")
  | ("revision" | "nextColumnId" | "added" | "view" | "sequence" | "declared" | "changeFeed");
true satisfies keyof TableDefinition | keyof TableColumn extends Accounted ? true : false;

const partitionsPerStatement = 500;

/** The columns' names, by their ids. */
type Naming = ReadonlyMap<number, string>;

function namingOf({ columns }: Table): Naming {
  return new Map(columns.map(({ id, name }) => [id, name]));
}

function named(ids: readonly number[], naming: Naming): string[] {
  return ids.map((id) => present(naming.get(id)));
}

export function counterOptions({ start, step, min, max, cache, cycles }: Counter): string {
  const options = [min && `MINVALUE ${min}`, max && `MAXVALUE ${max}`, cache && `CACHE ${cache}`, cycles && "CYCLE"];
  return [`START ${start} INCREMENT ${step}`, ...options].filter(Boolean).join(" ");
}

function columnText(column: TableColumn, naming: Naming): string {
  const { id, nullable, comment, counter, default: fallback } = column;
  return [
    `${quoteName(present(naming.get(id)))} ${declaredType(column)}`,
    !nullable && !counter && "NOT NULL",
    counter && `GENERATED ${counter.always ? "ALWAYS" : "BY DEFAULT"} AS IDENTITY (${counterOptions(counter)})`,
    column.generated && `GENERATED ALWAYS AS (${column.generated.text}) STORED`,
    comment !== undefined && `COMMENT ${text(comment)}`,
    fallback !== undefined && isInlineDefault(fallback) && `DEFAULT ${fallback}`,
  ]
    .filter(Boolean)
    .join(" ");
}

function enforcementText({ timing, unvalidated }: Enforcement): string {
  const deferral = { deferrable: " DEFERRABLE", deferred: " DEFERRABLE INITIALLY DEFERRED" };
  return (timing ? deferral[timing] : "") + (unvalidated ? " NOT VALID" : "");
}

function constraintText({ name, kind, columns, check, nullsClash, ...rest }: Constraint, naming: Naming): string {
  const rule = check ? `(${check.text})` : (nullsClash ? "NULLS NOT DISTINCT " : "") + names(named(columns, naming));
  return `CONSTRAINT ${quoteName(name)} ${kind.toUpperCase()} ${rule}${enforcementText(rest)}`;
}

function* clauses(
  { divided, partitionedBy, clustered, index, comment, external }: Table,
  naming: Naming,
): Iterable<string> {
  if (divided) yield `PARTITION BY ${divided.method} (${divided.keys.map((key) => key.text).join(", ")})`;
  if (partitionedBy) yield `PARTITION BY COLUMN ${names(named(partitionedBy, naming))}`;
  if (clustered) {
    const order = clustered.sortedBy.map(
      ({ column, descending }) => quoteName(present(naming.get(column))) + (descending ? " DESC" : ""),
    );
    const sorted = order.length > 0 ? ` SORTED BY (${order.join(", ")})` : "";
    yield `CLUSTERED BY ${names(named(clustered.keys, naming))}${sorted} INTO ${clustered.buckets} BUCKETS`;
    if (index) yield `${index.name && `INDEX ${quoteName(index.name)} `}DISTRIBUTED BY ${index.distribution}`;
  }
  if (comment !== undefined) yield `COMMENT ${text(comment)}`;
  if (!external) return;
  const { using, inferred } = external.format.kind === "postgres" ? { using: "postgres" } : splitFormat(external);
  const options = Object.entries(external.options ?? {}).map(([name, value]) => `${text(name)} = ${text(value)}`);
  yield `USING ${quoteName(using)}${options.length > 0 ? ` WITH (${options.join(", ")})` : ""}`;
  if (!inferred) return;
  yield `LOCATION ${text(external.location)}`;
  yield `INFERRED ${text(JSON.stringify(inferred))}`;
}

/** A name that is still taken is reached by way of a spare one. */
function renames(from: Naming, to: Naming): string[] {
  const [before, all] = [new Set(from.values()), new Set([...from.values(), ...to.values()])];
  const [first, last]: [string[], string[]] = [[], []];
  const rename = (old: string, name: string): string => `RENAME COLUMN ${quoteName(old)} TO ${quoteName(name)}`;
  for (const [id, old] of from) {
    const name = present(to.get(id));
    if (name === old) continue;
    const step = before.has(name) ? spareName(id, all) : name;
    first.push(rename(old, step));
    if (step !== name) last.push(rename(step, name));
  }
  return [...first, ...last];
}

function spareName(id: number, taken: ReadonlySet<string>): string {
  let name = `column ${id}`;
  while (taken.has(name)) name += "_";
  return name;
}

/** The names that the columns had when a check was written, which its text still uses. */
function namingFor(
  { columns, check }: Pick<Constraint, "columns"> & { readonly check?: { readonly names: string[] } | undefined },
  now: Naming,
): Naming {
  const then = new Map(check?.names.map((name, at) => [present(columns[at]), name]));
  const [used, all] = [new Set(then.values()), new Set([...now.values(), ...then.values()])];
  return new Map([...now].map(([id, name]) => [id, then.get(id) ?? (used.has(name) ? spareName(id, all) : name)]));
}

function* partitionChanges({ partitionedBy = [], partitions = [], folders }: Table, naming: Naming): Iterable<string> {
  const keys = named(partitionedBy, naming).map(quoteName);
  const specs = partitions.map((partition) => {
    const folder = folders?.[partitionKey(partition)];
    const values = partition.map((value, at) => `${keys[at]} = ${text(value)}`);
    return `\n  PARTITION (${values.join(", ")})${folder === undefined ? "" : ` LOCATION ${text(folder)}`}`;
  });
  for (let at = 0; at < specs.length; at += partitionsPerStatement)
    yield `ADD${specs.slice(at, at + partitionsPerStatement).join("")}`;
}

export function attachStatements(table: Table, tables: ReadonlyMap<string, Table>): string[] {
  return membersOf(table, tables).map((member, at) => {
    const { bound } = present(table.divided?.members[at]);
    const values =
      bound &&
      ("values" in bound
        ? `IN (${bound.values.join(", ")})`
        : `FROM (${bound.from.join(", ")}) TO (${bound.to.join(", ")})`);
    return `ALTER TABLE ${fullName(table)} ATTACH PARTITION ${fullName(member)} ${values ? `FOR VALUES ${values}` : "DEFAULT"}`;
  });
}

/** They come after all tables, since two may refer to each other. */
export function foreignKeyStatements(table: Table, tables: ReadonlyMap<string, Table>): string[] {
  return (table.foreignKeys ?? [])
    .filter((key) => !isInherited(key, table, tables))
    .map(({ name, columns, table: id, keys, onDelete, onUpdate, ...rest }) => {
      const parent = present(tableWithId(id, tables));
      const sets = rest.onDeleteSets ? ` ${names(named(rest.onDeleteSets, namingOf(table)))}` : "";
      const actions =
        (rest.matchesFully ? " MATCH FULL" : "") +
        (onDelete ? ` ON DELETE ${onDelete}${sets}` : "") +
        (onUpdate ? ` ON UPDATE ${onUpdate}` : "");
      const target = `${fullName(parent)} ${names(named(keys, namingOf(parent)))}`;
      const key = `FOREIGN KEY ${names(named(columns, namingOf(table)))} REFERENCES ${target}${actions}`;
      return `ALTER TABLE ${fullName(table)} ADD CONSTRAINT ${quoteName(name)} ${key}${enforcementText(rest)}`;
    });
}

export function indexStatements(table: Table): string[] {
  const [whole, now] = [fullName(table), namingOf(table)];
  const { indexes = [], home = defaultHome, id } = table;
  const comments = indexes.flatMap(({ name, comment }) =>
    commentOn(`INDEX ${fullName({ ...placed(home, name), id })}`, comment),
  );
  const creations = indexes.flatMap(({ name, columns, written }) => {
    if (written) {
      const then = namingFor({ columns, check: written }, now);
      const renaming = (from: Naming, to: Naming): string[] =>
        renames(from, to).map((change) => `ALTER TABLE ${whole} ${change}`);
      const creation = `CREATE ${written.isUnique ? "UNIQUE " : ""}INDEX ${quoteName(name)} ON ${whole} ${writtenKeys(written)}`;
      return [...renaming(now, then), creation, ...renaming(then, now)];
    }
    // A table's own statement has its keys.
    const isUnique = table.view && table.constraints?.some((key) => key.name === name);
    return `CREATE ${isUnique ? "UNIQUE " : ""}INDEX ${quoteName(name)} ON ${whole} ${names(named(columns, now))}`;
  });
  return [...creations, ...comments];
}

export function tableStatements(table: Table): string[] {
  const { columns, constraints = [], statistics = [], external, home } = table;
  const whole = fullName(table);
  const now = namingOf(table);
  // An external table's files go on calling a renamed column what they did.
  const first: Naming = new Map(columns.map(({ id, name, source = name }) => [id, source]));
  const outdated = constraints.findIndex((each) => each.unvalidated || renames(now, namingFor(each, now)).length > 0);
  const inline = outdated < 0 ? constraints : constraints.slice(0, outdated);
  const elements = [
    ...columns.map((column) => columnText(column, first)),
    ...inline.map((constraint) => constraintText(constraint, now)),
  ];
  const changes = [
    ...renames(first, now),
    ...columns.flatMap(({ name, default: fallback }) =>
      fallback === undefined || isInlineDefault(fallback)
        ? []
        : `ALTER COLUMN ${quoteName(name)} SET DEFAULT ${fallback}`,
    ),
    ...columns.flatMap(({ name, counter, nullable }) =>
      counter && nullable ? `ALTER COLUMN ${quoteName(name)} DROP NOT NULL` : [],
    ),
    ...constraints.slice(inline.length).flatMap((constraint) => {
      const then = namingFor(constraint, now);
      return [...renames(now, then), `ADD ${constraintText(constraint, then)}`, ...renames(then, now)];
    }),
    ...partitionChanges(table, now),
    ...(table.changeFeed ? ["SET (change_feed = on)"] : []),
  ];
  const head = `CREATE ${isTemporary(home) ? "TEMP " : ""}${external ? "EXTERNAL " : ""}TABLE ${whole}`;
  return [
    [`${head} (\n  ${elements.join(",\n  ")}\n)`, ...clauses(table, first)].join("\n"),
    ...changes.map((change) => `ALTER TABLE ${whole} ${change}`),
    ...indexStatements(table),
    ...statistics.map(({ name, columns }) => {
      const keys = named(columns, now).map(scopeName).join(", ");
      return inScope(`CREATE STATISTICS ${scopeName(name)} ON ${fullName(table, scopeName)} (${keys})`);
    }),
  ];
}
