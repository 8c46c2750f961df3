// The query grammar that both dialects share.

import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Expression, FromItem, Name, Query, QueryBody, Select, SelectItem, SetOperation, Values } from "./ast.ts";
import { parseCommonTables } from "./common-tables.ts";
import { parseCommonPrimary } from "./expression.ts";
import { parseAlias, parseFrom, parseJoins } from "./from.ts";
import { parseGroupBy } from "./group-by.ts";
import type { Parser } from "./parser.ts";
import { parseSampling } from "./scope/reshaping.ts";
import { parseOrderBy, parseWindowSpec } from "./window.ts";

const scopeOnly = ["EXTRACT", "SSTREAM", "PROCESS", "REDUCE", "COMBINE", "SAMPLE"];
const queryKeywords = new Set(["SELECT", "WITH", "VALUES", "TABLE", ...scopeOnly]);
const queryContinuations = new Set([
  ")",
  "UNION",
  "INTERSECT",
  "EXCEPT",
  "ORDER",
  "LIMIT",
  "OFFSET",
  "FETCH",
  "OUTER",
  "SAMPLE",
]);

const afterSelectList = new Set("FROM WHERE HAVING UNION INTERSECT EXCEPT LIMIT OFFSET FETCH ) ;".split(" "));

/** Whether a query starts here. `((SELECT 1) UNION ...)` holds one; `((SELECT 1) + 2)` does not. */
export function atQuery(parser: Parser, ahead = 0): boolean {
  let opened = 0;
  while (parser.keyword(ahead + opened) === "(") opened++;
  const first = parser.keyword(ahead + opened);
  if (!queryKeywords.has(first) || (parser.isSql && scopeOnly.includes(first))) return false;
  if (first === "TABLE" && !parser.isSql) return false;
  if (first === "VALUES" && parser.keyword(ahead + opened + 1) !== "(") return false;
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
    const common = parseCommonTables(parser);
    const hasTop = atTop(parser);
    let body = parseSetOperations(parser, 0);
    while (!parser.isSql && parser.accept("SAMPLE")) body = parseSampling(parser, body);
    let clauses = parseOrderAndLimit(parser);
    // The ORDER BY that follows decides which rows TOP takes.
    if (hasTop && body.kind === "query" && body.body.kind === "select" && clauses.orderBy.length > 0) {
      body = { ...body, orderBy: clauses.orderBy };
      clauses.orderBy = [];
    }
    // Brackets around a SELECT hide neither its input nor its WITH from the clauses that follow.
    if (parser.isSql && body.kind === "query" && !body.limit && !body.offset) {
      body = { ...body, ...clauses, orderBy: clauses.orderBy.length > 0 ? clauses.orderBy : body.orderBy };
      clauses = { orderBy: [], limit: undefined, offset: undefined };
    }
    return { kind: "query", ...common, body, ...clauses, span: parser.spanFrom(first) };
  });
}

type Ending = { -readonly [Key in keyof Pick<Query, "orderBy" | "limit" | "offset" | "ties">]: Query[Key] };

export function parseOrderAndLimit(parser: Parser): Ending {
  const orderBy = parseOrderBy(parser);
  skipLocks(parser);
  let limit = parseLimit(parser);
  const offset = parser.accept("OFFSET") ? parser.expression() : undefined;
  if (offset) {
    parser.acceptOneOf("ROWS", "ROW");
    limit ??= parseLimit(parser);
  }
  skipLocks(parser);
  return { orderBy, limit: undefined, ...limit, offset };
}

function parseLimit(parser: Parser): Pick<Query, "limit" | "ties"> | undefined {
  const span = parser.peek();
  if (parser.isSql && parser.accept("LIMIT"))
    return { limit: parser.accept("ALL") ? { kind: "null", span } : parser.expression() };
  if (!parser.accept("FETCH")) return undefined;
  parser.acceptOneOf("FIRST", "NEXT");
  const limit: Expression =
    parser.at("ROW") || parser.at("ROWS") ? { kind: "number", text: "1", span } : parser.expression();
  parser.acceptOneOf("ROWS", "ROW");
  return { limit, ties: !parser.accept("ONLY") && parser.accept("WITH", "TIES") };
}

/** A query reads one snapshot and is its whole transaction, so a lock would change nothing. */
function skipLocks(parser: Parser): void {
  const strengths = [["UPDATE"], ["SHARE"], ["NO", "KEY", "UPDATE"], ["KEY", "SHARE"], ["READ", "ONLY"]];
  while (parser.isSql && strengths.some((words) => parser.accept("FOR", ...words))) {
    if (parser.accept("OF")) parser.list(() => parser.name("a table name"));
    if (!parser.accept("NOWAIT")) parser.accept("SKIP", "LOCKED");
  }
}

const setOperatorLevels = [["UNION", "EXCEPT"], ["INTERSECT"]] as const;

function parseSetOperations(parser: Parser, level: number): QueryBody {
  const keywords = setOperatorLevels[level];
  if (!keywords) return parsePrimaryQuery(parser);
  let left = parseSetOperations(parser, level + 1);
  let last: (SetOperation & { operands: QueryBody[] }) | undefined;
  for (let span = parser.peek(); ; span = parser.peek()) {
    const outer = level === 0 && !parser.isSql && parser.at("OUTER", "UNION") && parser.accept("OUTER");
    const keyword = parser.acceptOneOf(...keywords);
    if (!keyword) return left;
    const operator = keyword.toLowerCase() as SetOperation["operator"];
    if (outer && parser.at("DISTINCT"))
      throw parser.refuse("OUTER UNION DISTINCT").hinting("follow OUTER UNION with a SELECT DISTINCT");
    const all = parser.acceptOneOf("ALL", "DISTINCT") === "ALL";
    if (outer && !parser.at("BY", "NAME")) throw parser.unexpected("BY NAME");
    const byName = parseByName(parser, outer);
    const right = parseSetOperations(parser, level + 1);
    if (operator === "union" && last?.operator === operator && last.all === all && !byName && !last.byName)
      last.operands.push(right);
    else {
      last = { kind: "set-operation", operator, all: all || outer, operands: [left, right], byName, span };
      left = last;
    }
  }
}

