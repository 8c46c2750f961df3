// APPLY, PIVOT, UNPIVOT and SAMPLE.
import type { FromItem, Query, QueryBody } from "../ast.ts";
import type { Explode, Reshaping, Sample } from "../nodes/reshaping.ts";
import type { Parser } from "../parser.ts";
import { atQuery, parseQuery, parseValues } from "../query.ts";
import { atUserApply, parseColumn, parseUserApply } from "./operators.ts";
import { parseScopeType } from "./types.ts";

function parseApply(parser: Parser, left: FromItem): FromItem {
  const first = parser.peek(-2);
  const outer = first.text === "OUTER";
  if (atUserApply(parser)) return parseUserApply(parser, left, outer);
  const isBracketed = parser.at("(", "VALUES");
  const isQuery = !isBracketed && parser.at("(") && atQuery(parser, 1);
  const query = isQuery ? parser.bracketed(() => parseQuery(parser)) : undefined;
  const source = query ?? parseExploded(parser, isBracketed);
  parser.expect("AS");
  const alias = parser.label("an alias");
  const column = (): Explode["columns"][number] => ({
    name: parser.name("a column name"),
    type: !query && parser.atName() ? parseScopeType(parser) : undefined,
  });
  const columns = parser.at("(") ? parser.bracketed(() => parser.list(column)) : [];
  const span = parser.spanFrom(first);
  if (source.kind !== "query") return { kind: "explode", left, outer, source, alias, columns, span };
  const right = {
    kind: "source",
    source,
    lateral: true,
    alias,
    columnAliases: columns.map(({ name }) => name),
    span,
  } as const;
  return { kind: "join", type: outer ? "left" : "inner", left, right, on: undefined, using: undefined, span };
}

function parseExploded(parser: Parser, isBracketed: boolean): Explode["source"] {
  if (isBracketed) return parser.bracketed(() => parseValues(parser));
  if (parser.at("VALUES")) return parseValues(parser);
  return parser.accept("EXPLODE") ? parser.bracketed(() => parser.expression()) : parser.expression();
}

function parsePivot(parser: Parser, left: FromItem): Reshaping {
  const first = parser.peek(-1);
  const parts = parser.bracketed(() => {
    const aggregate = parser.expression();
    parser.expect("FOR");
    const by = parseColumn(parser);
    parser.expect("IN");
    const cell = (): Extract<Reshaping, { kind: "pivot" }>["cells"][number] => {
      const value = parser.expression();
      parser.expect("AS");
      return { value, name: parser.label("a column name") };
    };
    return { aggregate, by, cells: parser.bracketed(() => parser.list(cell)) };
  });
  parser.expect("AS");
  return { kind: "pivot", left, ...parts, alias: parser.label("an alias"), span: parser.spanFrom(first) };
}

function parseUnpivot(parser: Parser, left: FromItem): Reshaping {
  const first = parser.peek(-1);
  const includesNulls = parser.accept("INCLUDE", "NULLS");
  if (!includesNulls) parser.accept("EXCLUDE", "NULLS");
  const parts = parser.bracketed(() => {
    const value = parser.name("a column name");
    parser.expect("FOR");
    const by = parser.name("a column name");
    parser.expect("IN");
    return { value, by, cells: parser.bracketed(() => parser.list(() => parseColumn(parser))) };
  });
  parser.expect("AS");
  return {
    kind: "unpivot",
    left,
    includesNulls,
    ...parts,
    alias: parser.label("an alias"),
    span: parser.spanFrom(first),
  };
}

/** The operator that follows `left`, if one does. */
export function parseReshaping(parser: Parser, left: FromItem): FromItem | undefined {
  if (parser.accept("CROSS", "APPLY") || parser.accept("OUTER", "APPLY")) return parseApply(parser, left);
  return parsePivoting(parser, left);
}

export function parsePivoting(parser: Parser, left: FromItem): FromItem | undefined {
  if (parser.accept("PIVOT")) return parsePivot(parser, left);
  return parser.accept("UNPIVOT") ? parseUnpivot(parser, left) : undefined;
}

/** What follows SAMPLE, or SAMPLE and its rowset. */
export function parseSampling(parser: Parser, source: QueryBody): Query | Sample {
  const first = parser.peek();
  if (parser.accept("ANY")) {
    const limit = parser.bracketed(() => parser.expression());
    return {
      kind: "query",
      commonTables: [],
      body: source,
      orderBy: [],
      limit,
      offset: undefined,
      span: parser.spanFrom(first),
    };
  }
  const keys = parser.accept("ON") ? parser.list(() => parser.name("a column name")) : [];
  const method = keys.length > 0 ? parser.acceptOneOf("UNIVERSE", "DISTINCT") : parser.acceptOneOf("UNIFORM");
  if (!method) throw parser.unexpected(keys.length > 0 ? "UNIVERSE or DISTINCT" : "ANY, UNIFORM or ON");
  parser.expect("(");
  const share = parser.expression();
  if (method === "DISTINCT") parser.expect(",");
  const least = method === "DISTINCT" ? parser.expression() : undefined;
  parser.expect(")");
  const weight = parser.accept("WITH", "WEIGHT", "AS") ? parser.label("a column name") : undefined;
  return { kind: "sample", source, method, keys, share, least, weight, span: parser.spanFrom(first) };
}
