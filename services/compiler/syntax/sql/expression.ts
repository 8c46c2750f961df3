// SQL's operators, with PostgreSQL's precedence.
import type { Expression } from "../ast.ts";
import { negated, operator, parseAccess, parseBinary, parseLogic, parseMembership, signed } from "../expression.ts";
import type { Parser } from "../parser.ts";
import { atQuery, parseQuery } from "../query.ts";
import { parseSqlPrimary } from "./primary.ts";
import { parseSqlType } from "./types.ts";

const arithmeticLevels: ReadonlyMap<string, number> = new Map(
  ["|| ~ ~* !~ !~* & | << >>", "+ -", "* / %", "^"].flatMap((symbols, level) =>
    symbols.split(" ").map((symbol) => [symbol, level] as const),
  ),
);

export function parseSqlExpression(parser: Parser): Expression {
  return parseLogic(parser, () => parseTests(parser));
}

function parseTests(parser: Parser): Expression {
  let operand = parseComparison(parser);
  for (;;) {
    const keyword = parser.acceptOneOf("IS", "ISNULL", "NOTNULL");
    if (!keyword) return operand;
    const negate = keyword === "NOTNULL" || (keyword === "IS" && parser.accept("NOT"));
    const start = operand.span;
    if (keyword !== "IS" || parser.acceptOneOf("NULL", "UNKNOWN")) {
      operand = negated({ kind: "is-null", operand, span: parser.spanFrom(start) }, negate);
    } else if (parser.accept("DISTINCT", "FROM")) {
      operand = negated(
        operator("IS NOT DISTINCT FROM", [operand, parseComparison(parser)], parser.spanFrom(start)),
        !negate,
      );
    } else {
      const truth = parser.acceptOneOf("TRUE", "FALSE");
      if (!truth) throw parser.unexpected("NULL, TRUE, FALSE or DISTINCT FROM");
      const span = parser.spanFrom(start);
      operand = negated(
        operator("IS NOT DISTINCT FROM", [operand, { kind: "boolean", value: truth === "TRUE", span }], span),
        negate,
      );
    }
  }
}

function parseComparison(parser: Parser): Expression {
  const left = parseContainment(parser);
  const symbol = parser.acceptOneOf("=", "<>", "<", "<=", ">", ">=");
  if (!symbol) return left;
  if (parser.at("="))
    throw parser.unexpected("an expression").hinting(symbol === "=" ? "SQL compares with a single =" : undefined);
  const quantifier = parser.acceptOneOf("ANY", "SOME", "ALL");
  if (!quantifier) return operator(symbol, [left, parseContainment(parser)], parser.spanFrom(left.span));
  if (!atQuery(parser, 1)) throw parser.refuse(`${quantifier} over an array`);
  const query = parser.bracketed(() => parseQuery(parser));
  return { kind: "quantified", left, symbol, all: quantifier === "ALL", query, span: parser.spanFrom(left.span) };
}

function parseContainment(parser: Parser): Expression {
  const left = parseArithmetic(parser);
  return parseMembership(parser, left, () => parseArithmetic(parser)) ?? left;
}

export function parseArithmetic(parser: Parser): Expression {
  return parseBinary(parser, arithmeticLevels, () => parseUnary(parser));
}

function parseUnary(parser: Parser): Expression {
  const first = parser.peek();
  const symbol = parser.acceptOneOf("-", "+", "~");
  if (symbol)
    return signed(
      symbol,
      parser.nested(() => parseUnary(parser)),
      parser.spanFrom(first),
    );

  let operand = parseSqlPrimary(parser);
  for (;;) {
    if (parser.at("AT", "TIME", "ZONE")) throw parser.refuse("AT TIME ZONE");
    if (parser.accept("::")) {
      operand = { kind: "cast", operand, type: parseSqlType(parser), span: parser.spanFrom(first) };
      continue;
    }
    const access = parseAccess(parser, operand);
    if (!access) return operand;
    operand = access;
  }
}
