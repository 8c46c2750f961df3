// The standard's views of the catalog, with the columns that PostgreSQL fills.
import { isTemporary } from "#lib/catalog/names.ts";
import type { Constraint, Table, TableColumn } from "#lib/catalog/table.ts";
import { unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { type DataType, isFloat, isInteger } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { postgresTypeOf } from "#lib/types/postgres-types.ts";
import type { ObjectName } from "../../../syntax/ast.ts";
import type { Binding, NamedRowset } from "../../context.ts";
import { partsOf, systemDatabase } from "../lookup.ts";
import { type Cell, listing } from "./listing.ts";
import { columnsOf, type Described, relationsIn, schemasIn } from "./relations.ts";

interface Listed {
  readonly columns: string;
  rows(database: string, binding: Binding): Cell[][] | Promise<Cell[][]>;
}

const tableColumns = "table_catalog table_schema table_name";
const constraintColumns = "constraint_catalog constraint_schema constraint_name";

const yes = (truth: boolean): string => (truth ? "YES" : "NO");

function tableType({ table }: Described): string {
  return table ? (isTemporary(table.home) ? "LOCAL TEMPORARY" : "BASE TABLE") : "VIEW";
}

/** The precision, its radix and the scale. */
function numberFacts(type: DataType): Cell[] {
  if (type.kind === "decimal") return type.trimmed ? [null, 10, null] : [type.precision, 10, type.scale];
  if (type.kind === "bignumeric") return [type.precision ?? null, 10, type.scale ?? null];
  if (isFloat(type)) return [type.kind === "float32" ? 24 : 53, 2, null];
  return isInteger(type) ? [Number(type.kind.replace(/\D+/, "")), 2, 0] : [null, null, null];
}

function columnRow({ name, type, nullable, default: fallback, counter }: Omit<TableColumn, "id">, at: number): Cell[] {
  const { name: short, standardName } = postgresTypeOf(type);
  const fraction = type.kind === "date" ? 0 : /^(?:time|interval)/.test(type.kind) ? 6 : null;
  const shown = type.kind === "array" ? "ARRAY" : type.kind === "map" ? typeName(type) : standardName;
  const length = type.kind === "text" ? type.maxLength : "length" in type ? type.length : null;
  return [
    name,
    at + 1,
    fallback,
    yes(nullable),
    shown,
    length,
    ...numberFacts(type),
    fraction,
    "pg_catalog",
    short,
    yes(!!counter),
    "NEVER",
  ];
}

type AnyConstraint = Omit<Constraint, "kind"> & { readonly kind: string };

function constraintsOf(table: Table | undefined): AnyConstraint[] {
  return [...(table?.constraints ?? []), ...(table?.foreignKeys ?? []).map((key) => ({ ...key, kind: "foreign key" }))];
}

function ofConstraints(rowsOf: (constraint: AnyConstraint, table: Table, names: Cell[]) => Cell[][]): Listed["rows"] {
  return (database, binding) =>
    relationsIn(database, binding).flatMap(({ schema, name, table }) =>
      constraintsOf(table).flatMap((constraint) =>
        rowsOf(constraint, table as Table, [database, schema, name]).map((row) => [
          database,
          schema,
          constraint.name,
          ...row,
        ]),
      ),
    );
}

const columnName = ({ columns }: Table, id: number): Cell => columns.find((column) => column.id === id)?.name;

const views: Readonly<Record<string, Listed>> = {
  schemata: {
    columns: "catalog_name schema_name",
    rows: (database, binding) =>
      ["information_schema", ...schemasIn(database, binding)].map((name) => [database, name]),
  },
  tables: {
    columns: `${tableColumns} table_type is_insertable_into is_typed`,
    rows: (database, binding) =>
      relationsIn(database, binding).map((each) => [
        database,
        each.schema,
        each.name,
        tableType(each),
        yes(!!each.table && !each.table.owner),
        "NO",
      ]),
  },
  views: {
    columns: `${tableColumns} view_definition check_option is_updatable`,
    rows: (database, binding) =>
      relationsIn(database, binding).flatMap(({ schema, name, view }) =>
        view ? [[database, schema, name, view.definition?.text, "NONE", "NO"]] : [],
      ),
  },
  columns: {
    columns: `${tableColumns} column_name ordinal_position:int32 column_default is_nullable data_type
      character_maximum_length:int32 numeric_precision:int32 numeric_precision_radix:int32 numeric_scale:int32
      datetime_precision:int32 udt_schema udt_name is_identity is_generated`,
    async rows(database, binding) {
      const rows: Cell[][] = [];
      for (const each of relationsIn(database, binding)) {
        for (const [at, column] of (await columnsOf(each, binding)).entries())
          rows.push([database, each.schema, each.name, ...columnRow(column, at)]);
      }
      return rows;
    },
  },
  table_constraints: {
    columns: `${constraintColumns} ${tableColumns} constraint_type is_deferrable initially_deferred`,
    rows: ofConstraints(({ kind }, _, names) => [[...names, kind.toUpperCase(), "NO", "NO"]]),
  },
  key_column_usage: {
    columns: `${constraintColumns} ${tableColumns} column_name ordinal_position:int32 position_in_unique_constraint:int32`,
    rows: ofConstraints(({ check, columns }, table, names) =>
      check ? [] : columns.map((id, at) => [...names, columnName(table, id), at + 1]),
    ),
  },
  constraint_column_usage: {
    columns: `${constraintColumns} ${tableColumns} column_name`,
    rows: ofConstraints(({ kind, columns }, table, names) =>
      (kind === "foreign key" ? [] : columns).map((id) => [...names, columnName(table, id)]),
    ),
  },
  check_constraints: {
    columns: `${constraintColumns} check_clause`,
    rows: ofConstraints(({ check }) => (check ? [[check.text]] : [])),
  },
  referential_constraints: {
    columns: `${constraintColumns} unique_constraint_catalog unique_constraint_schema unique_constraint_name match_option update_rule delete_rule`,
    rows: () => [],
  },
};

export async function informationView(name: ObjectName, binding: Binding): Promise<NamedRowset> {
  const wanted = partsOf(name).at(-1)?.text ?? "";
  const view = Object.hasOwn(views, wanted) && views[wanted];
  if (!view) throw unknownName("catalog view", name.text).hinting(didYouMean(wanted, Object.keys(views)));
  const cells = await view.rows(systemDatabase(name, binding), binding);
  return { name, use: () => listing(view.columns, cells, binding) };
}
