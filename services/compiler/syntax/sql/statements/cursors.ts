// DECLARE, FETCH, MOVE and CLOSE. A cursor only goes forward.
import type { Span } from "#lib/errors/source.ts";
import type { WireStatement } from "../../ast.ts";
import type { Parser } from "../../parser.ts";
import { parseQuery } from "../../query.ts";

function parseDeclare(parser: Parser, first: Span): WireStatement {
  const cursor = parser.label("a cursor").text;
  const isBinary = Boolean(parser.accept("BINARY"));
  parser.acceptOneOf("INSENSITIVE", "ASENSITIVE");
  if (!parser.accept("NO", "SCROLL")) parser.accept("SCROLL");
  parser.expect("CURSOR");
  const isHeld = !parser.accept("WITHOUT", "HOLD") && Boolean(parser.accept("WITH", "HOLD"));
  parser.expect("FOR");
  const [request, query] = [{ does: "declare", cursor, isHeld, isBinary } as const, parseQuery(parser)];
  return { kind: "wire", command: "DECLARE CURSOR", request, query, span: parser.spanFrom(first) };
}

function parseCount(parser: Parser): number {
  if (parser.peek(1).kind === "end" || parser.accept("NEXT")) return 1;
  parser.accept("FORWARD");
  if (parser.accept("ALL")) return Infinity;
  const isCounted = parser.peek().kind === "number" && /^[1-9]\d*$/.test(parser.peek().text);
  if (isCounted) return Number(parser.next().text);
  if (parser.peek(1).kind === "end" || parser.at("FROM") || parser.at("IN")) return 1;
  throw parser.refuse("moving a cursor in any way but forward");
}

function moving(does: "fetch" | "move") {
  return (parser: Parser, first: Span): WireStatement => {
    const count = parseCount(parser);
    parser.acceptOneOf("FROM", "IN");
    const request = { does, count, cursor: parser.label("a cursor").text };
    return { kind: "wire", command: does.toUpperCase(), request, span: parser.spanFrom(first) };
  };
}

function parseClose(parser: Parser, first: Span): WireStatement {
  const cursor = parser.accept("ALL") ? undefined : parser.label("a cursor").text;
  return { kind: "wire", command: "CLOSE CURSOR", request: { does: "close", cursor }, span: parser.spanFrom(first) };
}

export const cursorParsers = { DECLARE: parseDeclare, FETCH: moving("fetch"), MOVE: moving("move"), CLOSE: parseClose };
