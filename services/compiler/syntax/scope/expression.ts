// C#'s expressions, under U-SQL's AND, OR, NOT and comparison keywords.

import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Expression } from "../ast.ts";
import {
  negated,
  operator,
  parseAccess,
  parseArguments,
  parseBinary,
  parseCall,
  parseCommonPrimary,
  parseLogic,
  parseMembership,
  signed,
} from "../expression.ts";
import type { Parser } from "../parser.ts";
import { atCast, parseDottedName, parseScopeType } from "./types.ts";

const levels: ReadonlyMap<string, number> = new Map(
  ["|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"].flatMap((symbols, level) =>
    symbols.split(" ").map((symbol) => [symbol, level] as const),
  ),
);
const shortCircuitLevels: ReadonlyMap<string, number> = new Map([
  ["||", 0],
  ["&&", 1],
]);

export function parseScopeExpression(parser: Parser): Expression {
  return parseLogic(parser, () => parseConditional(parser));
}

function parseConditional(parser: Parser): Expression {
  const when = parseCoalescing(parser);
  if (!parser.accept("?")) return when;
  const result = parser.expression();
  parser.expect(":");
  const otherwise = parser.nested(() => parseConditional(parser));
  return { kind: "case", operand: undefined, arms: [{ when, result }], otherwise, span: parser.spanFrom(when.span) };
}

function parseCoalescing(parser: Parser): Expression {
  const left = parseBinary(parser, shortCircuitLevels, () => parseTest(parser));
  if (!parser.accept("??")) return left;
  return operator("??", [left, parser.nested(() => parseCoalescing(parser))], parser.spanFrom(left.span));
}

function parseTest(parser: Parser): Expression {
  const value = (): Expression => parseBinary(parser, levels, () => parseUnary(parser));
  const operand = value();
  if (parser.at("=") || parser.at("<>")) {
    const meant = parser.at("=") ? "==" : "!=";
    throw syntaxError(`${parser.keyword()} does not compare in SCOPE`)
      .at(parser.peek())
      .hinting(`did you mean "${meant}"?`);
  }
  if (!parser.accept("IS")) return parseMembership(parser, operand, value) ?? operand;
  const negate = parser.accept("NOT");
  parser.expect("NULL");
  return negated({ kind: "is-null", operand, span: parser.spanFrom(operand.span) }, negate);
}

function parseUnary(parser: Parser): Expression {
  const first = parser.peek();
  const inner = (): Expression => parser.nested(() => parseUnary(parser));
  const symbol = parser.acceptOneOf("-", "+", "!", "~");
  if (symbol) return signed(symbol, inner(), parser.spanFrom(first));
  if (atCast(parser)) {
    const type = parser.bracketed(() => parseScopeType(parser));
    return { kind: "cast", type, operand: inner(), span: parser.spanFrom(first) };
  }
  let operand = parsePrimary(parser);
  for (let access = parseAccess(parser, operand); access; access = parseAccess(parser, operand)) operand = access;
  return operand;
}

function parsePrimary(parser: Parser): Expression {
  const common = parseCommonPrimary(parser);
  if (common) return common;
  const span = parser.peek();
  if (parser.accept("null")) return { kind: "null", span };
  if (parser.acceptOneOf("true", "false")) return { kind: "boolean", value: span.text === "true", span };
  if (parser.at("new")) return parseNew(parser);
  if (parser.at("NULL")) throw parser.unexpected("an expression").hinting('did you mean "null"?');
  if (parser.at("AGG", "<")) {
    parser.expect("AGG", "<");
    const aggregate = { text: parseDottedName(parser, "an aggregate"), exact: true, span: parser.spanFrom(span) };
    parser.expect(">");
    return parseCall(parser, aggregate);
  }
  const name = parser.name("an expression");
  return parser.at("(") ? parseCall(parser, name) : { kind: "name", name, span };
}

function parseNew(parser: Parser): Expression {
  const first = parser.next();
  const type = parser.accept("[", "]") ? undefined : parseScopeType(parser);
  if (type && !["[]", "SQL.ARRAY", "SqlArray"].includes(type.name)) {
    if (type.arguments.length > 0) throw parser.refuse(`new ${type.name}`);
    const name = { text: `new ${type.name.replace(/^System\./, "")}`, exact: true, span: type.span };
    return { kind: "call", name, args: parser.bracketed(() => parseArguments(parser)), span: parser.spanFrom(first) };
  }
  if (type && parser.at("(") && parser.keyword(1) !== ")") {
    const operand = parser.bracketed(() => parser.expression());
    return { kind: "cast", operand, type, span: parser.spanFrom(first) };
  }
  parser.accept("(", ")");
  parser.expect("{");
  const items = parser.at("}") ? [] : parser.list(() => parser.expression());
  parser.expect("}");
  return { kind: "array", element: type?.arguments[0], items, span: parser.spanFrom(first) };
}
