// C#'s expressions, under U-SQL's AND, OR, NOT and comparison keywords.

import type { Expression } from "../ast.ts";
import {
  negated,
  operator,
  parseAccess,
  parseBinary,
  parseCall,
  parseCommonPrimary,
  parseLogic,
  parseMembership,
  signed,
} from "../expression.ts";
import type { Parser } from "../parser.ts";
import { parseArgument, parseCallArguments } from "./arguments.ts";
import { parseNew } from "./creation.ts";
import { parseInterpolated } from "./interpolation.ts";
import { atLambda, nameExpression, parseLambda } from "./lambda.ts";
import { atLinq, parseLinq } from "./linq.ts";
import { atCast, atTypeName, parseDottedName, parseScopeType, parseTypeArguments } from "./types.ts";

function levelsOf(...groups: readonly string[]): ReadonlyMap<string, number> {
  return new Map(groups.flatMap((symbols, level) => symbols.split(" ").map((symbol) => [symbol, level] as const)));
}

const levels = levelsOf("|", "^", "&", "== !=", "< <= > >=");
const arithmeticLevels = levelsOf("<< >>", "+ -", "* / %");
const shortCircuitLevels = levelsOf("||", "&&");

export function parseScopeExpression(parser: Parser): Expression {
  if (atLambda(parser)) return parseLambda(parser);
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
  const value = (): Expression => parseBinary(parser, levels, () => parseTypeTest(parser));
  const operand = value();
  const at = parser.peek();
  const symbol = parser.acceptOneOf("=", "<>");
  if (symbol) {
    value();
    return { kind: "sql-comparison", symbol, at, span: parser.spanFrom(operand.span) };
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
  return parseNullConditionals(parser);
}

/** What follows the dot. A package's variable is `package.@name`. */
function parseMember(parser: Parser, receiver: Expression): Expression {
  if (parser.peek().kind === "variable" && receiver.kind === "name") {
    return {
      kind: "variable",
      name: `${receiver.name.text}.${parser.next().text}`,
      span: parser.spanFrom(receiver.span),
    };
  }
  const name = parser.label("a name");
  const typeArguments = parseTypeArguments(parser);
  const args = parser.at("(") ? parseCallArguments(parser) : undefined;
  return { kind: "member", receiver, name, args, typeArguments, span: parser.spanFrom(receiver.span) };
}

/** `a?.b.c?.d` is `(a?.b.c)?.d`. */
function parseNullConditionals(parser: Parser): Expression {
  let receiver = parseAccesses(parser, parsePrimary(parser));
  while (parser.at("?.") || parser.at("?", "[")) {
    const span = parser.next();
    const name = { text: `receiver at ${span.start}`, exact: true, span };
    const access = parseAccesses(
      parser,
      span.text === "?." ? parseMember(parser, nameExpression(name)) : nameExpression(name),
    );
    receiver = { kind: "null-conditional", receiver, name, access, span: parser.spanFrom(receiver.span) };
  }
  return receiver;
}

function parseAccesses(parser: Parser, first: Expression): Expression {
  for (let receiver = first; ; ) {
    const callable = receiver.kind === "variable" || receiver.kind === "cast";
    if (callable && parser.at("(")) {
      const args = parseCallArguments(parser);
      receiver = { kind: "invocation", callee: receiver, args, span: parser.spanFrom(first.span) };
      continue;
    }
    const access = parser.accept(".") ? parseMember(parser, receiver) : parseAccess(parser, receiver);
    if (!access) return receiver;
    receiver = access;
  }
}

/** Arithmetic and shifts, then `is` and `as`, which bind like comparisons. */
function parseTypeTest(parser: Parser): Expression {
  const operand = parseBinary(parser, arithmeticLevels, () => parseUnary(parser));
  if (parser.accept("is", "null")) return { kind: "is-null", operand, span: parser.spanFrom(operand.span) };
  const kind = parser.keyword();
  // In `SELECT x as y`, the word is a slip for AS.
  if (kind !== "is" && (kind !== "as" || !atTypeName(parser, 1))) return operand;
  parser.next();
  return { kind, operand, type: parseScopeType(parser, kind === "as"), span: parser.spanFrom(operand.span) };
}

/** `global::System` is the namespace, even where a column has its name. */
function parseGlobal(parser: Parser): Expression {
  parser.expect("global", ":", ":");
  const name = parser.name("a namespace");
  return nameExpression({ ...name, text: `global::${name.text}` });
}

function parsePrimary(parser: Parser): Expression {
  const common = parseCommonPrimary(parser);
  if (common) return common;
  const span = parser.peek();
  if (parser.acceptOneOf("null", "NULL")) return { kind: "null", span };
  if (parser.acceptOneOf("true", "false")) return { kind: "boolean", value: span.text === "true", span };
  if (parser.at("new")) return parseNew(parser);
  if (span.kind === "interpolated") return parseInterpolated(parser);
  // U-SQL's way to let an expression hold words that it reserves.
  if (parser.keyword(1) === "(" && parser.accept("CSHARP")) return parser.bracketed(() => parser.expression());
  if (atLinq(parser)) return parseLinq(parser);
  const kind = parser.keyword(1) === "(" ? parser.acceptOneOf("default", "typeof", "checked", "unchecked") : undefined;
  if (kind === "default" || kind === "typeof")
    return { kind, type: parser.bracketed(() => parseScopeType(parser)), span: parser.spanFrom(span) };
  if (kind) return { kind, operand: parser.bracketed(() => parser.expression()), span: parser.spanFrom(span) };
  if (parser.at("AGG", "<")) {
    parser.expect("AGG", "<");
    const aggregate = { text: parseDottedName(parser, "an aggregate"), exact: true, span: parser.spanFrom(span) };
    parser.expect(">");
    return parseCall(parser, aggregate);
  }
  if (parser.at("global", ":", ":")) return parseGlobal(parser);
  const name = parser.name("an expression");
  const typeArguments = parseTypeArguments(parser);
  return parser.at("(")
    ? { ...parseCall(parser, name, () => parseArgument(parser)), typeArguments }
    : nameExpression(name);
}
