// The tables of pg_catalog for sequences, materialized views, types and functions.

import { boundsOf } from "#lib/catalog/counter.ts";
import { localName } from "#lib/catalog/names.ts";
import { present } from "#lib/errors/assert.ts";
import { formatMoment } from "#lib/routines/time/format.ts";
import { preparedPrefix } from "#lib/session/settings.ts";
import { typeName } from "#lib/types/forms.ts";
import { typeModifierOf } from "#lib/types/postgres-types.ts";
import { asPlace, offsetAt, type Zone, zoneAbbreviations } from "#lib/types/zones.ts";
import { typeNameOf } from "../../user-types.ts";
import { flags, list, oids, owned, type PgTable, type Row, userOf } from "./columns.ts";
import { fixedOids, type PgObjects, positionsOf, typeOid } from "./objects.ts";

const sqlLanguage = 14;

export function userTypeRows(objects: PgObjects): Row[] {
  const { types, schemas, oidOf } = objects;
  return types.flatMap((type): Row[] => {
    const [own, typname, array] = [present(type.dataType), localName(type), oidOf(`type ${typeNameOf(type)}[]`)];
    const typnamespace = schemas.get(type.schema);
    const domain = own.sort === "domain" && {
      typnotnull: !own.nullable,
      typbasetype: typeOid(own, objects),
      typtypmod: typeModifierOf(own.type),
      typdefault: own.default,
    };
    return [
      {
        ...{ oid: type.oid, typname, typnamespace, typarray: array, typtype: own.sort[0], ...domain },
        ...{
          typcategory: { enum: "E", composite: "C", domain: "U" }[own.sort],
          typrelid: own.sort === "composite" ? oidOf(type.id) : 0,
        },
      },
      {
        oid: array,
        typname: `_${typname}`,
        typnamespace,
        typtype: "b",
        typcategory: "A",
        typelem: type.oid,
        typinput: "array_in",
      },
    ];
  });
}

export function domainCheckRows({ types, schemas, oidOf }: PgObjects): Row[] {
  return types.flatMap(({ oid, schema, dataType }) =>
    (dataType?.sort === "domain" ? dataType.checks : []).map(({ name, text }) => ({
      ...{ oid: oidOf(`constraint ${oid} ${name}`), conname: name, connamespace: schemas.get(schema) },
      ...{ contype: "c", contypid: oid, conbin: text },
    })),
  );
}

function sequenceRows(objects: PgObjects): Row[] {
  return objects.classes.flatMap(({ oid, schema, name, sequence }) => {
    if (!sequence) return [];
    const [{ type, counter, position }, [min, max]] = [sequence, boundsOf(sequence).map(String)];
    const { start, step, cycles = false, cache = 1 } = counter;
    return {
      ...{ seqrelid: oid, seqtypid: typeOid({ type }, objects), seqstart: start, seqincrement: step },
      ...{ seqmax: max, seqmin: min, seqcache: cache, seqcycle: cycles },
      ...{ schemaname: schema, sequencename: name, sequenceowner: userOf(objects), data_type: typeName(type) },
      ...{ start_value: start, min_value: min, max_value: max, increment_by: step, cycle: cycles, cache_size: cache },
      last_value: position.isCalled ? position.last : null,
    };
  });
}

/** Only the columns that own sequences. */
function dependencyRows({ classes }: PgObjects): Row[] {
  return classes.flatMap(({ oid, sequence }) => {
    const owner =
      sequence &&
      (sequence.table.sequence
        ? sequence.table.sequence.owner
        : { table: sequence.table.id, column: sequence.column.id });
    const of = owner && classes.find(({ table }) => table?.id === owner.table);
    if (!owner || !of?.table) return [];
    const [classid, [refobjsubid]] = [fixedOids.pg_class, positionsOf(of.table, [owner.column])];
    return {
      classid,
      objid: oid,
      objsubid: 0,
      refclassid: classid,
      refobjid: of.oid,
      refobjsubid,
      deptype: sequence.counter.always ? "i" : "a",
    };
  });
}

