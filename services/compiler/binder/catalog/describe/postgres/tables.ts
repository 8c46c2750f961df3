// The tables of pg_catalog that clients read. Those of features that Orrery lacks are empty.

import type { Enforcement } from "#lib/catalog/table.ts";
import { rowsIn } from "#lib/catalog/table.ts";
import { allSettings } from "#lib/session/definitions.ts";
import { postgresTypeOf, postgresTypes, typeModifierOf } from "#lib/types/postgres-types.ts";
import { databaseNames, objectsIn } from "../relations.ts";
import { flags, list, oids, owned, type PgTable, type Row, userOf } from "./columns.ts";
import { indexDefinition } from "./definitions.ts";
import { fixedOids, type PgClass, type PgObjects, positionsOf, typeOid } from "./objects.ts";
import { domainCheckRows, userTables, userTypeRows } from "./user-tables.ts";

const lengths: Readonly<Record<string, number>> = {
  ...{ bool: 1, int2: 2, int4: 4, int8: 8, float4: 4, float8: 8, oid: 4, name: 64, uuid: 16 },
  ...{ date: 4, time: 8, timetz: 12, timestamp: 8, timestamptz: 8, interval: 16 },
};
const categories = {
  R: /range$/,
  B: /^bool/,
  N: /^(?:int\d$|float|numeric|oid)/,
  S: /^(?:text|name|\w+char)/,
  D: /^(?:date|time)/,
  T: /^interval/,
  P: /^record/,
};

function typeRows(): Row[] {
  return Object.entries(postgresTypes).flatMap(([typname, [oid, array]]) => {
    const typcategory = Object.entries(categories).find(([, pattern]) => pattern.test(typname))?.[0] ?? "U";
    return [
      {
        oid,
        typname,
        typcategory,
        typarray: array,
        typlen: lengths[typname],
        typinput: `${typname}in`,
        typreceive: `${typname}recv`,
      },
      {
        oid: array,
        typname: `_${typname}`,
        typcategory: "A",
        typelem: oid,
        typinput: "array_in",
        typreceive: "array_recv",
      },
    ].map((row): Row => ({ ...row, typtype: typname === "record" ? "p" : "b" }));
  });
}

function classRow(
  { oid, name, schema, kind, columns, table }: PgClass,
  { schemas }: PgObjects,
  indexed: Set<number>,
): Row {
  return {
    ...{ oid, relname: name, relnamespace: schemas.get(schema), relkind: kind, relnatts: columns.length },
    relam: kind === "i" ? fixedOids.btree : /[rm]/.test(kind) ? fixedOids.heap : 0,
    relispopulated: table?.view?.isPopulated,
    reltuples: table && (table.external ? table.analysis?.rows : rowsIn(table.files)),
    relhasindex: indexed.has(oid),
    relpersistence: schema === "pg_temp" ? "t" : "p",
    relchecks: table?.constraints?.filter(({ check }) => check).length,
  };
}

function ofColumns(
  rowsOf: (column: PgClass["columns"][number], number: number, owner: PgClass, objects: PgObjects) => Row[],
): PgTable["rows"] {
  return (objects) =>
    objects.classes.flatMap((owner) => owner.columns.flatMap((column, at) => rowsOf(column, at + 1, owner, objects)));
}

const actionCodes: Readonly<Record<string, string>> = {
  restrict: "r",
  cascade: "c",
  "set null": "n",
  "set default": "d",
};

function enforcementOf({ timing, unvalidated }: Enforcement): Row {
  return { condeferrable: !!timing, condeferred: timing === "deferred", convalidated: !unvalidated };
}

function foreignKeyRows(
  { oid, schema, table }: PgClass,
  { constraints, schemas, oidOf }: Pick<PgObjects, "constraints" | "schemas" | "oidOf">,
): Row[] {
  return (table?.foreignKeys ?? []).flatMap(
    ({ name, columns, table: id, keys, onUpdate = "", onDelete = "", ...rest }) => {
      const isKey = (own: readonly number[]): boolean =>
        own.length === keys.length && own.every((key) => keys.includes(key));
      const referred = constraints.find(({ of, index, columns }) => of.table?.id === id && index && isKey(columns));
      if (!table || !referred?.of.table) return [];
      return {
        ...{ oid: oidOf(`constraint ${oid} ${name}`), conname: name, connamespace: schemas.get(schema), contype: "f" },
        ...{ conrelid: oid, conkey: list(positionsOf(table, columns)), conindid: referred.index?.oid },
        ...{
          confrelid: referred.of.oid,
          confkey: list(positionsOf(referred.of.table, keys)),
          confmatchtype: rest.matchesFully ? "f" : "s",
        },
        ...enforcementOf(rest),
        ...{
          confupdtype: actionCodes[onUpdate.toLowerCase()] ?? "a",
          confdeltype: actionCodes[onDelete.toLowerCase()] ?? "a",
        },
      };
    },
  );
}

