import type { FromItem, JoinType, Name, SourceItem } from "./ast.ts";
import type { Parser } from "./parser.ts";
import { atQuery, parseQuery } from "./query.ts";
import { atUserApply, parseUserApply } from "./scope/operators.ts";

export function parseFrom(parser: Parser): FromItem {
  let left = parseJoins(parser);
  for (let span = parser.peek(); parser.accept(","); span = parser.peek()) {
    left = { kind: "join", type: "inner", left, right: parseJoins(parser), on: undefined, using: undefined, span };
  }
  return left;
}

/** SCOPE needs the AS. */
export function parseAlias(parser: Parser): Name | undefined {
  if (parser.accept("AS")) return parser.label("an alias");
  return parser.isSql && parser.atName() ? parser.name("an alias") : undefined;
}

export function parseColumnNames(parser: Parser): Name[] {
  return parser.at("(") ? parser.bracketed(() => parser.list(() => parser.name("a column name"))) : [];
}

function parseJoins(parser: Parser): FromItem {
  let left: FromItem = parseSource(parser);
  for (let join = parseJoin(parser, left); join; join = parseJoin(parser, left)) left = join;
  return left;
}

function parseJoin(parser: Parser, left: FromItem): Exclude<FromItem, SourceItem> | undefined {
  const first = parser.peek();
  if (parser.accept("CROSS", "APPLY") || parser.accept("OUTER", "APPLY")) {
    if (!parser.isSql && atUserApply(parser)) return parseUserApply(parser, left, first.text === "OUTER");
    throw parser.refuse(`${first.text} APPLY`);
  }
  const natural = parser.isSql && parser.accept("NATURAL");
  const cross = !natural && parser.accept("CROSS", "JOIN");
  const type = cross ? "inner" : parseJoinType(parser);
  if (!type) {
    if (natural) throw parser.unexpected("JOIN");
    return undefined;
  }
  const join = { kind: "join", type, left, span: parser.spanFrom(first), on: undefined, using: undefined } as const;
  if (cross || natural) return { ...join, right: parseSource(parser), using: natural ? "natural" : undefined };
  // In `a JOIN b JOIN c ON x ON y`, the inner join is the right side.
  const right = parser.nested(() => parseJoins(parser));
  if (parser.isSql && parser.at("USING", "(")) {
    parser.next();
    return { ...join, right, using: parseColumnNames(parser) };
  }
  parser.expect("ON");
  return { ...join, right, on: parser.expression() };
}

function parseJoinType(parser: Parser): JoinType | undefined {
  const side = parser.acceptOneOf("INNER", "LEFT", "RIGHT", "FULL");
  if (side === undefined || side === "LEFT" || side === "RIGHT") {
    const kept = side === "RIGHT" ? "right" : "left";
    if (parser.isSql ? parser.accept("SEMI", "JOIN") : parser.accept("SEMIJOIN")) return `${kept} semi`;
    if (parser.isSql ? parser.accept("ANTI", "JOIN") : parser.accept("ANTISEMIJOIN")) return `${kept} anti`;
  }
  if (side === undefined) {
    if (!parser.isSql && parser.accept("OUTER", "JOIN")) return "left";
    return parser.accept("JOIN") ? "inner" : undefined;
  }
  if (side !== "INNER") parser.accept("OUTER");
  parser.expect("JOIN");
  return side.toLowerCase() as JoinType;
}

function parseSource(parser: Parser): FromItem {
  const first = parser.peek();
  const lateral = parser.isSql && parser.accept("LATERAL");
  let source: SourceItem["source"] | SourceItem;
  if (!parser.at("(")) source = parser.grammar.namedSource(parser);
  else source = parser.bracketed(() => (atQuery(parser) ? parseQuery(parser) : parseJoins(parser)));
  if (source.kind === "source") return source;
  const startsJoin = parser.at("SEMI", "JOIN") || parser.at("ANTI", "JOIN");
  const alias = startsJoin ? undefined : parseAlias(parser);
  const columnAliases = alias ? parseColumnNames(parser) : [];
  if ((source.kind === "join" || source.kind === "user-apply") && !alias) return source;
  return { kind: "source", source, lateral, alias, columnAliases, span: parser.spanFrom(first) };
}
