// SQL's literals and the functions that have a syntax of their own.

import type { Span } from "#lib/errors/source.ts";
import type { Expression, Name } from "../ast.ts";
import { parseObjectName } from "../catalog.ts";
import { parseArguments, parseCall, parseCommonPrimary } from "../expression.ts";
import type { Parser } from "../parser.ts";
import { parseArithmetic } from "./expression.ts";
import { parseQualifier, parseSqlType, skipCatalogSchema } from "./types.ts";

/** These need no brackets. */
const bareFunctions = new Set([
  ..."CURRENT_CATALOG CURRENT_ROLE CURRENT_SCHEMA CURRENT_USER SESSION_USER".split(" "),
  "CURRENT_DATE",
  "CURRENT_TIMESTAMP",
  "CURRENT_TIME",
  "LOCALTIMESTAMP",
  "LOCALTIME",
]);
const intervalUnit = /^(?:YEAR|MONTH|WEEK|DAY|HOUR|MINUTE|SECOND)S?$/;

/** The arguments of each such function, as a call of an ordinary one. */
const specialForms: Readonly<Record<string, (parser: Parser) => [name: string, args: Expression[]]>> = {
  EXTRACT(parser) {
    const span = parser.peek();
    const field = span.kind === "string" ? parser.next().text : parser.label("a field such as YEAR").text;
    parser.expect("FROM");
    return ["extract", [{ kind: "string", text: field.toLowerCase(), span }, parser.expression()]];
  },
  POSITION(parser) {
    const part = parseArithmetic(parser);
    parser.expect("IN");
    return ["position", [parseArithmetic(parser), part]];
  },
  SUBSTRING(parser) {
    const args = parseArguments(parser);
    if (parser.acceptOneOf("FROM", "SIMILAR")) {
      args.push(parser.expression());
      if (parser.acceptOneOf("FOR", "ESCAPE")) args.push(parser.expression());
    } else if (parser.accept("FOR")) {
      const count = parser.expression();
      args.push(parser.accept("FROM") ? parser.expression() : { kind: "number", text: "1", span: count.span }, count);
    }
    return ["substring", args];
  },
  OVERLAY(parser) {
    const args = parseArguments(parser);
    for (const keyword of ["PLACING", "FROM", "FOR"]) if (parser.accept(keyword)) args.push(parser.expression());
    return ["overlay", args];
  },
  NORMALIZE(parser) {
    const text = parser.expression();
    if (!parser.accept(",")) return ["normalize", [text]];
    return ["normalize", [text, { ...parser.label("NFC, NFD, NFKC or NFKD"), kind: "string" }]];
  },
  TRIM(parser) {
    const name = { LEADING: "ltrim", TRAILING: "rtrim", BOTH: "btrim" }[
      parser.acceptOneOf("LEADING", "TRAILING", "BOTH") ?? "BOTH"
    ];
    const args = parser.at("FROM") ? [] : parseArguments(parser);
    return [name, parser.accept("FROM") ? [...parseArguments(parser), ...args] : args];
  },
};

export function parseSqlPrimary(parser: Parser): Expression {
  const common = parseCommonPrimary(parser);
  if (common) return common;
  const first = parser.peek();
  if (parser.keyword(3) === "(" || parser.peek(3).kind === "string") skipCatalogSchema(parser);
  const keyword = parser.keyword();
  const named = (text: string): Name => ({ text, exact: true, span: first });
  const called = parser.keyword(1) === "(";

  if (parser.accept("NULL")) return { kind: "null", span: first };
  if (parser.acceptOneOf("TRUE", "FALSE")) return { kind: "boolean", value: keyword === "TRUE", span: first };
  if (parser.accept("CAST")) {
    const cast = parser.bracketed(() => {
      const operand = parser.expression();
      parser.expect("AS");
      return { operand, type: parseSqlType(parser) };
    });
    return { kind: "cast", ...cast, span: parser.spanFrom(first) };
  }
  if (parser.keyword(1) === "[" && parser.accept("ARRAY")) return parseArray(parser, first);
  if (called && parser.accept("ROW")) {
    return { kind: "row", items: parser.bracketed(() => parseArguments(parser)), span: parser.spanFrom(first) };
  }
  if (bareFunctions.has(keyword)) {
    const name = named(parser.next().text.toLowerCase());
    return {
      kind: "call",
      name,
      args: called ? parser.bracketed(() => parseArguments(parser)) : [],
      span: parser.spanFrom(first),
    };
  }
  const form = called && Object.hasOwn(specialForms, keyword) ? specialForms[keyword] : undefined;
  if (form) {
    parser.next();
    const [name, args] = parser.bracketed(() => form(parser));
    return { kind: "call", name: named(name), args, span: parser.spanFrom(first) };
  }
  if (called && (keyword === "LEFT" || keyword === "RIGHT")) return parseCall(parser, parser.label("a function"));
  if (atTypedLiteral(parser)) return parseTypedLiteral(parser);
  if (atQualifiedCall(parser)) {
    const name = parseObjectName(parser, "a function");
    return parseSqlCall(parser, { ...name, ...name.parts?.at(-1), span: name.span });
  }
  const name = parser.name("an expression");
  return called ? parseSqlCall(parser, name) : { kind: "name", name, span: first };
}

