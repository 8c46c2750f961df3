// The statements that begin as a query does: a query, and SELECT ... INTO.
import type { CreateTable, Query } from "../../ast.ts";
import type { Parser } from "../../parser.ts";
import { parseQuery } from "../../query.ts";
import { parseTableName } from "../grammar.ts";

/** Reads up to the INTO that ends the first select list, if there is one. */
function skipToInto(parser: Parser): boolean {
  for (let depth = 0; parser.peek().kind !== "end"; parser.next()) {
    const word = parser.keyword();
    depth += Number(word === "(") - Number(word === ")");
    if (depth > 0 || /^(?:AS|DISTINCT|\.)$/.test(parser.keyword(-1))) continue;
    if (word === "INTO") return true;
    if (/^(?:FROM|WHERE|UNION|INTERSECT|EXCEPT|ORDER|LIMIT|VALUES|TABLE)$/.test(word)) break;
  }
  return false;
}

/** Takes the clause out, so that a plain query is left. */
function cutInto(parser: Parser): Pick<CreateTable, "name" | "temporary"> {
  const start = parser.position;
  parser.expect("INTO");
  const mayBeModifier = parser.keyword(1) === "TABLE" || parser.atName(1);
  if (mayBeModifier) parser.acceptOneOf("GLOBAL", "LOCAL", "UNLOGGED");
  const temporary = mayBeModifier && parser.acceptOneOf("TEMP", "TEMPORARY") !== undefined;
  parser.accept("TABLE");
  const name = parseTableName(parser);
  parser.cutFrom(start);
  return { name, temporary };
}

export function parseLeadingQuery(parser: Parser): Query | CreateTable {
  const [first, back] = [parser.peek(), parser.mark()];
  const target = skipToInto(parser) ? cutInto(parser) : undefined;
  back();
  const query = parseQuery(parser);
  if (!target) return query;
  const managed = { external: false, using: undefined, options: [], location: undefined, clustered: undefined };
  const span = parser.spanFrom(first);
  return { kind: "create-table", ...target, ...managed, ifNotExists: false, columns: [], query, span };
}
