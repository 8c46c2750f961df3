// SQL's operators, with PostgreSQL's precedence.
import type { Span } from "#lib/errors/source.ts";
import type { Expression } from "../ast.ts";
import { negated, operator, parseAccess, parseBinary, parseLogic, parseMembership, signed } from "../expression.ts";
import type { Parser } from "../parser.ts";
import { atQuery, parseQuery } from "../query.ts";
import { parseSqlPrimary } from "./primary.ts";
import { acceptCollation, parseSqlType, skipCatalogSchema } from "./types.ts";

const arithmeticLevels: ReadonlyMap<string, number> = new Map(
  ["+ -", "* / %", "^"].flatMap((symbols, level) => symbols.split(" ").map((symbol) => [symbol, level] as const)),
);

/** These bind more loosely than arithmetic, and all alike. */
const otherOperators = new Set(
  "|| ~ ~* !~ !~* ~~ ~~* !~~ !~~* ^@ & | # << >> -> ->> #> #>> #- @> @? @@ <@ && &< &> -|- ? ?| ?&".split(" "),
);
const comparisons = ["=", "<>", "<", "<=", ">", ">="] as const;

function builtIn(text: string, args: readonly Expression[], span: Span): Expression {
  return { kind: "call", name: { text, exact: true, span }, args, span };
}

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
      operand = negated({ kind: "is-null", operand, ofAnyField: negate, span: parser.spanFrom(start) }, negate);
    } else if (/^(?:NORMALIZED|NFK?[CD])$/.test(parser.keyword())) {
      const form: Expression = {
        kind: "string",
        text: parser.acceptOneOf("NFC", "NFD", "NFKC", "NFKD") ?? "NFC",
        span: start,
      };
      parser.expect("NORMALIZED");
      operand = negated(builtIn("is_normalized", [operand, form], parser.spanFrom(start)), negate);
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
  const symbol = parser.acceptOneOf(...comparisons);
  if (!symbol) return left;
  if (parser.at("="))
    throw parser.unexpected("an expression").hinting(symbol === "=" ? "SQL compares with a single =" : undefined);
  return (
    parseQuantified(parser, left, symbol) ??
    operator(symbol, [left, parseContainment(parser)], parser.spanFrom(left.span))
  );
}

/** `ANY` or `ALL` of a query or an array, after an operator. */
function parseQuantified(parser: Parser, left: Expression, symbol: string): Expression | undefined {
  const quantifier = parser.acceptOneOf("ANY", "SOME", "ALL");
  if (!quantifier) return undefined;
  const all = quantifier === "ALL";
  if (!atQuery(parser, 1)) {
    const array = parser.bracketed(() => parser.expression());
    return operator(`${symbol} ${all ? "ALL" : "ANY"}`, [left, array], parser.spanFrom(left.span));
  }
  const query = parser.bracketed(() => parseQuery(parser));
  const span = parser.spanFrom(left.span);
  if (comparisons.some((each) => each === symbol)) return { kind: "quantified", left, symbol, all, query, span };
  return operator(`${symbol} ${all ? "ALL" : "ANY"}`, [left, { kind: "array-subquery", query, span }], span);
}

function parseContainment(parser: Parser): Expression {
  const left = parseArithmetic(parser);
  const operand = (): Expression => parseArithmetic(parser);
  if (left.kind === "row" && parser.accept("OVERLAPS")) {
    const right = operand();
    return builtIn(
      "overlaps",
      [...left.items, ...(right.kind === "row" ? right.items : [right])],
      parser.spanFrom(left.span),
    );
  }
  const negate = parser.keyword() === "NOT";
  const [keyword, after] = [parser.keyword(Number(negate)), parser.keyword(Number(negate) + 1)];
  const isQuantified = /^I?LIKE$/.test(keyword) && /^(?:ANY|SOME|ALL)$/.test(after);
  if (keyword !== "SIMILAR" && !isQuantified) return parseMembership(parser, left, operand) ?? left;
  // In `substring(a SIMILAR b ESCAPE c)` the word is not ours.
  if (keyword === "SIMILAR" && after !== "TO") return left;
  if (negate) parser.next();
  parser.next();
  const quantified = parseQuantified(parser, left, negate ? `NOT ${keyword}` : keyword);
  if (quantified) return quantified;
  parser.next();
  const operands = [left, operand(), ...(parser.accept("ESCAPE") ? [operand()] : [])];
  return negated(operator("SIMILAR TO", operands, parser.spanFrom(left.span)), negate);
}

