// The query grammar that both dialects share.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { CommonTable, Expression, Query, QueryBody, Select, SelectItem, SetOperation, Values } from "./ast.ts";
import { parseAlias, parseColumnNames, parseFrom } from "./from.ts";
import type { Parser } from "./parser.ts";
import { parseOrderBy, parseWindowSpec } from "./window.ts";

const scopeOnly = ["EXTRACT", "SSTREAM", "PROCESS", "REDUCE", "COMBINE"];
const queryKeywords = new Set(["SELECT", "WITH", "VALUES", ...scopeOnly]);
const queryContinuations = new Set([")", "UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT", "OFFSET", "FETCH"]);

/** Whether a query starts here. `((SELECT 1) UNION ...)` holds one; `((SELECT 1) + 2)` does not. */
export function atQuery(parser: Parser, ahead = 0): boolean {
  let opened = 0;
  while (parser.keyword(ahead + opened) === "(") opened++;
  const first = parser.keyword(ahead + opened);
  if (!queryKeywords.has(first) || (parser.isSql && scopeOnly.includes(first))) return false;
  for (let at = ahead + opened, depth = opened; opened > 0; at++) {
    if (parser.peek(at).kind === "end") return true;
    const text = parser.keyword(at);
    if (text === "(") depth++;
    else if (text === ")" && --depth < opened) {
      opened = depth;
      if (parser.peek(at + 1).kind !== "end" && !queryContinuations.has(parser.keyword(at + 1))) return false;
    }
  }
  return true;
}

export function parseQuery(parser: Parser): Query {
  return parser.nested(() => {
    const first = parser.peek();
    const commonTables = parser.isSql && parser.accept("WITH") ? parseCommonTables(parser) : [];
    const body = parseSetOperations(parser, 0);
    const clauses = parseOrderAndLimit(parser);
    return { kind: "query", commonTables, body, ...clauses, span: parser.spanFrom(first) };
  });
}

export function parseOrderAndLimit(parser: Parser): Pick<Query, "orderBy" | "limit" | "offset"> {
  const orderBy = parseOrderBy(parser);
  let limit = parseLimit(parser);
  const offset = parser.accept("OFFSET") ? parser.expression() : undefined;
  if (offset) {
    parser.acceptOneOf("ROWS", "ROW");
    limit ??= parseLimit(parser);
  }
  return { orderBy, limit, offset };
}

function parseLimit(parser: Parser): Expression | undefined {
  const span = parser.peek();
  if (parser.isSql && parser.accept("LIMIT"))
    return parser.accept("ALL") ? { kind: "null", span } : parser.expression();
  if (!parser.accept("FETCH")) return undefined;
  parser.acceptOneOf("FIRST", "NEXT");
  const count: Expression =
    parser.at("ROW") || parser.at("ROWS") ? { kind: "number", text: "1", span } : parser.expression();
  parser.acceptOneOf("ROWS", "ROW");
  if (parser.at("WITH", "TIES")) throw parser.refuse("FETCH WITH TIES");
  parser.accept("ONLY");
  return count;
}

function parseCommonTables(parser: Parser): CommonTable[] {
  if (parser.at("RECURSIVE")) throw parser.refuse("WITH RECURSIVE");
  return parser.list(() => {
    const name = parser.name("a name for the common table");
    const columns = parseColumnNames(parser);
    parser.expect("AS");
    if (!parser.accept("MATERIALIZED")) parser.accept("NOT", "MATERIALIZED");
    return { name, columns, query: parser.bracketed(() => parseQuery(parser)) };
  });
}

const setOperatorLevels = [["UNION", "EXCEPT"], ["INTERSECT"]] as const;

