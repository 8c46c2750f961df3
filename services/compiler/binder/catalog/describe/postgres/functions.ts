// The functions of pg_catalog. Each looks its arguments up in a list that the compiler writes into the query.

import { localName } from "#lib/catalog/names.ts";
import { heldFiles } from "#lib/catalog/table.ts";
import type { Routine } from "#lib/catalog/user-defined.ts";
import { present } from "#lib/errors/assert.ts";
import { unknownName } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { textList } from "#lib/formats/scan-sql.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { postgresTypes } from "#lib/types/postgres-types.ts";
import { functionStatement, parametersText, resultText } from "../../../../dump/user-defined.ts";
import { unlessNull } from "../../../../functions/core/conversions.ts";
import { isUntyped } from "../../../../functions/core/literals.ts";
import { lower, nullAware, total } from "../../../../functions/core/lowering.ts";
import { alias, Overloads, type Row, row, rule } from "../../../../functions/core/overloads.ts";
import { sqlRules } from "../../../../functions/sql/types.ts";
import { type Expr, literal, trueLiteral } from "../../../../plan/expr.ts";
import { caseWhen, coalesce, fail, isNull } from "../../../../plan/operations.ts";
import { tokenize } from "../../../../syntax/lexer.ts";
import { Parser } from "../../../../syntax/parser.ts";
import { parseTableName, sqlGrammar } from "../../../../syntax/sql/grammar.ts";
import { quotedIfNeeded } from "../../../../syntax/sql/quoting.ts";
import { parseQuotedName } from "../../../../syntax/sql/statement.ts";
import { sqlLexRules } from "../../../../syntax/sql/tokens.ts";
import { parseSqlType } from "../../../../syntax/sql/types.ts";
import type { SystemFunctions } from "../../../context.ts";
import { routinesNamed } from "../../../routines/overloads.ts";
import { findObject, findTable } from "../../lookup.ts";
import { bindDeclared, typeNameOf } from "../../user-types.ts";
import type { Cell } from "../listing.ts";
import { numberedAs, printedAs } from "../registered.ts";
import { constraintDefinition, formatType, indexDefinition, keyNames } from "./definitions.ts";
import { fixedOids, type PgObject, type PgObjects, qualifiedName, typeOid } from "./objects.ts";
import { descriptions, pgTables } from "./tables.ts";
import { domainCheckRows } from "./user-tables.ts";

/** The keys, and then the value. */
type Entry = readonly Cell[];

function lookUp(name: string, keys: readonly Expr[], entries: readonly Entry[], type: DataType = types.text): Expr {
  const known = entries.filter((entry) => (entry.at(-1) ?? null) !== null);
  const [listed, values] = [
    known.map((entry) => entry.slice(0, -1).join("/")),
    known.map((entry) => String(entry.at(-1))),
  ];
  if (known.length === 0) return literal(null, type);
  const emit = (...args: string[]): string =>
    `CAST(list_extract(${textList(values)}, list_position(${textList(listed)}, concat_ws('/', ${args.join(", ")}))) AS ${kernelType(type)})`;
  return lower(name, keys, type, emit, total);
}

const typeOids = Object.values(postgresTypes).flatMap((type) => [type[0], type[1]]);
/** No value has these types here, but queries of the catalog name them. */
const catalogTypes = [
  [18, 1002, '"char"'],
  [24, 1008, "regproc"],
  [2205, 2210, "regclass"],
  [2206, 2211, "regtype"],
] as const;
const constant =
  (value: Cell, type: DataType = types.text): (() => Expr) =>
  () =>
    literal(value ?? null, type);

function typeNames({ types: own, oidOf, binding }: PgObjects): Entry[] {
  const shown = (type: PgObject): string =>
    (binding.session?.schemas.includes(type.schema) ? [localName(type)] : [type.schema, localName(type)])
      .map(quotedIfNeeded)
      .join(".");
  return [
    ...typeOids.map((oid) => [oid, formatType(oid)]),
    ...catalogTypes.flatMap(([oid, arrayOid, name]) => [
      [oid, name],
      [arrayOid, `${name}[]`],
    ]),
    ...own.flatMap((type) => [
      [type.oid, shown(type)],
      [oidOf(`type ${typeNameOf(type)}[]`), `${shown(type)}[]`],
    ]),
  ];
}

