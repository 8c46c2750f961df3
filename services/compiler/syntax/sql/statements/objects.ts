// CREATE and DROP of every kind of thing, and the trash.

import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type { CreateObject, CreateView, ObjectStatement, Purge, Restore, SqlStatement } from "../../ast.ts";
import { parseCreationHead, parseObjectName } from "../../catalog.ts";
import { parseColumnNames } from "../../from.ts";
import type { Parser } from "../../parser.ts";
import { parseQuery } from "../../query.ts";
import { parseTableName } from "../grammar.ts";
import { parseSequenceOptions } from "./counters.ts";
import { parseCreateIndex } from "./indexes.ts";
import { parseCreateFunction, parseParameters } from "./routines.ts";
import { parseCreateTable, parseInferred, parseOptions, parsePartitionSpec, spanOf } from "./tables.ts";
import { parseCreateDomain, parseCreateType } from "./user-types.ts";

const lacking = /^(?:AGGREGATE|CAST|COLLATION|OPERATOR|RULE|POLICY|PROCEDURE|TRIGGER|ROLE|USER|EXTENSION)$/;

function refuseOthers(parser: Parser, verb: string): never {
  if (!lacking.test(parser.keyword()))
    throw parser.unexpected("TABLE, VIEW, INDEX, SEQUENCE, FUNCTION, TYPE, SCHEMA or DATABASE");
  throw parser.refuse(`${verb} ${parser.keyword()}`);
}

function acceptNoData(parser: Parser): boolean {
  return !parser.accept("WITH", "DATA") && parser.accept("WITH", "NO", "DATA");
}

/** Gives any `check_option`. The others tune storage, or only matter where users have different rights. */
function parseViewOptions(parser: Parser, isMaterialized: boolean): CreateView["checkOption"] {
  let checkOption: CreateView["checkOption"];
  for (const { name, value } of parser.accept("WITH") ? parseOptions(parser) : []) {
    const level = value.toUpperCase();
    if (isMaterialized || /^security_(?:barrier|invoker)$/.test(name.text)) continue;
    if (name.text !== "check_option" || (level !== "LOCAL" && level !== "CASCADED"))
      throw parser.refuse(`this option of a view`).at(name.span);
    checkOption = level;
  }
  return checkOption;
}

function parseCheckOption(parser: Parser): CreateView["checkOption"] {
  if (!parser.accept("WITH")) return undefined;
  const level = parser.acceptOneOf("LOCAL", "CASCADED") ?? "CASCADED";
  parser.expect("CHECK", "OPTION");
  return level;
}

function parseCreateView(parser: Parser, first: Span, replaces: boolean, temporary: boolean): CreateView {
  const form = parser.acceptOneOf("MATERIALIZED", "RECURSIVE");
  const [isMaterialized, recursive] = [form === "MATERIALIZED", form === "RECURSIVE"];
  if (isMaterialized && (replaces || temporary))
    throw syntaxError("a materialized view cannot be temporary, or be replaced").at(first);
  parser.expect("VIEW");
  const { name, ifPresent } = parseCreationHead(parser, "view", replaces);
  if (recursive && !parser.at("(")) throw parser.unexpected("the names of the columns");
  const columns = parseColumnNames(parser);
  const stated = parseViewOptions(parser, isMaterialized);
  const inferred = parser.accept("INFERRED") ? parseInferred(parser) : undefined;
  parser.expect("AS");
  const query = spanOf(parser, parseQuery);
  const materialized = isMaterialized ? { isEmpty: acceptNoData(parser) } : undefined;
  const checkOption = isMaterialized ? undefined : (parseCheckOption(parser) ?? stated);
  const command = isMaterialized ? "CREATE MATERIALIZED VIEW" : "CREATE VIEW";
  const parts = { name, ifPresent, temporary, recursive, materialized, checkOption, columns, inferred, query };
  return { kind: "create-view", command, ...parts, span: parser.spanFrom(first) };
}

export function parseRefresh(parser: Parser, first: Span): ObjectStatement {
  parser.expect("MATERIALIZED", "VIEW");
  // Readers are never held up.
  parser.accept("CONCURRENTLY");
  const [name, isEmpty] = [parseTableName(parser), acceptNoData(parser)];
  return {
    kind: "object",
    command: "REFRESH MATERIALIZED VIEW",
    action: "refresh",
    name,
    isEmpty,
    span: parser.spanFrom(first),
  };
}

