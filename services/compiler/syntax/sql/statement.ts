import type { Span } from "#lib/errors/source.ts";
import { preparedPrefix, type SettingChanges } from "#lib/session/settings.ts";
import type { Explain, Expression, ObjectName, Query, SqlStatement } from "../ast.ts";
import { parseModuleStatement, parseObjectName } from "../catalog.ts";
import { type Token, tokenize } from "../lexer.ts";
import { checkDepth } from "../limits.ts";
import { Parser } from "../parser.ts";
import { atQuery, parseQuery } from "../query.ts";
import { parseModuleReference } from "../user-code.ts";
import { parseArithmetic } from "./expression.ts";
import { sqlGrammar } from "./grammar.ts";
import { parseAlter, parseAnalyze, parseComment, parseRepair, parseTruncate, parseVacuum } from "./statements/alter.ts";
import { parseCopy } from "./statements/copy.ts";
import { cursorParsers } from "./statements/cursors.ts";
import { parseReindex } from "./statements/indexes.ts";
import { parseLeadingQuery } from "./statements/leading-query.ts";
import { parseCreate, parseDrop, parsePurge, parseRefresh, parseRestore } from "./statements/objects.ts";
import { parseDeallocate, parseExecute, parsePrepare, settingOf } from "./statements/prepared.ts";
import { parseDescribe, parseShow, sessionParsers } from "./statements/session.ts";
import { settingsOfQuery } from "./statements/set-config.ts";
import { atWithChange, parseChanges, parseUpsert } from "./statements/with-changes.ts";
import { sqlLexRules } from "./tokens.ts";

/** Whether the END of a function's BEGIN ATOMIC is still to come. */
function isInBlock(tokens: readonly Token[]): boolean {
  const word = (token: Token | undefined): string => (token?.kind === "word" ? token.text.toUpperCase() : "");
  if (word(tokens[0]) !== "CREATE") return false;
  const start = tokens.findIndex((token, at) => word(token) === "ATOMIC" && word(tokens[at - 1]) === "BEGIN");
  const count = (text: string): number => tokens.slice(start).filter((token) => word(token) === text).length;
  return start >= 0 && count("END") <= count("CASE");
}

/** The tokens of each statement or #TS block. Splitting needs no parsing, so one bad statement does not spoil the rest. */
export function splitSqlStatements(text: string): Token[][] {
  const statements: Token[][] = [[]];
  for (const token of tokenize(text, sqlLexRules)) {
    if (token.kind === "symbol" && token.text === ";" && !isInBlock(statements.at(-1) ?? [])) statements.push([]);
    else if (token.kind === "code" && statements.at(-1)?.length === 0) statements.push([token], []);
    else statements.at(-1)?.push(token);
  }
  return statements.filter((tokens) => tokens.length > 0);
}

/** By the first word, which each is called after. */
const parsers: Readonly<Record<string, (parser: Parser, first: Span) => SqlStatement>> = {
  ...sessionParsers,
  ...cursorParsers,
  ALTER: parseAlter,
  ANALYSE: parseAnalyze,
  ANALYZE: parseAnalyze,
  COMMENT: parseComment,
  COPY: parseCopy,
  CREATE: parseCreate,
  DEALLOCATE: parseDeallocate,
  DESC: parseDescribe,
  DESCRIBE: parseDescribe,
  DROP: parseDrop,
  EXECUTE: parseExecute,
  EXPLAIN: parseExplain,
  MSCK: parseRepair,
  PREPARE: parsePrepare,
  PURGE: parsePurge,
  REFRESH: parseRefresh,
  REINDEX: parseReindex,
  RESTORE: parseRestore,
  SHOW: parseShow,
  TRUNCATE: parseTruncate,
  UPSERT: parseUpsert,
  VACUUM: parseVacuum,
};

function parseStatement(parser: Parser): SqlStatement {
  const module = parseModuleStatement(parser);
  if (module) return module;
  if (["INSERT", "UPDATE", "DELETE", "MERGE"].some((word) => parser.at(word)) || atWithChange(parser))
    return parseChanges(parser);
  if (["SELECT", "WITH", "VALUES", "TABLE", "("].some((text) => parser.at(text))) return parseLeadingQuery(parser);
  if (parser.at("REFERENCE")) return parseModuleReference(parser, () => parseObjectName(parser, "a module"));
  const [, parse] = Object.entries(parsers).find(([word]) => parser.at(word)) ?? [];
  if (!parse) throw parser.unexpected("a statement");
  return parse(parser, parser.next());
}

