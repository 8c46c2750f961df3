import type { ClusterClause, CreateTable, DropTable, Insert, SqlStatement } from "../ast.ts";
import { parseModuleStatement, parseObjectName } from "../catalog.ts";
import { parseClusterClause } from "../cluster.ts";
import { parseColumnNames } from "../from.ts";
import { type Token, tokenize } from "../lexer.ts";
import { checkDepth } from "../limits.ts";
import { Parser } from "../parser.ts";
import { atQuery, parseQuery } from "../query.ts";
import { parseModuleReference } from "../user-code.ts";
import { parseFile, parseTableName, sqlGrammar } from "./grammar.ts";
import { sqlLexRules } from "./tokens.ts";
import { parseSqlType } from "./types.ts";

/** The tokens of each statement or #TS block. Splitting needs no parsing, so one bad statement does not spoil the rest. */
export function splitSqlStatements(text: string): Token[][] {
  const statements: Token[][] = [[]];
  for (const token of tokenize(text, sqlLexRules)) {
    if (token.kind === "symbol" && token.text === ";") statements.push([]);
    else if (token.kind === "code" && statements.at(-1)?.length === 0) statements.push([token], []);
    else statements.at(-1)?.push(token);
  }
  return statements.filter((tokens) => tokens.length > 0);
}

export function parseSqlStatement(tokens: readonly Token[]): SqlStatement {
  const parser = new Parser(tokens, sqlGrammar);
  let statement: SqlStatement;
  const module = parseModuleStatement(parser);
  if (module) statement = module;
  else if (parser.at("CREATE")) statement = parseCreateTable(parser);
  else if (parser.at("REFERENCE")) statement = parseModuleReference(parser, () => parseObjectName(parser, "a module"));
  else if (parser.at("INSERT")) statement = parseInsert(parser);
  else if (parser.at("DROP")) statement = parseDropTable(parser);
  else if (["SELECT", "WITH", "VALUES", "TABLE", "("].some((text) => parser.at(text))) statement = parseQuery(parser);
  else throw parser.unexpected("a statement");
  if (parser.peek().kind !== "end") throw parser.unexpected("the end of the statement");
  return checkDepth(statement);
}

function parseCreateTable(parser: Parser): CreateTable {
  const first = parser.next();
  if (parser.at("OR", "REPLACE")) throw parser.refuse("CREATE OR REPLACE");
  const external = parser.accept("EXTERNAL");
  parser.expect("TABLE");
  const ifNotExists = parser.accept("IF", "NOT", "EXISTS");
  const name = parseTableName(parser);
  const columns = parser.at("(") ? parser.bracketed(() => parser.list(() => parseColumnDefinition(parser))) : [];
  // Hive puts the layout before the format, and Spark after it.
  const early = parseClustered(parser);
  const using = parser.accept("USING") ? parser.label("a format") : undefined;
  const options = parser.accept("WITH") ? parser.bracketed(() => parser.list(() => parseOption(parser))) : [];
  const clustered = early ?? parseClustered(parser);
  const location = parser.accept("LOCATION") ? parseFile(parser) : undefined;
  const query = parser.accept("AS") ? parseQuery(parser) : undefined;
  const span = parser.spanFrom(first);
  return {
    kind: "create-table",
    name,
    external,
    ifNotExists,
    columns,
    using,
    options,
    clustered,
    location,
    query,
    span,
  };
}

function parseClustered(parser: Parser): ClusterClause | undefined {
  return parser.at("CLUSTERED") ? parseClusterClause(parser) : undefined;
}

function parseColumnDefinition(parser: Parser): CreateTable["columns"][number] {
  if (parser.at("PRIMARY", "KEY") || parser.at("UNIQUE", "(") || parser.at("FOREIGN", "KEY"))
    throw parser.refuse("a table constraint");
  const name = parser.name("a column name");
  if (parser.at(",") || parser.at(")")) return { name, type: undefined };
  const type = parseSqlType(parser);
  const required = !parser.accept("NULL") && parser.accept("NOT", "NULL");
  return { name, type: { ...type, nullable: !required } };
}

function parseOption(parser: Parser): CreateTable["options"][number] {
  const span = parser.peek();
  const name = span.kind === "string" ? { text: parser.next().text, exact: true, span } : parser.label("an option");
  parser.expect("=");
  const { kind, text } = parser.peek();
  if (kind !== "string" && kind !== "number" && kind !== "word") throw parser.unexpected("the option's value");
  parser.next();
  return { name, value: kind === "word" ? text.toLowerCase() : text };
}

function parseInsert(parser: Parser): Insert {
  const first = parser.next();
  const overwrite = parser.accept("OVERWRITE");
  if (overwrite) parser.accept("INTO");
  else parser.expect("INTO");
  parser.accept("TABLE");
  const table = parseTableName(parser);
  const columns = atQuery(parser) ? [] : parseColumnNames(parser);
  return { kind: "insert", table, overwrite, columns, query: parseQuery(parser), span: parser.spanFrom(first) };
}

function parseDropTable(parser: Parser): DropTable {
  const first = parser.next();
  parser.expect("TABLE");
  const ifExists = parser.accept("IF", "EXISTS");
  const names = parser.list(() => parseTableName(parser));
  // Nothing can depend on a table, so both mean the same.
  parser.acceptOneOf("CASCADE", "RESTRICT");
  return { kind: "drop-table", names, ifExists, span: parser.spanFrom(first) };
}