export function parseCreate(parser: Parser, first: Span): SqlStatement {
  const replaces = parser.accept("OR", "REPLACE");
  const container = !replaces && parser.acceptOneOf("DATABASE", "SCHEMA");
  if (container) {
    const sort = container === "SCHEMA" ? "schema" : "database";
    const definition = { sort } as CreateObject["definition"];
    const schema = { ...parseCreationHead(parser, sort, false), definition, span: parser.spanFrom(first) };
    if (sort === "schema" && parser.accept("AUTHORIZATION")) parser.label("a role");
    const elements: SqlStatement[] = [];
    while (sort === "schema" && parser.at("CREATE")) {
      if (!/^(?:TABLE|VIEW|INDEX|UNIQUE|SEQUENCE)$/.test(parser.keyword(1)))
        throw parser.refuse("this statement in CREATE SCHEMA");
      elements.push(parseCreate(parser, parser.next()));
    }
    if (elements.length === 0) return schema;
    return {
      kind: "object",
      command: "CREATE SCHEMA",
      action: "create schema",
      name: schema.name,
      schema,
      elements,
      span: parser.spanFrom(first),
    };
  }
  const unique = !replaces && parser.accept("UNIQUE", "INDEX");
  if (unique || (!replaces && parser.accept("INDEX"))) return parseCreateIndex(parser, first, unique);
  parser.acceptOneOf("GLOBAL", "LOCAL", "UNLOGGED");
  const temporary = parser.acceptOneOf("TEMP", "TEMPORARY") !== undefined;
  if (parser.at("VIEW") || parser.at("MATERIALIZED") || parser.at("RECURSIVE"))
    return parseCreateView(parser, first, replaces, temporary);
  const what =
    temporary || replaces
      ? parser.acceptOneOf(temporary ? "SEQUENCE" : "FUNCTION")
      : parser.acceptOneOf("SEQUENCE", "FUNCTION", "TYPE", "DOMAIN");
  if (what) {
    const lenient = what === "SEQUENCE" && parser.accept("IF", "NOT", "EXISTS");
    const name = parseObjectName(parser, `a name for the ${what.toLowerCase()}`);
    const action = {
      SEQUENCE: () =>
        ({ action: "create sequence", options: parseSequenceOptions(parser), temporary, lenient }) as const,
      FUNCTION: () => parseCreateFunction(parser, replaces),
      TYPE: () => parseCreateType(parser),
      DOMAIN: () => parseCreateDomain(parser),
    }[what]();
    return { kind: "object", command: `CREATE ${what}`, name, ...action, span: parser.spanFrom(first) };
  }
  const external = parser.accept("EXTERNAL");
  if (!parser.accept("TABLE")) refuseOthers(parser, "CREATE");
  const table = parseCreateTable(parser, first, { external, temporary, replaces });
  if (replaces && table.ifNotExists) throw syntaxError("OR REPLACE and IF NOT EXISTS exclude each other").at(first);
  return table;
}

export function parseDrop(parser: Parser, first: Span): SqlStatement {
  const other = parser.accept("MATERIALIZED", "VIEW")
    ? "MATERIALIZED VIEW"
    : parser.acceptOneOf("SEQUENCE", "FUNCTION", "ROUTINE", "TYPE", "DOMAIN");
  if (other) {
    const sort = other === "ROUTINE" ? "function" : (other.toLowerCase() as Lowercase<typeof other>);
    const ifExists = parser.accept("IF", "EXISTS");
    const objects = parser.list(() => ({
      name: parseObjectName(parser, `the name of the ${sort}`),
      parameters: sort === "function" && parser.at("(") ? parseParameters(parser) : undefined,
    }));
    const cascade = parser.acceptOneOf("CASCADE", "RESTRICT") === "CASCADE";
    return {
      kind: "object",
      command: `DROP ${other}`,
      action: "drop",
      sort,
      objects,
      ifExists,
      cascade,
      span: parser.spanFrom(first),
    };
  }
  const what = parser.acceptOneOf("TABLE", "VIEW", "INDEX", "SCHEMA", "DATABASE") ?? refuseOthers(parser, "DROP");
  const sort = what.toLowerCase() as Lowercase<typeof what>;
  const ifExists = parser.accept("IF", "EXISTS");
  const names = parser.list(() => parseObjectName(parser, `the name of the ${sort}`));
  const cascade = parser.acceptOneOf("CASCADE", "RESTRICT") === "CASCADE";
  if (sort === "index") return { kind: "drop-index", names, ifExists, span: parser.spanFrom(first) };
  if (sort !== "table") return { kind: "drop-objects", sort, names, ifExists, cascade, span: parser.spanFrom(first) };
  return { kind: "drop-table", names, ifExists, cascade, purge: parser.accept("PURGE"), span: parser.spanFrom(first) };
}

export function parseRestore(parser: Parser, first: Span): Restore {
  parser.expect("TABLE");
  const table = parseTableName(parser);
  const partition = parser.at("PARTITION") ? parsePartitionSpec(parser) : undefined;
  const entry = parser.accept("FROM") ? parser.string("the id of an entry of the trash").text : undefined;
  const as = parser.accept("AS") ? parseTableName(parser) : undefined;
  return { kind: "restore", table, partition, entry, as, span: parser.spanFrom(first) };
}

export function parsePurge(parser: Parser, first: Span): Purge {
  const isWhole = parser.accept("TRASH");
  if (!isWhole) parser.expect("TABLE");
  return { kind: "purge", table: isWhole ? undefined : parseTableName(parser), span: parser.spanFrom(first) };
}
