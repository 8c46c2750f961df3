// CREATE INDEX and REINDEX.

import type { Span } from "#lib/errors/source.ts";
import type { CreateIndex, Name, Reindex } from "../../ast.ts";
import { parseObjectName } from "../../catalog.ts";
import { parseColumnNames } from "../../from.ts";
import type { Parser } from "../../parser.ts";
import { parseTableName } from "../grammar.ts";
import { parseSqlPrimary } from "../primary.ts";
import { acceptCollation } from "../types.ts";
import { parseOptions, spanOf } from "./tables.ts";

/** An index only finds rows, so the direction and the class of operators change nothing. */
function parseKey(parser: Parser): Name | Span {
  const isColumn = parser.atName() && parser.keyword(1) !== "(" && parser.keyword(1) !== ".";
  const key = isColumn ? parser.name("a column name") : spanOf(parser, parseSqlPrimary);
  acceptCollation(parser);
  if (/_OPS$/.test(parser.keyword())) parser.next();
  parser.acceptOneOf("ASC", "DESC");
  if (parser.acceptOneOf("NULLS", "NULL") && !parser.accept("FIRST")) parser.expect("LAST");
  return key;
}

/** After `CREATE [UNIQUE] INDEX`. */
export function parseCreateIndex(parser: Parser, first: Span, unique: boolean): CreateIndex {
  parser.accept("CONCURRENTLY");
  const ifNotExists = parser.accept("IF", "NOT", "EXISTS");
  const name = parser.at("ON") && !ifNotExists ? undefined : parser.name("a name for the index");
  parser.expect("ON");
  parser.accept("ONLY");
  const table = parseTableName(parser);
  const using = parser.accept("USING")
    ? parser.acceptOneOf("BTREE", "HASH", "TWO_LEVEL_BIN_TREE", "BRIN", "GIN", "GIST", "SPGIST")
    : "BTREE";
  if (!using) throw parser.refuse("this kind of index").hinting("leave out USING");
  const method = /^(?:HASH|TWO)/.test(using) ? "btree" : using.toLowerCase();
  const keys = parser.bracketed(() => parser.list(() => parseKey(parser)));
  // Rows are read from the table, so an index need not carry their other columns.
  if (parser.accept("INCLUDE")) parseColumnNames(parser);
  const nullsClash = parser.accept("NULLS", "NOT", "DISTINCT");
  parser.accept("NULLS", "DISTINCT");
  if (parser.accept("WITH")) parseOptions(parser);
  const where = parser.accept("WHERE") ? spanOf(parser, () => parser.expression()) : undefined;
  return {
    kind: "create-index",
    name,
    table,
    method,
    keys,
    where,
    unique,
    nullsClash,
    ifNotExists,
    span: parser.spanFrom(first),
  };
}

export function parseReindex(parser: Parser, first: Span): Reindex {
  const isTable = parser.accept("TABLE");
  if (!isTable) parser.expect("INDEX");
  return { kind: "reindex", isTable, name: parseObjectName(parser, "a name"), span: parser.spanFrom(first) };
}
