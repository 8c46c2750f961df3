// CREATE and DROP of every kind of thing, and the trash.

import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type { CreateObject, Purge, Restore, SqlStatement } from "../../ast.ts";
import { parseCreationHead, parseObjectName } from "../../catalog.ts";
import { parseColumnNames } from "../../from.ts";
import type { Parser } from "../../parser.ts";
import { parseQuery } from "../../query.ts";
import { parseTableName } from "../grammar.ts";
import { parseCreateIndex } from "./indexes.ts";
import { parseCreateTable, parseInferred, parsePartitionSpec, spanOf } from "./tables.ts";

const lacking = /^(?:MATERIALIZED|RECURSIVE|SEQUENCE|TYPE|DOMAIN|FUNCTION|PROCEDURE|TRIGGER|ROLE|USER|EXTENSION)$/;

function refuseOthers(parser: Parser, verb: string): never {
  if (!lacking.test(parser.keyword())) throw parser.unexpected("TABLE, VIEW, INDEX, SCHEMA or DATABASE");
  throw parser.refuse(`${verb} ${parser.keyword()}${parser.keyword(1) === "VIEW" ? " VIEW" : ""}`);
}

export function parseCreate(parser: Parser, first: Span): SqlStatement {
  const replaces = parser.accept("OR", "REPLACE");
  const container = !replaces && parser.acceptOneOf("DATABASE", "SCHEMA");
  if (container) {
    const sort = container === "SCHEMA" ? "schema" : "database";
    const definition = { sort } as CreateObject["definition"];
    return { ...parseCreationHead(parser, sort, false), definition, span: parser.spanFrom(first) };
  }
  const unique = !replaces && parser.accept("UNIQUE", "INDEX");
  if (unique || (!replaces && parser.accept("INDEX"))) return parseCreateIndex(parser, first, unique);
  parser.acceptOneOf("GLOBAL", "LOCAL", "UNLOGGED");
  const temporary = parser.acceptOneOf("TEMP", "TEMPORARY") !== undefined;
  if (parser.accept("VIEW")) {
    const { name, ifPresent } = parseCreationHead(parser, "view", replaces);
    const columns = parseColumnNames(parser);
    const inferred = parser.accept("INFERRED") ? parseInferred(parser) : undefined;
    parser.expect("AS");
    const query = spanOf(parser, parseQuery);
    return { kind: "create-view", name, ifPresent, temporary, columns, inferred, query, span: parser.spanFrom(first) };
  }
  const external = parser.accept("EXTERNAL");
  if (!parser.accept("TABLE")) refuseOthers(parser, "CREATE");
  const table = parseCreateTable(parser, first, { external, temporary, replaces });
  if (replaces && table.ifNotExists) throw syntaxError("OR REPLACE and IF NOT EXISTS exclude each other").at(first);
  return table;
}

export function parseDrop(parser: Parser, first: Span): SqlStatement {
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