function acceptOtherOperator(parser: Parser): string | undefined {
  if (otherOperators.has(parser.keyword())) return parser.next().text;
  if (parser.keyword() !== "OPERATOR" || parser.keyword(1) !== "(") return undefined;
  parser.next();
  return parser.bracketed(() => {
    skipCatalogSchema(parser);
    if (parser.peek().kind !== "symbol") throw parser.unexpected("an operator");
    return parser.next().text;
  });
}

export function parseArithmetic(parser: Parser): Expression {
  let left = parseSum(parser);
  for (let symbol = acceptOtherOperator(parser); symbol; symbol = acceptOtherOperator(parser)) {
    left =
      parseQuantified(parser, left, symbol) ??
      operator(symbol, [left, parser.nested(() => parseSum(parser))], parser.spanFrom(left.span));
  }
  return left;
}

function parseSum(parser: Parser): Expression {
  return parseBinary(parser, arithmeticLevels, () => parseZoned(parser));
}

function parseZoned(parser: Parser): Expression {
  let operand = parseUnary(parser);
  for (;;) {
    if (parser.accept("AT", "TIME", "ZONE")) {
      operand = builtIn("timezone", [parseUnary(parser), operand], parser.spanFrom(operand.span));
    } else if (!acceptCollation(parser)) return operand;
  }
}

function parseUnary(parser: Parser): Expression {
  const first = parser.peek();
  const prefix = parser.keyword();
  if (prefix === "-" || prefix === "+") {
    parser.next();
    const operand = parser.nested(() => parseUnary(parser));
    return signed(prefix, operand, parser.spanFrom(first));
  }
  if (prefix === "NOT") {
    parser.next();
    return operator("NOT", [parser.nested(() => parseTests(parser))], parser.spanFrom(first));
  }
  if (/^(?:~|@|\|\|?\/)$/.test(prefix)) {
    parser.next();
    return operator(prefix, [parser.nested(() => parseSum(parser))], parser.spanFrom(first));
  }

  let operand = parseSqlPrimary(parser);
  for (;;) {
    if (parser.accept("::")) {
      operand = { kind: "cast", operand, type: parseSqlType(parser), span: parser.spanFrom(first) };
      continue;
    }
    const access = parser.at("[") ? parseSubscripts(parser, operand) : parseAccess(parser, operand);
    if (!access) return operand;
    operand = access;
  }
}

/** If one of several subscripts is a slice then all are, and `[n]` means `[1:n]`. */
function parseSubscripts(parser: Parser, array: Expression): Expression {
  const number = (value: number): Expression => ({ kind: "number", text: String(value), span: array.span });
  const subscripts: { from: Expression | undefined; to: Expression }[] = [];
  while (parser.accept("[")) {
    const first = parser.at(":") ? number(1) : parser.expression();
    if (parser.accept(":"))
      subscripts.push({ from: first, to: parser.at("]") ? number(2 ** 31 - 1) : parser.expression() });
    else subscripts.push({ from: undefined, to: first });
    parser.expect("]");
  }
  const span = parser.spanFrom(array.span);
  if (subscripts.every(({ from }) => !from))
    return subscripts.reduce((value, { to }) => operator("[]", [value, to], span), array);
  return operator("[:]", [array, ...subscripts.flatMap(({ from, to }) => [from ?? number(1), to])], span);
}