export function descriptions({ classes, types, routines, schemas, binding }: PgObjects): Row[] {
  const ownSchemas = objectsIn("schema", binding.home.database, binding).map((each) => ({
    ...each,
    oid: schemas.get(each.schema),
  }));
  const others = Object.entries({ 1247: types, 1255: routines, 2615: ownSchemas }).flatMap(([classoid, all]) =>
    all.flatMap(({ oid, comment }) => (comment ? { objoid: oid, classoid, objsubid: 0, description: comment } : [])),
  );
  const own = classes.flatMap(({ oid, name, table, view, index, columns }) =>
    [table ?? view ?? index?.of.table?.indexes?.find((each) => each.name === name), ...columns].flatMap(
      (each, objsubid) => (each?.comment ? { objoid: oid, objsubid, description: each.comment } : []),
    ),
  );
  return [...own, ...others];
}

const roles: PgTable = {
  columns: `${owned("oid")} rolname ${flags("rolsuper rolcreaterole rolreplication rolbypassrls")} rolinherit:boolean=true
    rolcreatedb:boolean=true rolcanlogin:boolean=true rolconnlimit:int32=-1 rolvaliduntil:timestamptz rolconfig:text[]`,
  rows: (objects) => [{ rolname: userOf(objects) }],
};

export const pgTables: Readonly<Record<string, PgTable>> = {
  ...userTables,
  pg_database: {
    columns: `oid:oid datname ${owned("datdba")} encoding:int32=6 datlocprovider=c ${flags("datistemplate")} datallowconn:boolean=true
      datconnlimit:int32=-1 ${oids("dattablespace")} datcollate=C datctype=C.UTF-8 daticulocale datacl:text[]`,
    rows: ({ binding, oidOf }) =>
      databaseNames(binding).map((datname) => ({ oid: oidOf(`database ${datname}`), datname })),
  },
  pg_namespace: {
    columns: `oid:oid nspname ${owned("nspowner")} nspacl:text[]`,
    rows: ({ schemas }) => [...schemas].map(([nspname, oid]) => ({ oid, nspname })),
  },
  pg_class: {
    columns: `oid:oid relname ${oids("relnamespace reltype reloftype")} ${owned("relowner")} ${oids("relam relfilenode reltablespace")}
      relpages:int32=0 reltuples:float32=-1 ${oids("reltoastrelid")} ${flags("relhasindex relisshared")} relpersistence relkind
      relnatts:int16 relchecks:int16=0 ${flags("relhasrules relhastriggers relhassubclass relrowsecurity relforcerowsecurity")}
      relispopulated:boolean=true relreplident=d ${flags("relispartition")} relacl:text[] reloptions:text[] relpartbound`,
    rows(objects) {
      const indexed = new Set(objects.classes.flatMap(({ index }) => index?.of.oid ?? []));
      return objects.classes.map((each) => classRow(each, objects, indexed));
    },
  },
  pg_attribute: {
    columns: `attrelid:oid attname atttypid:oid attstattarget:int32=-1 attlen:int16=-1 attnum:int16 attndims:int32=0 atttypmod:int32
      attstorage=p attcompression= ${flags("attnotnull atthasdef")} attidentity= attgenerated= ${flags("attisdropped")}
      attislocal:boolean=true attinhcount:int32=0 ${oids("attcollation")} attacl:text[] attoptions:text[] attfdwoptions:text[]`,
    rows: ofColumns(
      (
        { name, type, declared, nullable, counter, generated, default: fallback = generated?.text },
        attnum,
        { oid },
        objects,
      ) => [
        {
          ...{ attrelid: oid, attname: name, attnum, attnotnull: !nullable, atthasdef: fallback !== undefined },
          ...{
            atttypid: typeOid({ type, declared }, objects),
            attlen: lengths[postgresTypeOf(type).name],
            atttypmod: declared ? -1 : typeModifierOf(type),
          },
          attidentity: counter && (counter.always ? "a" : "d"),
          attgenerated: generated && "s",
          attndims: Number(type.kind === "array"),
        },
      ],
    ),
  },
  pg_attrdef: {
    columns: `${oids("oid adrelid")} adnum:int16 adbin`,
    rows: ofColumns(({ generated, default: adbin = generated?.text }, adnum, { oid }) =>
      adbin === undefined ? [] : [{ adrelid: oid, adnum, adbin }],
    ),
  },
  pg_type: {
    columns: `oid:oid typname typnamespace:oid=${fixedOids.pg_catalog} ${owned("typowner")} typlen:int16=-1 typtype typcategory
      typisdefined:boolean=true typdelim=, ${oids("typrelid typelem typarray")} typinput typreceive ${flags("typnotnull")}
      ${oids("typbasetype")} typtypmod:int32=-1 typndims:int32=0 ${oids("typcollation")} typdefault typacl:text[]`,
    rows: (objects) => [...typeRows(), ...userTypeRows(objects)],
  },
  pg_index: {
    columns: `${oids("indexrelid indrelid")} indnatts:int16 indnkeyatts:int16
      ${flags("indisunique indnullsnotdistinct indisprimary indisexclusion indisclustered indisreplident")} indimmediate:boolean=true
      indisvalid:boolean=true indisready:boolean=true indkey:int2vector indoption:int2vector indexprs indpred`,
    rows: ({ classes }) =>
      classes.flatMap(({ oid, index }) => {
        if (!index) return [];
        const { of, keys, kind, written } = index;
        return {
          ...{
            indpred: written?.where,
            indexrelid: oid,
            indrelid: of.oid,
            indisunique: kind !== undefined,
            indisprimary: kind === "primary key",
          },
          ...{
            indnatts: keys.length,
            indnkeyatts: keys.length,
            indkey: list(keys),
            indoption: list(keys.map(() => 0)),
          },
        };
      }),
  },
  pg_constraint: {
    columns: `oid:oid conname connamespace:oid contype ${flags("condeferrable condeferred")} convalidated:boolean=true
      ${oids("conrelid contypid conindid conparentid confrelid")} confupdtype confdeltype confmatchtype conislocal:boolean=true
      conkey:int16[] confkey:int16[] conbin`,
    rows: (objects) => [
      ...domainCheckRows(objects),
      ...objects.constraints.map(({ oid, name, kind, of, index, keys, check, ...rest }) => ({
        ...enforcementOf(rest),
        ...{ oid, conname: name, connamespace: objects.schemas.get(of.schema), contype: kind[0], conrelid: of.oid },
        ...{ conindid: index?.oid, conkey: list(keys), conbin: check?.text },
      })),
      ...objects.classes.flatMap((of) => foreignKeyRows(of, objects)),
    ],
  },
  pg_description: {
    columns: `objoid:oid classoid:oid=${fixedOids.pg_class} objsubid:int32 description`,
    rows: descriptions,
  },
  pg_am: {
    columns: "oid:oid amname amtype",
    rows: () => [
      { oid: fixedOids.heap, amname: "parquet", amtype: "t" },
      { oid: fixedOids.btree, amname: "btree", amtype: "i" },
    ],
  },
  pg_roles: roles,
  pg_user: {
    columns: `usename ${owned("usesysid")} ${flags("usecreatedb usesuper userepl usebypassrls")} passwd valuntil:timestamptz useconfig:text[]`,
    rows: (objects) => [{ usename: userOf(objects) }],
  },
  pg_settings: {
    columns: "name setting unit category short_desc",
    rows: ({ binding }) => allSettings(binding.settings).map(({ name, value }) => ({ name, setting: value })),
  },
  pg_tables: {
    columns: `schemaname tablename tableowner tablespace ${flags("hasindexes hasrules hastriggers rowsecurity")}`,
    rows: (objects) =>
      objects.classes.flatMap(({ schema, name, table, kind }) =>
        table && kind === "r"
          ? { schemaname: schema, tablename: name, tableowner: userOf(objects), hasindexes: !!table.indexes?.length }
          : [],
      ),
  },
  pg_views: {
    columns: "schemaname viewname viewowner definition",
    rows: (objects) =>
      objects.classes.flatMap(({ schema, name, view }) =>
        view
          ? { schemaname: schema, viewname: name, viewowner: userOf(objects), definition: view.definition?.text }
          : [],
      ),
  },
  pg_indexes: {
    columns: "schemaname tablename indexname tablespace indexdef",
    rows: ({ classes }) =>
      classes.flatMap((each) =>
        each.index
          ? {
              schemaname: each.schema,
              tablename: each.index.of.name,
              indexname: each.name,
              indexdef: indexDefinition(each),
            }
          : [],
      ),
  },
  pg_auth_members: { columns: `${oids("roleid member grantor")} ${flags("admin_option")}` },
  pg_collation: { columns: `oid:oid collname ${oids("collnamespace")}` },
  pg_extension: { columns: `${oids("oid extnamespace")} extname extversion` },
  pg_inherits: { columns: `${oids("inhrelid inhparent")} inhseqno:int32 ${flags("inhdetachpending")}` },
  pg_policy: {
    columns: `${oids("oid polrelid")} polname polcmd ${flags("polpermissive")} polroles:oid[] polqual polwithcheck`,
  },
  pg_publication: { columns: `oid:oid pubname ${flags("puballtables")}` },
  pg_publication_namespace: { columns: oids("oid pnpubid pnnspid") },
  pg_publication_rel: { columns: `${oids("oid prpubid prrelid")} prqual prattrs:int16[]` },
  pg_range: { columns: oids("rngtypid rngsubtype rngmultitypid") },
  pg_rewrite: { columns: `${oids("oid ev_class")} rulename ev_enabled` },
  pg_shdescription: { columns: `${oids("objoid classoid")} description` },
  pg_statistic_ext: { columns: `${oids("oid stxrelid stxnamespace")} stxname stxstattarget:int32 stxkind:text[]` },
  pg_tablespace: { columns: "oid:oid spcname" },
  pg_trigger: { columns: `${oids("oid tgrelid tgconstraint tgparentid")} tgname tgenabled ${flags("tgisinternal")}` },
};
