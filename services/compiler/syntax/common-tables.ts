import type { CommonTable, Name, Query } from "./ast.ts";
import { parseColumnNames } from "./from.ts";
import type { Parser } from "./parser.ts";
import { parseQuery } from "./query.ts";

/** `parseOther` reads a definition that is no query, if one stands there. */
export function parseCommonTables<Other extends object = never>(
  parser: Parser,
  parseOther: () => Other | undefined = () => undefined,
): Pick<Query, "recursive"> & { commonTables: (CommonTable | (Pick<CommonTable, "name" | "columns"> & Other))[] } {
  if (!parser.isSql || !parser.accept("WITH")) return { commonTables: [] };
  const recursive = parser.atName(1) && parser.accept("RECURSIVE");
  const commonTables = parser.list(() => {
    const name = parser.name("a name for the common table");
    const columns = parseColumnNames(parser);
    parser.expect("AS");
    if (!parser.accept("MATERIALIZED")) parser.accept("NOT", "MATERIALIZED");
    const body = parser.bracketed(() => parseOther() ?? { query: parseQuery(parser) });
    return { name, columns, ...body, search: parseSearch(parser), cycle: parseCycle(parser) };
  });
  return { commonTables, recursive };
}

function parseKeysAndColumn(parser: Parser): [keys: Name[], column: Name] {
  const keys = parser.list(() => parser.name("a column name"));
  parser.expect("SET");
  return [keys, parser.name("a column name")];
}

function parseSearch(parser: Parser): CommonTable["search"] {
  if (!parser.accept("SEARCH")) return undefined;
  const depthFirst = parser.accept("DEPTH");
  parser.expect(...(depthFirst ? [] : ["BREADTH"]), "FIRST", "BY");
  const [keys, column] = parseKeysAndColumn(parser);
  return { depthFirst, keys, column };
}

function parseCycle(parser: Parser): CommonTable["cycle"] {
  if (!parser.accept("CYCLE")) return undefined;
  const [keys, mark] = parseKeysAndColumn(parser);
  const values = parser.accept("TO") ? [parser.expression()] : undefined;
  if (values) parser.expect("DEFAULT");
  values?.push(parser.expression());
  parser.expect("USING");
  return { keys, mark, values, path: parser.name("a column name") };
}