/** Puts a length, or a precision and scale, into a type's name. */
function withModifier(name: Expr, oid: Expr, modifier: Expr): Expr {
  const template = (text: string, given: string, packed: string): string => {
    const size = `CASE WHEN ${text} LIKE 'numeric%' THEN ((${packed} - 4) >> 16) || ',' || (xor((${packed} - 4) & 2047, 1024) - 1024)
      WHEN ${text} LIKE 'character%' THEN CAST(${packed} - 4 AS VARCHAR) ELSE CAST(${packed} & 65535 AS VARCHAR) END`;
    const sized = `regexp_replace(${text}, '( with.*|\\[\\])?$', '(' || ${size} || ')\\1')`;
    return `CASE WHEN ${text} IS NULL THEN CASE WHEN ${given} = 0 THEN '-' WHEN ${given} > 0 THEN '???' END
      WHEN ${packed} >= CASE WHEN ${text} SIMILAR TO '(numeric|character).*' THEN 4 ELSE 0 END AND regexp_matches(${text}, '^(numeric|character|time|bit|interval)') THEN ${sized} ELSE ${text} END`;
  };
  return lower("format_type", [name, oid, modifier], types.text, template, nullAware);
}

function prettySize(bytes: string): string {
  const arms = ["bytes", "kB", "MB", "GB", "TB"].map((unit, at) => {
    const size = `CAST(round(${bytes} / ${1024 ** at}) AS BIGINT)`;
    return `WHEN abs(${size}) < 10240 THEN ${size} || ' ${unit}'`;
  });
  return `CASE ${arms.join(" ")} ELSE CAST(round(${bytes} / ${1024 ** 5}) AS BIGINT) || ' PB' END`;
}

function serialSequences(classes: PgObjects["classes"]): Entry[] {
  const tables = new Map(classes.map((each) => [each.table?.id, each]));
  return classes.flatMap((own) => {
    if (!own.sequence) return [];
    const { table, column } = own.sequence;
    const owner = table.sequence ? table.sequence.owner : { table: table.id, column: column.id };
    const of = owner && tables.get(owner.table);
    const name = of?.table?.columns.find(({ id }) => id === owner?.column)?.name;
    return of ? [false, true].map((always) => [qualifiedName(of, always), name, qualifiedName(own, true)]) : [];
  });
}

