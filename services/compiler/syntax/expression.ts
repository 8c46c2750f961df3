// The parts of the expression grammar that both dialects share.
import type { Span } from "#lib/errors/source.ts";
import type { CallExpression, CaseExpression, Expression, Name } from "./ast.ts";
import type { Parser } from "./parser.ts";
import { atQuery, parseQuery } from "./query.ts";
import { parseOrderBy, parseWindowSpec, parseWithinGroup } from "./window.ts";

export function operator(symbol: string, operands: readonly Expression[], span: Span): Expression {
  return { kind: "operator", symbol, operands, span };
}

export function negated(expr: Expression, negate: boolean): Expression {
  return negate ? operator("NOT", [expr], expr.span) : expr;
}

/** OR, AND and NOT over the dialect's next tighter level. */
export function parseLogic(parser: Parser, operand: () => Expression): Expression {
  const connected = (symbol: string, term: () => Expression): Expression => {
    const first = term();
    const operands = [first];
    while (parser.accept(symbol)) operands.push(parser.nested(term));
    return operands.length === 1 ? first : operator(symbol, operands, parser.spanFrom(first.span));
  };
  const negation = (): Expression => {
    const first = parser.peek();
    if (parser.keyword() !== "NOT") return operand();
    parser.next();
    return operator("NOT", [parser.nested(negation)], parser.spanFrom(first));
  };
  return connected("OR", () => connected("AND", negation));
}

/** Left-associative operators. `levels` gives each symbol's precedence; a higher one binds tighter. */
export function parseBinary(
  parser: Parser,
  levels: ReadonlyMap<string, number>,
  operand: () => Expression,
  lowest = 0,
): Expression {
  let left = operand();
  for (;;) {
    const symbol = parser.keyword();
    const level = levels.get(symbol);
    if (level === undefined || level < lowest) return left;
    parser.next();
    const right = parser.nested(() => parseBinary(parser, levels, operand, level + 1));
    left = operator(symbol, [left, right], parser.spanFrom(left.span));
  }
}

/** A sign before a number is part of it, since the smallest integer has no positive twin. */
export function signed(symbol: string, operand: Expression, span: Span): Expression {
  const joins = symbol === "-" && operand.kind === "number" && !operand.text.startsWith("-");
  return joins ? { kind: "number", text: `-${operand.text}`, span } : operator(symbol, [operand], span);
}

/** `[NOT] IN`, `[NOT] BETWEEN` or `[NOT] LIKE` after `left`, if one is there. */
export function parseMembership(parser: Parser, left: Expression, operand: () => Expression): Expression | undefined {
  const keywords = parser.isSql ? ["IN", "BETWEEN", "LIKE", "ILIKE"] : ["IN", "BETWEEN", "LIKE"];
  const negate = parser.keyword() === "NOT" && keywords.includes(parser.keyword(1));
  if (negate) parser.next();
  const keyword = parser.acceptOneOf(...keywords);
  if (!keyword) return undefined;
  const done = (symbol: string, operands: readonly Expression[]): Expression =>
    negated(operator(symbol, operands, parser.spanFrom(left.span)), negate);

  if (keyword === "IN") {
    if (!parser.isSql && (parser.peek().kind === "variable" || parser.atName())) {
      const [sequence, span] = [operand(), parser.spanFrom(left.span)];
      const member = (receiver: Expression, text: string, ...args: Expression[]): Expression => ({
        kind: "member",
        receiver,
        name: { text, exact: true, span },
        args,
        span,
      });
      // As a list, since a string's own Contains looks for a part of it.
      return negated(member(member(sequence, "ToList"), "Contains", left), negate);
    }
    if (!atQuery(parser, 1))
      return done("IN", [left, ...parser.bracketed(() => parser.list(() => parser.expression()))]);
    const query = parser.bracketed(() => parseQuery(parser));
    return negated(
      { kind: "quantified", left, symbol: "=", all: false, query, span: parser.spanFrom(left.span) },
      negate,
    );
  }
  if (keyword === "BETWEEN") {
    const symmetric = parser.isSql && parser.acceptOneOf("SYMMETRIC", "ASYMMETRIC") === "SYMMETRIC";
    const low = operand();
    parser.expect("AND");
    return done(symmetric ? "BETWEEN SYMMETRIC" : "BETWEEN", [left, low, operand()]);
  }
  const pattern = operand();
  return done(keyword, parser.accept("ESCAPE") ? [left, pattern, operand()] : [left, pattern]);
}

