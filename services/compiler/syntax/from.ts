import type { FromItem, JoinType, Name, SourceItem, TableSample } from "./ast.ts";
import type { Parser } from "./parser.ts";
import { atQuery, parseQuery, parseValues } from "./query.ts";
import { parsePivoting, parseReshaping } from "./scope/reshaping.ts";
import { atFunctionSource, parseFunctionSource } from "./sql/from-function.ts";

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

export function parseJoins(parser: Parser): FromItem {
  let left: FromItem = parseSource(parser);
  for (let join = parseJoin(parser, left); join; join = parseJoin(parser, left)) left = join;
  return left;
}

function parseJoin(parser: Parser, left: FromItem): FromItem | undefined {
  const first = parser.peek();
  const reshaped = parser.isSql ? undefined : parseReshaping(parser, left);
  if (reshaped) return reshaped;
  if (parser.at("CROSS", "APPLY") || parser.at("OUTER", "APPLY"))
    throw parser.refuse(`${parser.keyword()} APPLY`).hinting("use LATERAL");
  const natural = parser.isSql && parser.accept("NATURAL");
  const cross = !natural && parser.accept("CROSS");
  if (cross) {
    skipJoinHints(parser);
    parser.expect("JOIN");
  }
  const type = cross ? "inner" : parseJoinType(parser);
  if (!type) {
    if (natural) throw parser.unexpected("JOIN");
    return undefined;
  }
  const join = { kind: "join", type, left, span: parser.spanFrom(first), on: undefined, using: undefined } as const;
  if (cross || natural) return { ...join, right: parsePivoted(parser), using: natural ? "natural" : undefined };
  // In `a JOIN b JOIN c ON x ON y`, the inner join is the right side.
  const right = parser.nested(() => parseJoins(parser));
  if (parser.isSql && parser.at("USING", "(")) {
    parser.next();
    const using = parseColumnNames(parser);
    return { ...join, right, using, usingAlias: parser.accept("AS") ? parser.name("an alias") : undefined };
  }
  parser.expect("ON");
  return { ...join, right, on: parser.expression() };
}

function parseJoinType(parser: Parser): JoinType | undefined {
  const side = parser.acceptOneOf("INNER", "LEFT", "RIGHT", "FULL");
  const isOuter =
    side !== "INNER" && !parser.at("OUTER", "UNION") && (side !== undefined || !parser.isSql) && parser.accept("OUTER");
  skipJoinHints(parser);
  if (!isOuter && (side === undefined || side === "LEFT" || side === "RIGHT")) {
    const kept = side === "RIGHT" ? "right" : "left";
    if (parser.isSql ? parser.accept("SEMI", "JOIN") : parser.accept("SEMIJOIN")) return `${kept} semi`;
    if (parser.isSql ? parser.accept("ANTI", "JOIN") : parser.accept("ANTISEMIJOIN")) return `${kept} anti`;
  }
  if (side === undefined && !isOuter) return parser.accept("JOIN") ? "inner" : undefined;
  parser.expect("JOIN");
  return (side ?? "LEFT").toLowerCase() as JoinType;
}

const joinHints = /^(?:SERIAL|PAIR|BROADCASTLEFT|BROADCASTRIGHT|FULLCROSS|MERGE|HASH|LOOP|INDEXLOOKUP)$/;

/** U-SQL's hints change no result, and the optimiser makes its own choice. */
function skipJoinHints(parser: Parser): void {
  let hints = 0;
  while (!parser.isSql && joinHints.test(parser.keyword(hints))) hints++;
  if (parser.keyword(hints).endsWith("JOIN")) while (hints-- > 0) parser.next();
}

/** PIVOT and UNPIVOT bind tighter than a join. */
function parsePivoted(parser: Parser): FromItem {
  let source = parseSource(parser);
  while (!parser.isSql) {
    const pivoted = parsePivoting(parser, source);
    if (!pivoted) break;
    source = pivoted;
  }
  return source;
}

function parseSource(parser: Parser): FromItem {
  const first = parser.peek();
  const lateral = parser.isSql && parser.accept("LATERAL");
  const startsJoin = (): boolean => parser.at("SEMI", "JOIN") || parser.at("ANTI", "JOIN");
  const ownAlias = (): Name | undefined => (startsJoin() ? undefined : parseAlias(parser));
  if (parser.isSql && atFunctionSource(parser)) {
    const { source, alias } = parseFunctionSource(parser, ownAlias);
    const columnAliases = alias ? parseColumnNames(parser) : [];
    return { kind: "source", source, lateral: true, alias, columnAliases, span: parser.spanFrom(first) };
  }
  let source: SourceItem["source"] | SourceItem;
  if (!parser.isSql && parser.at("VALUES")) source = parseValues(parser);
  else if (!parser.at("(")) source = parser.grammar.namedSource(parser);
  else source = parser.bracketed(() => (atQuery(parser) ? parseQuery(parser) : parseJoins(parser)));
  if (source.kind === "source") return source;
  const alias = ownAlias();
  const columnAliases = alias ? parseColumnNames(parser) : [];
  if ("left" in source && !alias) return source;
  const sample = parser.isSql ? parseTableSample(parser) : undefined;
  return { kind: "source", source, lateral, alias, columnAliases, sample, span: parser.spanFrom(first) };
}

function parseTableSample(parser: Parser): TableSample | undefined {
  const first = parser.peek();
  if (!parser.accept("TABLESAMPLE")) return undefined;
  if (!parser.acceptOneOf("BERNOULLI", "SYSTEM")) throw parser.unexpected("BERNOULLI or SYSTEM");
  const percent = parser.bracketed(() => parser.expression());
  const seed = parser.accept("REPEATABLE") ? parser.bracketed(() => parser.expression()) : undefined;
  return { percent, seed, span: parser.spanFrom(first) };
}
