import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Declare, Name, QueryBody, ScopeStatement } from "../ast.ts";
import { tokenize } from "../lexer.ts";
import { checkDepth } from "../limits.ts";
import { type Grammar, Parser } from "../parser.ts";
import { parseQuery } from "../query.ts";
import { inlineModule, parseModuleReference } from "../user-code.ts";
import { parseScopeExpression } from "./expression.ts";
import { parseExtract, parseFileSource, parseOutput } from "./files.ts";
import { operatorKeywords, parseUserQuery } from "./operators.ts";
import { scopeLexRules, scopeReserved } from "./tokens.ts";
import { parseDottedName, parseScopeType } from "./types.ts";

const grammar: Grammar = {
  dialect: "scope",
  reserved: scopeReserved,
  unsupported: new Map([
    ..."IF USE SET RAISE SAMPLE PIVOT UNPIVOT OPTION #CS #DECLARE #IF"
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
    if (operatorKeywords.some((keyword) => parser.at(keyword))) return parseUserQuery(parser);
    return parser.peek().kind === "variable" || parser.at("SSTREAM") ? parseNamedSource(parser) : undefined;
  },
  namedSource: parseNamedSource,
};

export function parseScopeScript(text: string): ScopeStatement[] {
  const parser = new Parser(tokenize(text, scopeLexRules), grammar);
  const statements: ScopeStatement[] = [];
  // Classic scripts keep their code at the end.
  const blocks: ScopeStatement[] = [];
  while (parser.peek().kind !== "end") {
    if (parser.accept(";")) continue;
    if (parser.peek().kind === "code") {
      blocks.push(inlineModule(parser.next()));
      continue;
    }
    statements.push(checkDepth(parseStatement(parser)));
    const last = parser.peek(-1);
    const startsNext =
      parser.peek().kind === "end" || parser.keyword(1) === "=" || /^(?:OUTPUT|DECLARE)$/.test(parser.keyword());
    if (startsNext && !parser.at(";"))
      throw syntaxError('expected ";" after this statement').at({ start: last.end, end: last.end });
    parser.expect(";");
  }
  return [...blocks, ...statements];
}

function parseStatement(parser: Parser): ScopeStatement {
  if (parser.at("DECLARE")) return parseDeclare(parser);
  if (parser.at("OUTPUT")) return parseOutput(parser);
  const first = parser.peek();
  if (parser.at("REFERENCE")) {
    return parseModuleReference(parser, () => ({
      text: parseDottedName(parser, "a module"),
      exact: true,
      span: parser.spanFrom(first),
    }));
  }
  if (parser.accept("DEPLOY", "RESOURCE") || parser.accept("RESOURCE")) {
    return { kind: "resource", paths: parser.list(() => parser.expression()), span: parser.spanFrom(first) };
  }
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
  const files = parseFileSource(parser);
  if (files) return files;
  if (first.kind === "string") throw parser.unexpected("a rowset or table").hinting("read a file with EXTRACT");
  if (first.kind === "variable") return { kind: "table", name: parseVariable(parser), span: first };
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