/** The primary expressions that look alike in both dialects. */
export function parseCommonPrimary(parser: Parser): Expression | undefined {
  const span = parser.peek();
  const { kind, text } = span;
  if (kind === "number" || kind === "string" || kind === "char" || kind === "variable") {
    parser.next();
    return kind === "variable" ? { kind, name: text, span } : { kind, text, span };
  }
  if (parser.at("CASE")) return parseCase(parser);
  if (parser.at("EXISTS", "(") || (parser.isSql && parser.at("ARRAY", "("))) {
    const form = parser.keyword() === "EXISTS" ? "exists" : "array-subquery";
    parser.next();
    return { kind: form, query: parser.bracketed(() => parseQuery(parser)), span: parser.spanFrom(span) };
  }
  if (!parser.at("(")) return undefined;
  if (atQuery(parser, 1))
    return { kind: "subquery", query: parser.bracketed(() => parseQuery(parser)), span: parser.spanFrom(span) };
  const items = parser.bracketed(() => parser.list(() => parser.expression()));
  const [only] = items;
  return only && items.length === 1
    ? { ...only, span: parser.spanFrom(span) }
    : { kind: "row", items, span: parser.spanFrom(span) };
}

function parseCase(parser: Parser): CaseExpression {
  const first = parser.next();
  const operand = parser.at("WHEN") ? undefined : parser.expression();
  const arms: CaseExpression["arms"][number][] = [];
  do {
    parser.expect("WHEN");
    const when = parser.expression();
    parser.expect("THEN");
    arms.push({ when, result: parser.expression() });
  } while (parser.at("WHEN"));
  const otherwise = parser.accept("ELSE") ? parser.expression() : undefined;
  parser.expect("END");
  return { kind: "case", operand, arms, otherwise, span: parser.spanFrom(first) };
}

export function parseArguments(parser: Parser): Expression[] {
  return parser.at(")") ? [] : parser.list(() => parser.expression());
}

export function parseCall(parser: Parser, name: Name, argument = () => parser.expression()): CallExpression {
  const inner = parser.bracketed(() => {
    const distinct = parser.acceptOneOf("DISTINCT", "ALL") === "DISTINCT";
    const star = !distinct && name.text.toLowerCase() === "count" && parser.accept("*");
    return { distinct, args: star || parser.at(")") ? [] : parser.list(argument), orderBy: parseOrderBy(parser) };
  });
  const within = parser.at("WITHIN", "GROUP") ? parseWithinGroup(parser) : undefined;
  let filter: Expression | undefined;
  if (parser.isSql && parser.accept("FILTER", "(", "WHERE")) {
    filter = parser.expression();
    parser.expect(")");
  }
  const over = parser.accept("OVER") ? parseWindowSpec(parser) : undefined;
  return { kind: "call", name, ...inner, within, filter, over, span: parser.spanFrom(name.span) };
}

/** One `.member` or `[index]` after `receiver`, if one is there. */
export function parseAccess(parser: Parser, receiver: Expression): Expression | undefined {
  if (parser.accept(".")) {
    const star = parser.isSql && parser.keyword() === "*";
    const name = star ? { text: "*", exact: false, span: parser.next() } : parser.label("a name");
    return { kind: "member", receiver, name, args: undefined, span: parser.spanFrom(receiver.span) };
  }
  if (!parser.accept("[")) return undefined;
  const index = parser.expression();
  parser.expect("]");
  return operator("[]", [receiver, index], parser.spanFrom(receiver.span));
}