function rowsFor(objects: PgObjects): Row[] {
  const { classes, constraints, binding } = objects;
  const byOid = (signature: string, entries: () => Entry[], type?: DataType): Row =>
    rule(signature, (oid) => lookUp(signature, [present(oid)], entries(), type));
  const comments = (): Entry[] =>
    descriptions(objects).map(({ objoid, objsubid, description }) => [objoid, objsubid, description]);
  const ofRoutines = (signature: string, text: (routine: Routine, object: PgObject) => string): Row =>
    byOid(signature, () => objects.routines.map((each) => [each.oid, text(present(each.routine), each)]));
  const indexTexts = (): Entry[] =>
    classes.flatMap((each) =>
      each.index ? [indexDefinition(each), ...keyNames(each)].map((text, at) => [each.oid, at, text]) : [],
    );
  const zero = literal(0, types.int32);
  const sizes = (): Entry[] =>
    classes.map(({ oid, table }) => [oid, heldFiles(table ?? { files: [] }).reduce((sum, { size }) => sum + size, 0)]);
  const forms = [
    byOid("pg_table_is_visible(int64)", () => classes.map(({ oid, isVisible }) => [oid, isVisible]), types.boolean),
    byOid("pg_table_size(int64, text?)", sizes, types.int64),
    byOid("pg_get_viewdef(int64, any?)", () =>
      classes.map(({ oid, view, table }) => [oid, view?.definition?.text ?? table?.view?.text]),
    ),
    byOid("pg_get_constraintdef(int64, boolean?)", () => [
      ...constraints.map((each) => [each.oid, constraintDefinition(each)]),
      ...domainCheckRows(objects).map(({ oid, conbin }) => [oid, `CHECK (${conbin})`]),
    ]),
    rule("pg_get_indexdef(int64, int64?, boolean?)", (oid, key = zero) =>
      lookUp("pg_get_indexdef", [present(oid), key], indexTexts()),
    ),
    rule("obj_description(int64, text?)", (oid) => lookUp("description", [present(oid), zero], comments())),
    rule("col_description(int64, int64)", (...keys) => lookUp("description", keys, comments())),
    rule("format_type(int64, int32)", (oid, modifier) =>
      withModifier(lookUp("format_type", [present(oid)], typeNames(objects)), present(oid), present(modifier)),
    ),
    ofRoutines("pg_get_function_arguments(int64)", parametersText),
    ofRoutines("pg_get_function_identity_arguments(int64)", (routine) =>
      parametersText({ ...routine, parameters: routine.parameters.map((each) => ({ ...each, default: undefined })) }),
    ),
    ofRoutines("pg_get_function_result(int64)", resultText),
    ofRoutines("pg_get_functiondef(int64)", (_, object) =>
      functionStatement(object).replace("CREATE", "CREATE OR REPLACE"),
    ),
    rule("pg_get_viewdef(text, boolean?)", (name) =>
      present(systemFunctions(objects).call("pg_get_viewdef", [registered(objects, "regclass", present(name))])),
    ),
    rule("pg_get_serial_sequence(text, text)", (...names) =>
      lookUp("serial sequence", names, serialSequences(classes)),
    ),
    rule("pg_get_expr(text, int64, boolean?)", (text) => present(text)),
    rule("pg_get_userbyid(int64)", (oid) =>
      unlessNull(present(oid), literal(binding.session?.user ?? null, types.text)),
    ),
    rule("pg_encoding_to_char(int32)", constant("UTF8")),
    rule("pg_client_encoding()", constant("UTF8")),
    rule("pg_is_in_recovery()", constant(false, types.boolean)),
    rule("pg_relation_is_publishable(int64)", constant(false, types.boolean)),
    rule("pg_type_is_visible(int64)", (oid) => {
      const hidden = [...objects.types, ...objects.routines].filter(
        ({ schema }) => !["pg_temp", ...(binding.session?.schemas ?? [])].includes(schema),
      );
      return coalesce(
        lookUp(
          "visible",
          [present(oid)],
          hidden.map((each) => [each.oid, false]),
          types.boolean,
        ),
        trueLiteral,
      );
    }),
    // A session sees only what it may read.
    rule("has_table_privilege(any, any, any?, any?)", (...args) =>
      lower(
        "privilege",
        args,
        types.boolean,
        (...sqls) => `CASE WHEN ${sqls.map((sql) => `${sql} IS NOT NULL`).join(" AND ")} THEN true END`,
        total,
      ),
    ),
    // There are no roles but the users themselves.
    rule("pg_has_role(any, any, any?)", (...args) => {
      const [user, role, privilege] =
        args.length === 3 ? args : [literal(binding.session?.user ?? null, types.text), ...args];
      const names = [user, role].map((each) =>
        present(each).type.kind === "text"
          ? present(each)
          : present(systemFunctions(objects).call("pg_get_userbyid", [present(each)])),
      );
      return lower(
        "has role",
        [...names, present(privilege)],
        types.boolean,
        (a, b, given) => `CASE WHEN ${given} IS NOT NULL THEN ${a} = ${b} END`,
        total,
      );
    }),
    rule("pg_get_ruledef(int64, any?)", constant(null)),
    row("pg_size_pretty(int64): text", prettySize, total),
  ];
  const like = (original: string, names: string): [string, string][] =>
    names.split(" ").map((name) => [name, original]);
  return alias(
    forms,
    Object.fromEntries([
      ...like("pg_table_size", "pg_relation_size pg_total_relation_size"),
      ...like("pg_type_is_visible", "pg_function_is_visible"),
      ...like("has_table_privilege", "has_schema_privilege has_database_privilege has_any_column_privilege"),
      ...like(
        "has_table_privilege",
        "has_type_privilege has_sequence_privilege has_function_privilege has_column_privilege",
      ),
      ...like(
        "pg_get_ruledef",
        "pg_get_triggerdef pg_get_function_sqlbody pg_get_statisticsobjdef_columns pg_get_partkeydef shobj_description pg_tablespace_location",
      ),
    ]),
  );
}

