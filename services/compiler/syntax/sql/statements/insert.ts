// INSERT and COPY.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type { Export, FileFormat, FormatOption, Import, Insert, Query } from "../../ast.ts";
import { parseColumnNames } from "../../from.ts";
import type { Token } from "../../lexer.ts";
import { Parser } from "../../parser.ts";
import { atQuery, parseQuery } from "../../query.ts";
import { parseFile, parseTableName } from "../grammar.ts";
import { parseClauses, parseOptions, parsePartitionSpec } from "./tables.ts";

/** DEFAULT is read as NULL, and remembered by its position. */
function parseRows(parser: Parser): Pick<Insert, "query" | "defaults"> {
  const defaults = new Map<number, Span>();
  if (parser.accept("DEFAULT", "VALUES")) {
    const span = parser.peek(-2);
    const tokens = ["VALUES", "(", "NULL", ")"].map(
      (text): Token => ({ ...span, kind: /\w/.test(text) ? "word" : "symbol", text }),
    );
    return { query: parseQuery(new Parser(tokens, parser.grammar)), defaults: new Set([span.start]) };
  }
  const back = parser.mark();
  for (; parser.peek().kind !== "end"; parser.next()) {
    if (parser.keyword() !== "DEFAULT" || parser.keyword(1) === ".") continue;
    defaults.set(parser.peek().start, parser.peek());
    parser.respell("NULL");
  }
  back();
  const query = parseQuery(parser);
  const { body, limit, offset, commonTables } = query;
  const rows = body.kind === "values" && !limit && !offset && commonTables.length === 0 ? body.rows : [];
  const items = new Set(
    rows.flatMap((row) => row.items.flatMap(({ kind, span }) => (kind === "null" ? span.start : []))),
  );
  for (const [start, span] of defaults)
    if (!items.has(start)) throw syntaxError("DEFAULT can only be a whole item of VALUES").at(span);
  return { query, defaults: new Set(defaults.keys()) };
}

export function parseInsert(parser: Parser, first: Span): Insert | Export {
  const overwrite = parser.accept("OVERWRITE");
  if (overwrite) parser.accept("INTO");
  else parser.expect("INTO");
  if (parser.peek(1).kind === "string" && parser.acceptOneOf("LOCATION", "DIRECTORY")) {
    const location = parseFile(parser);
    const { using, options, partitionColumns, clustered } = parseClauses(parser);
    if (partitionColumns || clustered) throw parser.refuse("a layout without a table").at(location.span);
    const [query, mode] = [parseQuery(parser), overwrite ? "overwrite" : "add"] as const;
    return { kind: "export", mode, location, using, options, query, span: parser.spanFrom(first) };
  }
  parser.accept("TABLE");
  const table = parseTableName(parser);
  if (parser.accept("AS")) parser.name("an alias");
  const names = (): Insert["columns"] => (atQuery(parser) ? [] : parseColumnNames(parser));
  const early = names();
  const spec = parser.at("PARTITION") ? parsePartitionSpec(parser) : undefined;
  const columns = early.length > 0 ? early : names();
  const overriding = parser.accept("OVERRIDING", "SYSTEM", "VALUE");
  const rows = parseRows(parser);
  if (parser.at("ON", "CONFLICT")) throw parser.refuse("ON CONFLICT");
  return { kind: "insert", table, overwrite, columns, spec, overriding, ...rows, span: parser.spanFrom(first) };
}

/** Also PostgreSQL's older form, `CSV HEADER DELIMITER ';'`. */
function parseCopyFormat(parser: Parser): FileFormat {
  if (parser.at("STDIN") || parser.at("STDOUT") || parser.at("PROGRAM"))
    throw parser.refuse(`COPY with ${parser.keyword()}`).hinting("name a file of the store");
  const location = parseFile(parser);
  parser.accept("WITH");
  const all: FormatOption[] = parser.at("(") ? parseOptions(parser) : [];
  while (parser.peek().kind === "word") {
    const name = parser.label("an option");
    parser.accept("AS");
    if (name.text === "csv") all.push({ name: { ...name, text: "format" }, value: "csv" });
    else all.push({ name, value: parser.peek().kind === "string" ? parser.next().text : "true" });
  }
  const format = all.find(({ name }) => name.text === "format");
  const using = format && { ...format.name, text: format.value };
  const options = all.filter((option) => option !== format);
  if (using?.text === "text")
    throw parser.refuse("COPY in PostgreSQL's format text").at(using.span).hinting("use csv, with any DELIMITER");
  // As in PostgreSQL, and unlike in an external table.
  if (using?.text === "csv" && !options.some(({ name }) => name.text === "header"))
    options.push({ name: { ...using, text: "header" }, value: "false" });
  return { location, using, options };
}

export function parseCopy(parser: Parser, first: Span): Export | Import {
  const toFile = (query: Query): Export => {
    parser.expect("TO");
    return { kind: "export", mode: "file", query, ...parseCopyFormat(parser), span: parser.spanFrom(first) };
  };
  if (parser.at("(")) return toFile(parser.bracketed(() => parseQuery(parser)));
  const table = parseTableName(parser);
  const columns = parseColumnNames(parser);
  if (parser.accept("FROM"))
    return { kind: "import", table, columns, ...parseCopyFormat(parser), span: parser.spanFrom(first) };
  const { span } = table;
  const body = { kind: "table", name: table, span } as const;
  const whole = {
    kind: "query",
    commonTables: [],
    body,
    orderBy: [],
    limit: undefined,
    offset: undefined,
    span,
  } as const;
  return { ...toFile(whole), columns };
}
