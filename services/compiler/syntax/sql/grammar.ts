// What SQL adds to the grammar of queries.
import { unknownName } from "#lib/errors/codes/compile.ts";
import type { FileReference, ObjectName, QueryBody } from "../ast.ts";
import { parseObjectName } from "../catalog.ts";
import type { Grammar, Parser } from "../parser.ts";
import { parseSqlExpression } from "./expression.ts";
import { sqlReserved } from "./tokens.ts";

export const sqlGrammar: Grammar = {
  dialect: "sql",
  reserved: sqlReserved,
  unsupported: new Map([..."SAVEPOINT GRANT REVOKE INHERITS".split(" ").map((keyword) => [keyword, keyword] as const)]),
  expression: parseSqlExpression,
  ownQuery: (parser) => (parser.accept("TABLE") ? parseNamedSource(parser) : undefined),
  namedSource: parseNamedSource,
};

export function parseFile(parser: Parser): FileReference {
  const span = parser.string("a quoted path");
  return { kind: "file", location: span.text, span };
}

export function parseTableName(parser: Parser): ObjectName {
  return parseObjectName(parser, "a table name");
}

function parseNamedSource(parser: Parser): QueryBody {
  if (parser.peek().kind === "string") return parseFile(parser);
  const isOnly = parser.atName(1) && parser.accept("ONLY");
  const name = parseTableName(parser);
  if (!isOnly) parser.accept("*");
  if (parser.at("(")) throw unknownName("function", name.text).at(name.span);
  return { kind: "table", name: isOnly ? { ...name, only: true } : name, span: name.span };
}