export function atQualifiedCall(parser: Parser): boolean {
  const isDotted = (at: number): boolean =>
    parser.atName(at - 1) && parser.keyword(at) === "." && parser.atName(at + 1);
  return isDotted(1) && (parser.keyword(3) === "(" || (isDotted(3) && parser.keyword(5) === "("));
}

function parseArray(parser: Parser, first: Span): Expression {
  parser.expect("[");
  const item = (): Expression =>
    parser.at("[") ? parser.nested(() => parseArray(parser, parser.peek())) : parser.expression();
  const items = parser.at("]") ? [] : parser.list(item);
  parser.expect("]");
  return { kind: "array", element: undefined, items, span: parser.spanFrom(first) };
}

/** The last argument may be `VARIADIC ARRAY[...]`, and any may be named: `days => 3`. */
function parseSqlCall(parser: Parser, name: Name): Expression {
  let spread: Expression | undefined;
  const call = parseCall(parser, name, () => {
    if (parser.keyword() === "VARIADIC") {
      parser.next();
      spread = parser.expression();
      return spread;
    }
    if (parser.keyword(1) !== "=>" && parser.keyword(1) !== ":=") return parser.expression();
    const label = parser.label("a parameter's name");
    parser.next();
    return { kind: "named-argument", name: label, value: parser.expression(), span: parser.spanFrom(label.span) };
  });
  return spread ? { ...call, variadic: true } : call;
}

function atTypedLiteral(parser: Parser): boolean {
  if (parser.peek().kind !== "word" || !parser.atName()) return false;
  let after = /^(?:VARYING|PRECISION)$/.test(parser.keyword(1)) ? 2 : 1;
  if (parser.keyword(after) === "(" && parser.peek(after + 1).kind === "number") {
    const end = after + (parser.keyword(after + 2) === "," ? 4 : 2);
    if (parser.keyword(end) === ")") after = end + 1;
  }
  const zoned =
    /^TIME(?:STAMP)?$/.test(parser.keyword()) &&
    /^WITH(?:OUT)?$/.test(parser.keyword(after)) &&
    parser.keyword(after + 1) === "TIME";
  const counted = parser.keyword() === "INTERVAL" && parser.peek(1).kind === "number";
  return zoned || counted || parser.peek(after).kind === "string";
}

/** `DATE '2024-03-01'`, `X'1F'` or `INTERVAL '3' MONTH`. */
function parseTypedLiteral(parser: Parser): Expression {
  let type = parseSqlType(parser);
  const token = parser.peek().kind === "number" ? parser.next() : parser.string("a quoted value");
  let text = token.text;
  if (/^(?:[bx]|bit)$/.test(type.name) && type.modifiers.length === 0) {
    if (type.name === "x") text = `x${text}`;
    type = { ...type, name: '"bit"' };
  }
  const unit =
    type.name === "interval" && intervalUnit.test(parser.keyword()) ? parser.keyword().toLowerCase() : undefined;
  if (token.kind === "number" && !unit) throw parser.unexpected("a unit such as DAY");
  // WEEK and the plurals are no qualifiers, but other engines take them.
  if (unit && /s$|week/.test(unit)) text += ` ${parser.next().text.toLowerCase()}`;
  else type = parseQualifier(parser, type);
  if (type.name === `interval ${unit}` && /^[+-]?\d+$/.test(text)) text += ` ${unit}`;
  return { kind: "cast", operand: { kind: "string", text, span: token }, type, span: parser.spanFrom(type.span) };
}
