import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type { AssignedPlace, Export, Insert } from "../../ast.ts";
import type { Token } from "../../lexer.ts";
import { Parser } from "../../parser.ts";
import { atQuery, parseQuery } from "../../query.ts";
import { parseFile, parseTableName } from "../grammar.ts";
import { parseOnConflict, parseOverriding, parsePlace, parseReturning } from "./changes.ts";
import { parseClauses, parsePartitionSpec } from "./tables.ts";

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
  for (let depth = 0; depth >= 0 && parser.peek().kind !== "end" && !parser.at("ON", "CONFLICT"); parser.next()) {
    depth += Number(parser.keyword() === "(") - Number(parser.keyword() === ")");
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
    const { using, options, partitionColumns, clustered, division } = parseClauses(parser);
    if (partitionColumns || clustered || division) throw parser.refuse("a layout without a table").at(location.span);
    const [query, mode] = [parseQuery(parser), overwrite ? "overwrite" : "add"] as const;
    return { kind: "export", mode, location, using, options, query, span: parser.spanFrom(first) };
  }
  parser.accept("TABLE");
  const table = parseTableName(parser);
  const alias = parser.accept("AS") ? parser.name("an alias") : undefined;
  const atList = (): boolean => parser.at("(") && !atQuery(parser) && !atQuery(parser, 1);
  const parseList = (): AssignedPlace[] =>
    atList() ? parser.bracketed(() => parser.list(() => parsePlace(parser))) : [];
  const early = parseList();
  const spec = parser.at("PARTITION") ? parsePartitionSpec(parser) : undefined;
  const listed = early.length > 0 ? early : parseList();
  const [columns, places] = [
    listed.map(({ name }) => name),
    listed.some(({ steps }) => steps.length > 0) ? listed : undefined,
  ];
  const overriding = parseOverriding(parser);
  const rows = parseRows(parser);
  const clauses = { alias, places, onConflict: parseOnConflict(parser), returning: parseReturning(parser) };
  return {
    kind: "insert",
    table,
    overwrite,
    columns,
    spec,
    overriding,
    ...rows,
    ...clauses,
    span: parser.spanFrom(first),
  };
}

/** Also PostgreSQL's older form, `CSV HEADER DELIMITER ';'`. */