function parseExplain(parser: Parser, first: Span): Explain {
  const chosen = new Set<string>();
  const option = (): void => {
    const name = parser.acceptOneOf("ANALYZE", "VERBOSE", "COSTS", "TIMING", "SUMMARY", "BUFFERS", "FORMAT");
    if (!name) throw parser.unexpected("ANALYZE or VERBOSE");
    if (name === "FORMAT") parser.expect("TEXT");
    else if (!/FALSE|OFF/.test(parser.acceptOneOf("TRUE", "ON", "FALSE", "OFF") ?? "")) chosen.add(name);
  };
  if (parser.at("(") && !/^(?:SELECT|WITH|VALUES|TABLE|\()$/.test(parser.keyword(1)))
    parser.bracketed(() => parser.list(option));
  else for (const name of ["GLOBAL", "ANALYZE", "VERBOSE"]) if (parser.accept(name)) chosen.add(name);
  const start = parser.peek();
  const statement = parser.nested(() => parseStatement(parser));
  if (statement.kind === "explain" || ["session", "wire", "module", "prepare", "deallocate"].includes(statement.kind))
    throw parser.refuse("EXPLAIN of this statement").at(parser.spanFrom(start));
  const [analyze, verbose] = [chosen.has("ANALYZE"), chosen.has("VERBOSE")];
  return { kind: "explain", analyze, verbose, statement, span: parser.spanFrom(first) };
}

function parseWhole<T>(tokens: readonly Token[], parse: (parser: Parser) => T): T {
  const parser = new Parser(tokens, sqlGrammar);
  const node = parse(parser);
  if (parser.peek().kind !== "end") throw parser.unexpected("the end of the statement");
  checkDepth(node as SqlStatement);
  return node;
}

export function parseSqlStatement(tokens: readonly Token[]): SqlStatement {
  return parseWhole(tokens, parseStatement);
}

/** A view's text in the catalog. */
export function parseStoredQuery(text: string): Query {
  return parseWhole(tokenize(text, sqlLexRules), parseQuery);
}

/** A function's, which may end with a semicolon. */
export function parseFunctionBody(text: string): Query {
  const [tokens = [], second] = splitSqlStatements(text);
  const parser = new Parser(tokens, sqlGrammar);
  if (second) throw parser.refuse("a function of several statements");
  if (!atQuery(parser)) throw parser.refuse("a function whose body is not one query");
  return parseWhole(tokens, parseQuery);
}

/** The text of a default or a check. */
export function parseStoredExpression(text: string): Expression {
  return parseWhole(tokenize(text, sqlLexRules), (parser) => parser.expression());
}

/** A name that is given as text, as to `nextval`. Its errors point at `span`. */
export function parseQuotedName(text: string, span: Span): ObjectName {
  const tokens = tokenize(text, sqlLexRules).map((token) => ({ ...token, start: span.start, end: span.end }));
  return parseWhole(tokens, (parser) => parseObjectName(parser, "a name"));
}

/** Whether a default can stand in its column's definition, where fewer operators are read. */
export function isInlineDefault(text: string): boolean {
  const parser = new Parser(tokenize(text, sqlLexRules), sqlGrammar);
  return !parser.at("NOT") && parseArithmetic(parser) && parser.peek().kind === "end";
}

/** The script of a `DO LANGUAGE usql 'script'`. Undefined for any other statement. */
export function embeddedScript(tokens: readonly Token[]): string | undefined {
  const parser = new Parser(tokens, sqlGrammar);
  if (!parser.accept("DO")) return undefined;
  const early = parser.at("LANGUAGE") ? undefined : parser.string("LANGUAGE usql");
  if (!parser.accept("LANGUAGE") || !parser.acceptOneOf("USQL", "SCOPE"))
    throw parser.refuse("DO in any language but usql");
  const { text } = early ?? parser.string("a script");
  if (parser.peek().kind !== "end") throw parser.unexpected("the end of the statement");
  return text;
}

/** What a statement of `script` changes in its session. */
export function settingsSetBy(statement: SqlStatement, script: string): SettingChanges {
  const { kind, span } = statement;
  if (kind === "query") return settingsOfQuery(statement);
  if (kind === "prepare") return { [settingOf(statement.name)]: script.slice(span.start, span.end) };
  if (kind === "deallocate") return { [statement.name ? settingOf(statement.name) : `${preparedPrefix}*`]: null };
  return kind === "session" ? statement.changes : {};
}

/** As PostgreSQL's command tags name it. */
export function commandOf(statement: SqlStatement): string {
  switch (statement.kind) {
    case "query":
      return "SELECT";
    case "module":
      return "REFERENCE MODULE";
    case "create":
      return `CREATE ${statement.definition.sort.toUpperCase()}`;
    case "drop":
    case "drop-objects":
      return `DROP ${statement.sort.toUpperCase()}`;
    case "export":
      return statement.mode === "file" ? "COPY" : "INSERT";
    case "import":
      return "COPY";
    default:
      return "command" in statement ? statement.command : statement.kind.replace("-", " ").toUpperCase();
  }
}