function routineRows(objects: PgObjects): Row[] {
  return objects.routines.map(({ oid, schema, routine }) => {
    const { name, parameters, results, givesRows, strict, volatility, body } = present(routine);
    const outputs = results.filter((each) => each.name);
    const all = [...parameters, ...outputs];
    const modes = [
      ...parameters.map(({ variadic }) => (variadic ? "v" : "i")),
      ...outputs.map(() => (givesRows ? "t" : "o")),
    ];
    const result = results.length > 1 ? { ...present(results[0]), polymorphic: "record" } : present(results[0]);
    return {
      ...{ oid, proname: name, pronamespace: objects.schemas.get(schema), prorettype: typeOid(result, objects) },
      ...{
        proretset: givesRows,
        proisstrict: strict,
        provolatile: volatility[0],
        prosrc: body,
        pronargs: parameters.length,
      },
      pronargdefaults: parameters.filter((each) => each.default).length,
      proargtypes: list(parameters.map((each) => typeOid(each, objects))),
      ...(modes.some((mode) => mode !== "i") && {
        proallargtypes: list(all.map((each) => typeOid(each, objects))),
        proargmodes: `[${modes}]`,
      }),
      ...(all.some((each) => each.name) && { proargnames: JSON.stringify(all.map((each) => each.name)) }),
    };
  });
}

function zoneRow(name: string, zone: Zone, { binding }: PgObjects): Row {
  const now = new Date(`${binding.clock.now}Z`);
  const east = offsetAt(zone, now.getTime());
  const least = Math.min(...[0, 6].map((month) => offsetAt(zone, Date.UTC(now.getUTCFullYear(), month))));
  return {
    name,
    abbrev:
      typeof zone === "number" ? name : formatMoment(`${now.getTime() + east * 1000}000`, "TZ", String(east), zone),
    utc_offset: `${east} seconds`,
    is_dst: east > least,
  };
}

export const userTables: Readonly<Record<string, PgTable>> = {
  pg_depend: {
    columns: `${oids("classid objid")} objsubid:int32 ${oids("refclassid refobjid")} refobjsubid:int32 deptype`,
    rows: dependencyRows,
  },
  pg_enum: {
    columns: `${oids("oid enumtypid")} enumsortorder:float32 enumlabel`,
    rows: ({ types, oidOf }) =>
      types.flatMap(({ oid, dataType }) =>
        (dataType?.sort === "enum" ? dataType.labels : []).map((enumlabel, at) => ({
          oid: oidOf(`label ${oid} ${enumlabel}`),
          enumtypid: oid,
          enumsortorder: at + 1,
          enumlabel,
        })),
      ),
  },
  pg_language: { columns: "oid:oid lanname", rows: () => [{ oid: sqlLanguage, lanname: "sql" }] },
  pg_matviews: {
    columns: `schemaname matviewname matviewowner tablespace ${flags("hasindexes ispopulated")} definition`,
    rows: (objects) =>
      objects.classes.flatMap(({ schema, name, table }) =>
        table?.view
          ? {
              schemaname: schema,
              matviewname: name,
              matviewowner: userOf(objects),
              hasindexes: !!table.indexes?.length,
              ispopulated: table.view.isPopulated,
              definition: table.view.text,
            }
          : [],
      ),
  },
  pg_prepared_statements: {
    columns: "name statement from_sql:boolean=true",
    rows: ({ binding }) =>
      Object.entries(binding.settings).flatMap(([key, statement]) =>
        key.startsWith(preparedPrefix) ? { name: key.slice(preparedPrefix.length + 1, -1), statement } : [],
      ),
  },
  pg_proc: {
    columns: `oid:oid proname pronamespace:oid ${owned("proowner")} prolang:oid=${sqlLanguage} prokind=f
      ${flags("prosecdef proleakproof proisstrict proretset")} provolatile proparallel=u pronargs:int16 pronargdefaults:int16
      prorettype:oid proargtypes:oid[] proallargtypes:oid[] proargmodes:text[] proargnames:text[] prosrc probin prosqlbody
      proconfig:text[] proacl:text[]`,
    rows: routineRows,
  },
  pg_sequence: {
    columns: `${oids("seqrelid seqtypid")} seqstart:int64 seqincrement:int64 seqmax:int64 seqmin:int64 seqcache:int64 seqcycle:boolean`,
    rows: sequenceRows,
  },
  pg_sequences: {
    columns: `schemaname sequencename sequenceowner data_type start_value:int64 min_value:int64 max_value:int64 increment_by:int64
      cycle:boolean cache_size:int64 last_value:int64`,
    rows: sequenceRows,
  },
  pg_timezone_abbrevs: {
    columns: "abbrev utc_offset:interval",
    rows: (objects) =>
      [...zoneAbbreviations].map(([name, zone]) => ({
        ...zoneRow(name, asPlace(zone), objects),
        abbrev: name.toUpperCase(),
      })),
  },
  pg_timezone_names: {
    columns: "name abbrev utc_offset:interval is_dst:boolean",
    rows: (objects) => [
      zoneRow("UTC", 0, objects),
      ...Intl.supportedValuesOf("timeZone").map((name) => zoneRow(name, name, objects)),
    ],
  },
};
