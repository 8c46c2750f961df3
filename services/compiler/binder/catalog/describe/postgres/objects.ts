// The session's database as PostgreSQL would number it.
import { createHash } from "node:crypto";
import type { Constraint, Table, TableColumn } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { quotedIfNeeded } from "../../../../syntax/sql/quoting.ts";
import type { Binding } from "../../../context.ts";
import { columnsOf, type Described, relationsIn, schemasIn } from "../relations.ts";

export const fixedOids = { owner: 10, pg_catalog: 11, public: 2200, heap: 2, btree: 403, pg_class: 1259 };
const firstOid = 16_384;

export interface PgClass extends Described {
  readonly oid: number;
  readonly kind: "r" | "v" | "i";
  readonly columns: readonly Omit<TableColumn, "id">[];
  /** Whether its name alone finds it. */
  readonly isVisible: boolean;
  readonly index?: {
    readonly of: PgClass;
    readonly keys: readonly number[];
    readonly kind: Constraint["kind"] | undefined;
  };
}

export interface PgConstraint extends Constraint {
  readonly oid: number;
  readonly of: PgClass;
  readonly index: PgClass | undefined;
  /** Counted from 1. */
  readonly keys: readonly number[];
}

export interface PgObjects {
  readonly binding: Binding;
  readonly schemas: ReadonlyMap<string, number>;
  readonly classes: readonly PgClass[];
  readonly constraints: readonly PgConstraint[];
  /** The same for the same key in every query, unless two keys collide. */
  oidOf(key: string): number;
}

function numbering(): PgObjects["oidOf"] {
  const [byKey, taken] = [new Map<string, number>(), new Set<number>()];
  return (key) => {
    let oid = byKey.get(key);
    if (oid !== undefined) return oid;
    oid = firstOid + (createHash("sha1").update(key).digest().readUInt32BE() >>> 2);
    while (taken.has(oid)) oid++;
    byKey.set(key, oid);
    taken.add(oid);
    return oid;
  };
}

export function qualifiedName({ schema, name, isVisible }: PgClass, always = false): string {
  return (isVisible && !always ? [name] : [schema, name]).map(quotedIfNeeded).join(".");
}

export function positionsOf({ columns }: Table, ids: readonly number[]): number[] {
  return ids.map((id) => columns.findIndex((column) => column.id === id) + 1);
}

/** A key is shown as an index too, as clients expect. */
function indexesOf(of: PgClass, table: Table, oidOf: PgObjects["oidOf"]): PgClass[] {
  const keyed = (table.constraints ?? []).filter(({ check }) => !check);
  const plain = (table.indexes ?? []).filter(({ name }) => !keyed.some((key) => key.name === name));
  return [...keyed, ...plain].map((each) => {
    const keys = positionsOf(table, each.columns);
    return {
      ...{
        oid: oidOf(`index ${table.id} ${each.name}`),
        kind: "i",
        schema: of.schema,
        name: each.name,
        isVisible: of.isVisible,
      },
      columns: keys
        .map((key) => present(table.columns[key - 1]))
        .map(({ name, type }) => ({ name, type, nullable: true })),
      index: { of, keys, kind: "kind" in each ? each.kind : undefined },
    };
  });
}

export async function postgresObjects(binding: Binding): Promise<PgObjects> {
  const { database } = binding.home;
  const oidOf = numbering();
  const names = ["pg_catalog", "information_schema", ...schemasIn(database, binding)];
  const schemas = new Map(
    names.map((name) => [name, name === "pg_catalog" || name === "public" ? fixedOids[name] : oidOf(`schema ${name}`)]),
  );
  const relations = relationsIn(database, binding);
  const path = ["pg_temp", ...(binding.session?.schemas ?? [])];
  const held = new Set(relations.map(({ schema, name }) => `${schema}\0${name}`));
  const [classes, constraints]: [PgClass[], PgConstraint[]] = [[], []];
  for (const relation of relations) {
    const { table, view, schema, name } = relation;
    const isVisible = path.find((each) => held.has(`${each}\0${name}`)) === schema;
    const [oid, columns] = [oidOf(present(table ?? view).id), await columnsOf(relation, binding)];
    const own: PgClass = { ...relation, oid, kind: table ? "r" : "v", columns, isVisible };
    const indexes = table ? indexesOf(own, table, oidOf) : [];
    classes.push(own, ...indexes);
    for (const constraint of table?.constraints ?? []) {
      const index = constraint.check ? undefined : indexes.find((each) => each.name === constraint.name);
      const keys = positionsOf(present(table), constraint.columns);
      constraints.push({ ...constraint, oid: oidOf(`constraint ${oid} ${constraint.name}`), of: own, index, keys });
    }
  }
  return { binding, schemas, classes, constraints, oidOf };
}
