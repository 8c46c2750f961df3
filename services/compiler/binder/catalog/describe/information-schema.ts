// The standard's views of the catalog, with the columns that PostgreSQL fills.
import { boundsOf } from "#lib/catalog/counter.ts";
import { isTemporary, localName, shownSchema } from "#lib/catalog/names.ts";
import { type Constraint, sortOf, type Table, type TableColumn } from "#lib/catalog/table.ts";
import { unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { ObjectName } from "../../../syntax/ast.ts";
import type { Binding, NamedRowset } from "../../context.ts";
import { tableWithId } from "../foreign-keys.ts";
import { partsOf, systemDatabase } from "../lookup.ts";
import { findType } from "../user-types.ts";
import { type Listed, objectViews, typeColumns, typeFacts, yes } from "./information-objects.ts";
import { type Cell, listing } from "./listing.ts";
import { columnsOf, type Described, relationsIn, schemasIn } from "./relations.ts";

const tableColumns = "table_catalog table_schema table_name";
const constraintColumns = "constraint_catalog constraint_schema constraint_name";

/** The standard knows no materialized views, and lists sequences apart. */
function standardRelations(database: string, binding: Binding): Described[] {
  return relationsIn(database, binding).filter(({ table }) => !table || sortOf(table) === "table");
}

function tableType({ table }: Described): string {
  return table ? (isTemporary(table.home) ? "LOCAL TEMPORARY" : "BASE TABLE") : "VIEW";
}

function columnRow(column: Omit<TableColumn, "id">, at: number, database: string, binding: Binding): Cell[] {
  const { name, type, nullable, default: fallback, counter, generated, declared } = column;
  const named = declared?.dimensions === 0 ? findType(declared.name, binding) : undefined;
  const domain = named?.dataType?.sort === "domain" ? named.dataType : undefined;
  const [min, max] = counter ? boundsOf({ type, counter }).map(String) : [];
  return [
    ...[
      name,
      at + 1,
      fallback,
      yes(nullable && domain?.nullable !== false),
      ...typeFacts(domain ?? column, database, binding),
    ],
    ...(named && domain ? [database, shownSchema(named.home), localName(named)] : [null, null, null]),
    ...[
      null,
      yes(!!counter),
      counter && (counter.always ? "ALWAYS" : "BY DEFAULT"),
      counter?.start,
      counter?.step,
      max,
      min,
      yes(!!counter?.cycles),
    ],
    ...[generated ? "ALWAYS" : "NEVER", generated?.text, "YES"],
  ];
}

type AnyConstraint = Omit<Constraint, "kind"> & { readonly kind: string };

function constraintsOf(table: Table | undefined): AnyConstraint[] {
  return [...(table?.constraints ?? []), ...(table?.foreignKeys ?? []).map((key) => ({ ...key, kind: "foreign key" }))];
}

function ofConstraints(rowsOf: (constraint: AnyConstraint, table: Table, names: Cell[]) => Cell[][]): Listed["rows"] {
  return (database, binding) =>
    standardRelations(database, binding).flatMap(({ schema, name, table }) =>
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
  ...objectViews,
  schemata: {
    columns: "catalog_name schema_name",
    rows: (database, binding) =>
      ["information_schema", ...schemasIn(database, binding)].map((name) => [database, name]),
  },
  tables: {
    columns: `${tableColumns} table_type is_insertable_into is_typed`,
    rows: (database, binding) =>
      standardRelations(database, binding).map((each) => [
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
      standardRelations(database, binding).flatMap(({ schema, name, view }) =>
        view ? [[database, schema, name, view.definition?.text, view.checkOption ?? "NONE", "NO"]] : [],
      ),
  },
  columns: {
    columns: `${tableColumns} column_name ordinal_position:int32 column_default is_nullable ${typeColumns}
      domain_catalog domain_schema domain_name collation_name is_identity identity_generation identity_start identity_increment
      identity_maximum identity_minimum identity_cycle is_generated generation_expression is_updatable`,
    async rows(database, binding) {
      const rows: Cell[][] = [];
      for (const each of standardRelations(database, binding)) {
        for (const [at, column] of (await columnsOf(each, binding)).entries())
          rows.push([database, each.schema, each.name, ...columnRow(column, at, database, binding)]);
      }
      return rows;
    },
  },
  table_constraints: {
    columns: `${constraintColumns} ${tableColumns} constraint_type is_deferrable initially_deferred`,
    rows: ofConstraints(({ kind, timing }, _, names) => [
      [...names, kind.toUpperCase(), yes(!!timing), yes(timing === "deferred")],
    ]),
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
    rows: (database, binding) =>
      ofConstraints((constraint, table) => {
        const key = table.foreignKeys?.find(({ name }) => name === constraint.name);
        const parent = key && tableWithId(key.table, binding.catalog.tables);
        const unique = parent?.constraints?.find(
          ({ check, columns }) => !check && String(columns.toSorted()) === String(key?.keys.toSorted()),
        );
        if (!key || !parent) return [];
        return [
          [
            database,
            shownSchema(parent.home),
            unique?.name,
            "NONE",
            key.onUpdate ?? "NO ACTION",
            key.onDelete ?? "NO ACTION",
          ],
        ];
      })(database, binding),
  },
};

export async function informationView(name: ObjectName, binding: Binding): Promise<NamedRowset> {
  const wanted = partsOf(name).at(-1)?.text ?? "";
  const view = Object.hasOwn(views, wanted) && views[wanted];
  if (!view) throw unknownName("catalog view", name.text).hinting(didYouMean(wanted, Object.keys(views)));
  const cells = await view.rows(systemDatabase(name, binding), binding);
  return { name, use: () => listing(view.columns, cells, binding) };
}
