import { syntaxError } from "#lib/errors/codes/compile.ts";
import type {
  ColumnDefinition,
  Declare,
  Expression,
  Extract,
  FormatCall,
  Name,
  Option,
  Output,
  QueryBody,
  ScopeStatement,
  StreamClauses,
} from "../ast.ts";
import { parseClusterClause } from "../cluster.ts";
import { tokenize } from "../lexer.ts";
import { checkDepth } from "../limits.ts";
import { type Grammar, Parser } from "../parser.ts";
import { parseOrderAndLimit, parseQuery } from "../query.ts";
import { parseScopeExpression } from "./expression.ts";
import { scopeLexRules, scopeReserved } from "./tokens.ts";
import { parseDottedName, parseScopeType } from "./types.ts";

const grammar: Grammar = {
  dialect: "scope",
  reserved: scopeReserved,
  unsupported: new Map([
    ..."IF USE SET RAISE REFERENCE DEPLOY RESOURCE PROCESS REDUCE COMBINE SAMPLE PIVOT UNPIVOT OPTION STREAMSET #TS #CS #DECLARE #IF"
      .split(" ")
      .map((keyword) => [keyword, keyword] as const),
    ..."CREATE DROP INSERT ALTER TRUNCATE"
      .split(" ")
      .map((keyword) => [keyword, `${keyword} in a SCOPE script`] as const),
    ["=>", "a lambda"],
    ["?.", "the ?. operator"],
    ["$", "an interpolated string"],
  ]),
  expression: parseScopeExpression,
  ownQuery(parser) {
    if (parser.at("EXTRACT")) return parseExtract(parser);
    return parser.peek().kind === "variable" || parser.at("SSTREAM") ? parseNamedSource(parser) : undefined;
  },
  namedSource: parseNamedSource,
};

export function parseScopeScript(text: string): ScopeStatement[] {
  const parser = new Parser(tokenize(text, scopeLexRules), grammar);
  const statements: ScopeStatement[] = [];
  while (parser.peek().kind !== "end") {
    if (parser.accept(";")) continue;
    statements.push(checkDepth(parseStatement(parser)));
    const last = parser.peek(-1);
    const startsNext =
      parser.peek().kind === "end" || parser.keyword(1) === "=" || /^(?:OUTPUT|DECLARE)$/.test(parser.keyword());
    if (startsNext && !parser.at(";"))
      throw syntaxError('expected ";" after this statement').at({ start: last.end, end: last.end });
    parser.expect(";");
  }
  return statements;
}

function parseStatement(parser: Parser): ScopeStatement {
  if (parser.at("DECLARE")) return parseDeclare(parser);
  if (parser.at("OUTPUT")) return parseOutput(parser);
  if (parser.peek().kind !== "variable") {
    throw parser
      .unexpected("a statement")
      .hinting(parser.at("SELECT") ? "name the result: @rows = SELECT ..." : undefined);
  }
  const name = parseVariable(parser);
  parser.expect("=");
  return { kind: "assignment", name, query: parseQuery(parser), span: parser.spanFrom(name.span) };
}

function parseVariable(parser: Parser): Name {
  const span = parser.peek();
  if (span.kind !== "variable") throw parser.unexpected("a name that starts with @");
  return { text: parser.next().text, exact: true, span };
}

function parseNamedSource(parser: Parser): QueryBody {
  const first = parser.peek();
  if (first.kind === "string") throw parser.unexpected("a rowset or table").hinting("read a file with EXTRACT");
  if (first.kind === "variable") return { kind: "table", name: parseVariable(parser), span: first };
  if (parser.accept("SSTREAM")) {
    if (parser.at("STREAMSET") || parser.at("SPARSE")) throw parser.refuse(`SSTREAM ${parser.keyword()}`);
    return { kind: "stream", path: parser.expression(), span: parser.spanFrom(first) };
  }
  const text = parseDottedName(parser, "a rowset or table").replace(/^(?:master\.)?dbo\./, "");
  const span = parser.spanFrom(first);
  if (parser.at("(")) throw parser.refuse("a table function");
  return { kind: "table", name: { text, exact: true, span }, span };
}

function parseDeclare(parser: Parser): Declare {
  const first = parser.next();
  const external = parser.acceptOneOf("EXTERNAL", "CONST") === "EXTERNAL";
  const name = parseVariable(parser);
  const type = parser.at("=") ? undefined : parseScopeType(parser);
  parser.expect("=");
  return { kind: "declare", name, external, type, value: parser.expression(), span: parser.spanFrom(first) };
}

function parseExtract(parser: Parser): Extract {
  const first = parser.next();
  const columns = parser.list((): ColumnDefinition => {
    const name = parser.name("a column name");
    if (parser.at("=")) throw parser.refuse("a file property as a column");
    return { name, type: parseScopeType(parser) };
  });
  parser.expect("FROM");
  const sparse = parser.accept("SPARSE");
  const paths = parser.list(() => parser.expression());
  return { kind: "extract", columns, paths, sparse, using: parseUsing(parser), span: parser.spanFrom(first) };
}

function parseOutput(parser: Parser): Output {
  const first = parser.next();
  const body = parser.at("(") ? parser.bracketed(() => parseQuery(parser)) : parseNamedSource(parser);
  parser.expect("TO");
  const isStream = parser.accept("SSTREAM");
  const path = parser.expression();
  const query = { kind: "query", commonTables: [], body, ...parseOrderAndLimit(parser), span: body.span } as const;
  const using = isStream ? parseStreamClauses(parser) : parseUsing(parser);
  return { kind: "output", query, path, using, span: parser.spanFrom(first) };
}

function parseStreamClauses(parser: Parser): StreamClauses {
  const clause = parseClusterClause(parser);
  const after = (keyword: string, second: string): Expression | undefined => {
    if (!parser.accept(keyword)) return undefined;
    parser.expect(second);
    return parser.expression();
  };
  return { ...clause, reference: after("REFERENCE", "SSTREAM"), expiry: after("WITH", "STREAMEXPIRY") };
}

function parseUsing(parser: Parser): FormatCall {
  parser.expect("USING");
  if (parser.at("new")) throw parser.refuse("a user-defined extractor or outputter");
  const first = parser.peek();
  const name = parseDottedName(parser, "a format such as Extractors.Csv()");
  const option = (): Option => {
    if (parser.keyword(1) !== ":") throw parser.unexpected("a named option such as delimiter: ';'");
    const optionName = parser.label("an option");
    parser.next();
    return { name: optionName, value: parser.expression() };
  };
  const options = parser.bracketed(() => (parser.at(")") ? [] : parser.list(option)));
  return { name, options, span: parser.spanFrom(first) };
}