function parseSetOperations(parser: Parser, level: number): QueryBody {
  const keywords = setOperatorLevels[level];
  if (!keywords) return parsePrimaryQuery(parser);
  let left = parseSetOperations(parser, level + 1);
  let last: (SetOperation & { operands: QueryBody[] }) | undefined;
  for (let span = parser.peek(); ; span = parser.peek()) {
    const keyword = parser.acceptOneOf(...keywords);
    if (!keyword) return left;
    const operator = keyword.toLowerCase() as SetOperation["operator"];
    const all = parser.acceptOneOf("ALL", "DISTINCT") === "ALL";
    if (parser.at("BY", "NAME")) throw parser.refuse(`${keyword} BY NAME`);
    const right = parseSetOperations(parser, level + 1);
    if (operator === "union" && last?.operator === operator && last.all === all) last.operands.push(right);
    else {
      last = { kind: "set-operation", operator, all, operands: [left, right], span };
      left = last;
    }
  }
}

function parsePrimaryQuery(parser: Parser): QueryBody {
  if (parser.at("SELECT")) return parser.nested(() => parseSelect(parser));
  if (parser.at("VALUES")) return parseValues(parser);
  if (parser.at("(")) return parser.bracketed(() => parseQuery(parser));
  const own = parser.grammar.ownQuery(parser);
  if (!own) throw parser.unexpected("a query");
  return own;
}

function parseValues(parser: Parser): Values {
  const first = parser.next();
  const rows = parser.list(() => {
    const open = parser.peek();
    const items = parser.bracketed(() => parser.list(() => parser.expression()));
    return { items, span: parser.spanFrom(open) };
  });
  return { kind: "values", rows, span: parser.spanFrom(first) };
}

function parseSelect(parser: Parser): Select {
  const first = parser.next();
  const expressions = (): Expression[] => parser.list(() => parser.expression());
  const distinct = parser.acceptOneOf("DISTINCT", "ALL") === "DISTINCT";
  const distinctOn = distinct && parser.isSql && parser.accept("ON") ? parser.bracketed(expressions) : [];
  const items = parser.list(() => parseSelectItem(parser));
  const from = parser.accept("FROM") ? parseFrom(parser) : undefined;
  const where = parser.accept("WHERE") ? parser.expression() : undefined;
  const groupBy = parseGroupBy(parser);
  const having = parser.accept("HAVING") ? parser.expression() : undefined;
  const namedWindow = (): Select["windows"][number] => {
    const name = parser.name("a window name");
    parser.expect("AS");
    return { name, spec: parseWindowSpec(parser) };
  };
  const windows = parser.isSql && parser.accept("WINDOW") ? parser.list(namedWindow) : [];
  const span = parser.spanFrom(first);
  return { kind: "select", distinct, distinctOn, items, from, where, groupBy, having, windows, span };
}

function parseGroupBy(parser: Parser): Expression[] {
  if (!parser.accept("GROUP")) return [];
  parser.expect("BY");
  const items = parser.list(() => {
    if (parser.at("ROLLUP", "(") || parser.at("CUBE", "(")) throw parser.refuse(`GROUP BY ${parser.keyword()}`);
    if (parser.at("GROUPING", "SETS")) throw parser.refuse("GROUP BY GROUPING SETS");
    return parser.expression();
  });
  return items.flatMap((item) => (item.kind === "row" ? item.items : [item]));
}

function parseSelectItem(parser: Parser): SelectItem {
  const first = parser.peek();
  if (parser.accept("*")) return { kind: "star", qualifier: undefined, span: first };
  if (parser.keyword(1) === "." && parser.keyword(2) === "*") {
    const qualifier =
      first.kind === "variable" ? { text: parser.next().text, exact: true, span: first } : parser.name("a table name");
    parser.expect(".", "*");
    return { kind: "star", qualifier, span: parser.spanFrom(first) };
  }
  if (parser.at("FROM") && parser.keyword(-1) === ",")
    throw syntaxError("a comma stands before FROM").at(parser.peek(-1));
  const expr = parser.expression();
  return { kind: "item", expr, alias: parseAlias(parser), span: parser.spanFrom(first) };
}