function parseByName(parser: Parser, outer: boolean): SetOperation["byName"] {
  const first = parser.peek();
  if (parser.isSql && parser.at("BY", "NAME")) throw parser.refuse("BY NAME in SQL");
  if (!parser.accept("BY", "NAME")) return undefined;
  const item = (): Name | "*" => (parser.accept("*") ? "*" : parser.name("a column name"));
  const listed = parser.accept("ON") ? parser.bracketed(() => parser.list(item)) : undefined;
  const on = listed && { names: listed.filter((each) => each !== "*"), open: listed.includes("*") };
  return { outer, on, span: parser.spanFrom(first) };
}

/** `TOP` may also be a column. */
function atTop(parser: Parser): boolean {
  const ahead = ["DISTINCT", "ALL"].includes(parser.keyword(1)) ? 2 : 1;
  const isCount = ["number", "variable"].includes(parser.peek(ahead + 1).kind) || parser.keyword(ahead + 1) === "(";
  return !parser.isSql && parser.keyword() === "SELECT" && parser.keyword(ahead) === "TOP" && isCount;
}

/** Classic SCOPE may filter what an operator gives. */
function withFilters(parser: Parser, source: QueryBody): QueryBody {
  const isOperator = ["process", "reduce", "combine", "extract"].includes(source.kind);
  const where = isOperator && parser.accept("WHERE") ? parser.expression() : undefined;
  const having = isOperator && parser.accept("HAVING") ? parser.expression() : undefined;
  if (!where && !having) return source;
  if (where && source.kind !== "extract") {
    throw parser
      .refuse(`WHERE after ${source.kind.toUpperCase()}`)
      .hinting("filter its input with a SELECT, or its output with HAVING");
  }
  const { span } = source;
  const from = { kind: "source", source, lateral: false, alias: undefined, columnAliases: [], span } as const;
  return { ...selectAll(from), classic: true, where, having };
}

function selectAll(from: FromItem): Select {
  const { span } = from;
  return {
    kind: "select",
    classic: false,
    distinct: false,
    distinctOn: [],
    items: [{ kind: "star", qualifier: undefined, span }],
    from,
    where: undefined,
    groupBy: [],
    having: undefined,
    windows: [],
    span,
  };
}

function parsePrimaryQuery(parser: Parser): QueryBody {
  if (parser.at("SELECT")) return parser.nested(() => parseSelect(parser));
  if (parser.at("VALUES")) return parseValues(parser);
  if (parser.at("(")) return parser.bracketed(() => parseQuery(parser));
  if (!parser.isSql && parser.accept("SAMPLE")) return parseSampling(parser, selectAll(parseJoins(parser)));
  const own = parser.grammar.ownQuery(parser);
  if (!own) throw parser.unexpected("a query");
  return withFilters(parser, own);
}

export function parseValues(parser: Parser): Values {
  const first = parser.next();
  const rows = parser.list(() => {
    const open = parser.peek();
    const items = parser.bracketed(() => parser.list(() => parser.expression()));
    return { items, span: parser.spanFrom(open) };
  });
  return { kind: "values", rows, span: parser.spanFrom(first) };
}

function parseSelect(parser: Parser): Select | Query {
  const [hasTop, classic] = [atTop(parser), parser.classic];
  const first = parser.next();
  const expressions = (): Expression[] => parser.list(() => parser.expression());
  const distinct = parser.acceptOneOf("DISTINCT", "ALL") === "DISTINCT";
  const top = hasTop && parser.accept("TOP") ? parseCommonPrimary(parser) : undefined;
  const distinctOn = distinct && parser.isSql && parser.accept("ON") ? parser.bracketed(expressions) : [];
  const isEmpty =
    parser.isSql &&
    !distinct &&
    (parser.peek().kind === "end" ||
      afterSelectList.has(parser.keyword()) ||
      parser.at("GROUP", "BY") ||
      parser.at("ORDER", "BY"));
  const items = isEmpty ? [] : parser.list(() => parseSelectItem(parser));
  const from = parser.accept("FROM") ? parseFrom(parser) : undefined;
  const where = parser.accept("WHERE") ? parser.expression() : undefined;
  const grouping = parseGroupBy(parser);
  const having = parser.accept("HAVING") ? parser.expression() : undefined;
  const namedWindow = (): Select["windows"][number] => {
    const name = parser.name("a window name");
    parser.expect("AS");
    return { name, spec: parseWindowSpec(parser) };
  };
  const windows = parser.isSql && parser.accept("WINDOW") ? parser.list(namedWindow) : [];
  const span = parser.spanFrom(first);
  const body = {
    kind: "select",
    classic,
    distinct,
    distinctOn,
    items,
    from,
    where,
    ...grouping,
    having,
    windows,
    span,
  } as const;
  return top ? { kind: "query", commonTables: [], body, orderBy: [], limit: top, offset: undefined, span } : body;
}

export function parseSelectItem(parser: Parser): SelectItem {
  const first = parser.peek();
  if (parser.accept("*")) return { kind: "star", qualifier: undefined, span: first };
  if (!parser.isSql && parser.keyword(1) === "." && parser.keyword(2) === "*") {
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
