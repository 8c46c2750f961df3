// CREATE INDEX and REINDEX.

import type { Span } from "#lib/errors/source.ts";
import type { CreateIndex, Name, Reindex } from "../../ast.ts";
import { parseObjectName } from "../../catalog.ts";
import { parseColumnNames } from "../../from.ts";
import type { Parser } from "../../parser.ts";
import { parseTableName } from "../grammar.ts";
import { acceptCollation } from "../types.ts";

/** An index only finds rows, so the direction changes nothing. */
function parseKey(parser: Parser): Name {
  const name = parser.atName() ? parser.name("a column name") : undefined;
  acceptCollation(parser);
  parser.acceptOneOf("ASC", "DESC");
  if (parser.acceptOneOf("NULLS", "NULL") && !parser.accept("FIRST")) parser.expect("LAST");
  if (!name || !(parser.at(",") || parser.at(")"))) throw parser.refuse("an index on an expression");
  return name;
}

/** After `CREATE [UNIQUE] INDEX`. */
export function parseCreateIndex(parser: Parser, first: Span, unique: boolean): CreateIndex {
  parser.accept("CONCURRENTLY");
  const ifNotExists = parser.accept("IF", "NOT", "EXISTS");
  const name = parser.at("ON") && !ifNotExists ? undefined : parser.name("a name for the index");
  parser.expect("ON");
  parser.accept("ONLY");
  const table = parseTableName(parser);
  if (parser.accept("USING") && !parser.acceptOneOf("BTREE", "HASH", "TWO_LEVEL_BIN_TREE"))
    throw parser.refuse("this kind of index").hinting("leave out USING");
  const columns = parser.bracketed(() => parser.list(() => parseKey(parser)));
  // Rows are read from the table, so an index need not carry their other columns.
  if (parser.accept("INCLUDE")) parseColumnNames(parser);
  if (parser.at("WHERE")) throw parser.refuse("a partial index");
  return { kind: "create-index", name, table, columns, unique, ifNotExists, span: parser.spanFrom(first) };
}

export function parseReindex(parser: Parser, first: Span): Reindex {
  const isTable = parser.accept("TABLE");
  if (!isTable) parser.expect("INDEX");
  return { kind: "reindex", isTable, name: parseObjectName(parser, "a name"), span: parser.spanFrom(first) };
}