/** The name must be spelled as the catalog prints it. */
function numberOf(name: Expr, entries: readonly Entry[]): Expr {
  const found = lookUp(
    "number of a name",
    [name],
    entries.map((entry) => entry.toReversed()),
    types.int64,
  );
  const message = lower(
    "unknown name",
    [name],
    types.text,
    (text) => `'nothing in the catalog is called ' || ${text}`,
    total,
  );
  return caseWhen(
    [[isNull(name), literal(null, types.int64)]],
    coalesce(found, fail(invalidValue, message, types.int64)),
  );
}

/** A name in quotes becomes its number, and a number becomes its name. */
function registered(objects: PgObjects, type: string, value: Expr, mayBeMissing = false): Expr {
  const { classes, schemas, binding, oidOf } = objects;
  const text =
    value.kind === "literal" && value.type.kind === "text" && !/^\d+$/.test(value.value ?? "0") && value.value;
  const [routine] =
    type === "regproc" && text && /^[\w."]+$/.test(text)
      ? routinesNamed(parseQuotedName(text, { start: 0, end: 0 }), binding)
      : [];
  if (routine) return printedAs(literal(oidOf(routine.id), types.uint32), routine.routine.name);
  if (type === "regproc")
    return text ? literal(text.replace("pg_catalog.", ""), types.text) : binding.library.cast(value, types.text, true);
  if (!text) {
    const names: Readonly<Record<string, () => Entry[]>> = {
      regclass: () => classes.map((each) => [each.oid, qualifiedName(each)]),
      regtype: () => typeNames(objects),
      regnamespace: () => [...schemas].map(([name, oid]) => [oid, name]),
    };
    const entries = present(names[type])();
    const qualified = type === "regclass" ? classes.map((each) => [each.oid, qualifiedName(each, true)]) : [];
    const oid =
      value.type.kind === "text" && !isUntyped(value)
        ? numberOf(value, [...entries, ...qualified])
        : binding.library.assign(value, types.int64);
    return numberedAs(coalesce(lookUp(type, [oid], entries), binding.library.cast(oid, types.text, true)), oid);
  }
  // Its errors would point into the quoted text.
  const parser = new Parser(
    tokenize(text, sqlLexRules).map((token) => ({ ...token, start: 0, end: 0 })),
    sqlGrammar,
  );
  if (type === "regtype") {
    const oid = typeOid(bindDeclared(parseSqlType(parser), binding), objects);
    return printedAs(literal(oid, types.uint32), String(typeNames(objects).find(([own]) => own === oid)?.[1]));
  }
  const name = parseTableName(parser);
  const [entry, bare] = [
    findTable(name, binding) ?? findObject("view", name, binding),
    name.text.replace("pg_catalog.", ""),
  ];
  const system = bare === "pg_class" ? fixedOids.pg_class : Object.hasOwn(pgTables, bare) ? oidOf(bare) : undefined;
  const oid =
    type === "regnamespace"
      ? schemas.get(name.text)
      : entry
        ? oidOf(entry.id)
        : (system ??
          classes.find((each) => (each.name === bare && each.isVisible) || `${each.schema}.${each.name}` === bare)
            ?.oid);
  if (oid === undefined && !mayBeMissing) throw unknownName(type === "regclass" ? "table" : "schema", name.text);
  const found = type === "regclass" && classes.find((each) => each.oid === oid);
  return oid === undefined
    ? literal(null, types.uint32)
    : printedAs(literal(oid, types.uint32), found ? qualifiedName(found) : bare);
}

export function systemFunctions(objects: PgObjects): SystemFunctions {
  const toClass = rule("to_regclass(text)", (name) => registered(objects, "regclass", present(name), true));
  const overloads = new Overloads([...rowsFor(objects), toClass], sqlRules);
  return {
    call: (name, args) => (overloads.has(name) ? overloads.call("function", name, args) : undefined),
    cast: (value, type) => registered(objects, type, value),
  };
}
