// Sort orders and windows.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Frame, FrameBound, OrderItem, WindowSpec } from "./ast.ts";
import type { Parser } from "./parser.ts";

export function parseOrderBy(parser: Parser): OrderItem[] {
  if (!parser.accept("ORDER")) return [];
  parser.expect("BY");
  return parser.list(() => {
    const expr = parser.expression();
    const descending = parseDescending(parser);
    if (!parser.accept("NULLS")) return { expr, descending, nulls: undefined };
    const place = parser.acceptOneOf("FIRST", "LAST");
    if (!place) throw parser.unexpected("FIRST or LAST");
    return { expr, descending, nulls: place === "FIRST" ? "first" : "last" };
  });
}

function parseDescending(parser: Parser): boolean {
  if (!parser.isSql || !parser.accept("USING")) return parser.acceptOneOf("ASC", "DESC") === "DESC";
  const symbol = parser.acceptOneOf("<", ">");
  if (!symbol) throw parser.unexpected("< or >");
  return symbol === ">";
}

export function parseWithinGroup(parser: Parser): OrderItem[] {
  parser.expect("WITHIN", "GROUP");
  return parser.bracketed(() => {
    const keys = parseOrderBy(parser);
    if (keys.length === 0) throw parser.unexpected("ORDER BY");
    if (keys[1] && !parser.isSql) throw syntaxError("WITHIN GROUP orders by one key").at(keys[1].expr.span);
    return keys;
  });
}

const frameUnits = ["ROWS", "RANGE", "GROUPS"] as const;

export function parseWindowSpec(parser: Parser): WindowSpec {
  const first = parser.peek();
  if (parser.isSql && parser.atName()) {
    return { base: parser.name("a window name"), partitionBy: [], orderBy: [], frame: undefined, span: first };
  }
  const parts = parser.bracketed(() => {
    const startsClause = parser.at("PARTITION") || frameUnits.some((unit) => parser.at(unit));
    const base = parser.isSql && parser.atName() && !startsClause ? parser.name("a window name") : undefined;
    const partitionBy = parser.accept("PARTITION", "BY") ? parser.list(() => parser.expression()) : [];
    return { base, partitionBy, orderBy: parseOrderBy(parser), frame: parseFrame(parser) };
  });
  return { ...parts, span: parser.spanFrom(first) };
}

function parseFrame(parser: Parser): Frame | undefined {
  const first = parser.peek();
  const unit = parser.acceptOneOf(...frameUnits)?.toLowerCase() as Frame["unit"] | undefined;
  if (!unit) return undefined;
  const between = parser.accept("BETWEEN");
  const start = parseBound(parser);
  if (between) parser.expect("AND");
  const end: FrameBound = between ? parseBound(parser) : { kind: "current row" };
  return { unit, start, end, exclude: parseExclusion(parser), span: parser.spanFrom(first) };
}

function parseExclusion(parser: Parser): Frame["exclude"] {
  if (!parser.accept("EXCLUDE") || parser.accept("NO", "OTHERS")) return undefined;
  if (parser.accept("CURRENT", "ROW")) return "current row";
  const peers = parser.acceptOneOf("GROUP", "TIES");
  if (!peers) throw parser.unexpected("CURRENT ROW, GROUP, TIES or NO OTHERS");
  return peers === "GROUP" ? "group" : "ties";
}

function parseBound(parser: Parser): FrameBound {
  if (parser.accept("CURRENT", "ROW")) return { kind: "current row" };
  const offset = parser.accept("UNBOUNDED") ? undefined : parser.expression();
  const direction = parser.acceptOneOf("PRECEDING", "FOLLOWING");
  if (!direction) throw parser.unexpected("PRECEDING or FOLLOWING");
  const kind = direction === "PRECEDING" ? "preceding" : "following";
  return offset ? { kind, offset } : { kind: `unbounded ${kind}` };
}
