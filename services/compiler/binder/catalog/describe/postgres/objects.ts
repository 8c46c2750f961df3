// The session's database as PostgreSQL would number it.

import { createHash } from "node:crypto";
import { localName } from "#lib/catalog/names.ts";
import type { CatalogObject } from "#lib/catalog/object.ts";
import type { Constraint, Table, TableColumn } from "#lib/catalog/table.ts";
import type { Index } from "#lib/catalog/table-index.ts";
import type { Declared } from "#lib/catalog/user-defined.ts";
import { present } from "#lib/errors/assert.ts";
import { types as dataTypes, innermost } from "#lib/types/data-type.ts";
import { postgresTypeOf, postgresTypes } from "#lib/types/postgres-types.ts";
import { enumerationOf } from "../../../../functions/core/enumerations.ts";
import { quotedIfNeeded } from "../../../../syntax/sql/quoting.ts";
import type { Binding } from "../../../context.ts";
import { countersOf, type Sequence } from "../../counters.ts";
import { typeNameOf } from "../../user-types.ts";
import { columnsOf, type Described, objectsIn, relationsIn, schemasIn } from "../relations.ts";

export const fixedOids = { owner: 10, pg_catalog: 11, public: 2200, heap: 2, btree: 403, pg_class: 1259 };
const sequenceColumns = [
  { name: "last_value", type: dataTypes.int64, nullable: false },
  { name: "log_cnt", type: dataTypes.int64, nullable: false },
  { name: "is_called", type: dataTypes.boolean, nullable: false },
];

export function typeOid(
  { type, declared, polymorphic }: Declared & { readonly polymorphic?: string | undefined },
  { oidOf }: Pick<PgObjects, "oidOf">,
): number {
  if (polymorphic) return polymorphic === "record" ? postgresTypes.record[0] : oidOf(`type ${polymorphic}`);
  const name = declared?.name ?? enumerationOf(innermost(type))?.name;
  const isArray = declared ? declared.dimensions > 0 : type.kind === "array";
  return name ? oidOf(`type ${name}${isArray ? "[]" : ""}`) : postgresTypeOf(type).oid;
}

const firstOid = 16_384;

export interface PgClass extends Described {
  readonly oid: number;
  readonly kind: "r" | "v" | "i" | "m" | "S" | "c";
  /** Of a sequence. That of a serial column has no `table` of its own. */
  readonly sequence?: Sequence;
  readonly columns: readonly Omit<TableColumn, "id">[];
  /** Whether its name alone finds it. */
  readonly isVisible: boolean;
  readonly index?: {
    readonly of: PgClass;
    readonly keys: readonly number[];
    readonly kind: Constraint["kind"] | undefined;
    readonly written?: Index["written"];
  };
}

export interface PgConstraint extends Constraint {
  readonly oid: number;
  readonly of: PgClass;
  readonly index: PgClass | undefined;
  /** Counted from 1. */
  readonly keys: readonly number[];
}

export type PgObject = CatalogObject & { readonly schema: string; readonly oid: number };

export interface PgObjects {
  readonly binding: Binding;
  readonly schemas: ReadonlyMap<string, number>;
  readonly classes: readonly PgClass[];
  readonly constraints: readonly PgConstraint[];
  readonly types: readonly PgObject[];
  readonly routines: readonly PgObject[];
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
      index: {
        of,
        keys,
        kind: "kind" in each ? each.kind : each.written?.isUnique ? "unique" : undefined,
        written: "kind" in each ? undefined : each.written,
      },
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
    const own: PgClass = { ...relation, oid, kind: table ? (table.view ? "m" : "r") : "v", columns, isVisible };
    for (const sequence of table && !table.owner ? countersOf(table) : []) {
      const place = table?.sequence
        ? own
        : { schema, name: sequence.name, isVisible, oid: oidOf(`counter ${oid} ${sequence.column.id}`) };
      classes.push({ ...place, kind: "S", columns: sequenceColumns, sequence });
    }
    if (table?.sequence) continue;
    const indexes = table ? indexesOf(own, table, oidOf) : [];
    classes.push(own, ...indexes);
    for (const constraint of table?.constraints ?? []) {
      const index = constraint.check ? undefined : indexes.find((each) => each.name === constraint.name);
      const keys = positionsOf(present(table), constraint.columns);
      constraints.push({ ...constraint, oid: oidOf(`constraint ${oid} ${constraint.name}`), of: own, index, keys });
    }
  }
  const types = objectsIn("data type", database, binding).map((each) => ({
    ...each,
    oid: oidOf(`type ${typeNameOf(each)}`),
  }));
  const routines = objectsIn("routine", database, binding).map((each) => ({ ...each, oid: oidOf(each.id) }));
  for (const type of types) {
    const { schema, dataType, id } = type;
    const columns = dataType?.sort === "composite" && dataType.members.map((member) => ({ ...member, nullable: true }));
    if (columns)
      classes.push({
        schema,
        name: localName(type),
        oid: oidOf(id),
        kind: "c",
        columns,
        isVisible: path.includes(schema),
      });
  }
  return { binding, schemas, classes, constraints, types, routines, oidOf };
}
