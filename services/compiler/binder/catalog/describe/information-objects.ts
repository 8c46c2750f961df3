// The standard's views of sequences, functions and domains, and how it describes a type.
import { boundsOf } from "#lib/catalog/counter.ts";
import { localName, shownSchema } from "#lib/catalog/names.ts";
import type { Declared } from "#lib/catalog/user-defined.ts";
import { present } from "#lib/errors/assert.ts";
import { type DataType, isFloat, isInteger } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { postgresTypeOf } from "#lib/types/postgres-types.ts";
import type { Binding } from "../../context.ts";
import { countersOf } from "../counters.ts";
import { findType, typesIn } from "../user-types.ts";
import type { Cell } from "./listing.ts";
import { objectsIn, relationsIn } from "./relations.ts";

export interface Listed {
  readonly columns: string;
  rows(database: string, binding: Binding): Cell[][] | Promise<Cell[][]>;
}

export const yes = (truth: boolean): string => (truth ? "YES" : "NO");

const numberColumns = "numeric_precision:int32 numeric_precision_radix:int32 numeric_scale:int32";

function numberFacts(type: DataType): Cell[] {
  if (type.kind === "decimal") return type.trimmed ? [null, 10, null] : [type.precision, 10, type.scale];
  if (type.kind === "bignumeric") return [type.precision, 10, type.scale];
  if (isFloat(type)) return [type.kind === "float32" ? 24 : 53, 2, null];
  return isInteger(type) ? [Number(type.kind.replace(/\D+/, "")), 2, 0] : [null, null, null];
}

export const typeColumns = `data_type character_maximum_length:int32 character_octet_length:int32 ${numberColumns}
  datetime_precision:int32 udt_catalog udt_schema udt_name`;

export function typeFacts(part: Declared, database: string, binding: Binding): Cell[] {
  const { type } = part;
  const { name: short, standardName } = postgresTypeOf(type);
  const own = type.kind === "record" && !part.declared ? undefined : typesIn(part)[0];
  const user = findType(own, binding);
  const fraction =
    type.kind === "date" ? 0 : /^(?:time|interval)/.test(type.kind) ? ("places" in type ? type.places : 6) : null;
  const shown =
    type.kind === "array" ? "ARRAY" : user ? "USER-DEFINED" : type.kind === "map" ? typeName(type) : standardName;
  const length = type.kind === "text" ? type.maxLength : "length" in type ? type.length : null;
  const bytes = type.kind === "text" && !user ? (length ? 4 * length : 2 ** 30) : null;
  const udt = user
    ? [shownSchema(user.home), (type.kind === "array" ? "_" : "") + localName(user)]
    : ["pg_catalog", short];
  return [shown, length, bytes, ...numberFacts(type), fraction, database, ...udt];
}

const specificColumns = "specific_catalog specific_schema specific_name";

export const objectViews: Readonly<Record<string, Listed>> = {
  sequences: {
    columns: `sequence_catalog sequence_schema sequence_name data_type ${numberColumns} start_value minimum_value maximum_value increment cycle_option`,
    rows: (database, binding) =>
      relationsIn(database, binding).flatMap(({ schema, table }) =>
        (table ? countersOf(table) : []).map((sequence) => {
          const { name, type, counter } = sequence;
          return [
            database,
            schema,
            name,
            typeName(type),
            ...numberFacts(type),
            counter.start,
            ...boundsOf(sequence).map(String),
            counter.step,
            yes(!!counter.cycles),
          ];
        }),
      ),
  },
  routines: {
    columns: `${specificColumns} routine_catalog routine_schema routine_name routine_type ${typeColumns.replaceAll("udt_", "type_udt_")}
      routine_body routine_definition external_language is_deterministic is_null_call security_type`,
    rows: (database, binding) =>
      objectsIn("routine", database, binding).map((object) => {
        const [{ schema }, { name, results, body, volatility, strict }] = [object, present(object.routine)];
        const result: Declared = results.length > 1 ? { type: { kind: "record", fields: [] } } : present(results[0]);
        return [
          ...[
            database,
            schema,
            localName(object),
            database,
            schema,
            name,
            "FUNCTION",
            ...typeFacts(result, database, binding),
          ],
          ...["SQL", body, "SQL", yes(volatility === "immutable"), yes(strict), "INVOKER"],
        ];
      }),
  },
  parameters: {
    columns: `${specificColumns} ordinal_position:int32 parameter_mode parameter_name ${typeColumns} parameter_default`,
    rows: (database, binding) =>
      objectsIn("routine", database, binding).flatMap((object) => {
        const { parameters, results } = present(object.routine);
        return [...parameters, ...results.filter(({ name }) => name)].map((slot, at) => [
          ...[
            database,
            object.schema,
            localName(object),
            at + 1,
            at < parameters.length ? "IN" : "OUT",
            slot.name || null,
          ],
          ...[...typeFacts(slot, database, binding), parameters[at]?.default],
        ]);
      }),
  },
  domains: {
    columns: `domain_catalog domain_schema domain_name ${typeColumns} domain_default`,
    rows: (database, binding) =>
      objectsIn("data type", database, binding).flatMap((object) => {
        const own = object.dataType;
        return own?.sort === "domain"
          ? [[database, object.schema, localName(object), ...typeFacts(own, database, binding), own.default]]
          : [];
      }),
  },
  domain_constraints: {
    columns:
      "constraint_catalog constraint_schema constraint_name domain_catalog domain_schema domain_name is_deferrable initially_deferred",
    rows: (database, binding) =>
      objectsIn("data type", database, binding).flatMap((object) =>
        (object.dataType?.sort === "domain" ? object.dataType.checks : []).map(({ name }) => [
          database,
          object.schema,
          name,
          database,
          object.schema,
          localName(object),
          "NO",
          "NO",
        ]),
      ),
  },
  triggers: {
    columns:
      "trigger_catalog trigger_schema trigger_name event_manipulation event_object_schema event_object_table action_statement",
    rows: () => [],
  },
};
