// SQL's literals and the functions that have a syntax of their own.
import type { Expression, Name } from "../ast.ts";
import { parseArguments, parseCall, parseCommonPrimary } from "../expression.ts";
import type { Parser } from "../parser.ts";
import { parseArithmetic } from "./expression.ts";
import { parseSqlType } from "./types.ts";

const clockFunctions = new Set(["CURRENT_DATE", "CURRENT_TIMESTAMP", "CURRENT_TIME", "LOCALTIMESTAMP", "LOCALTIME"]);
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
    return ["strpos", [parseArithmetic(parser), part]];
  },
  SUBSTRING(parser) {
    const args = parseArguments(parser);
    if (parser.accept("FROM")) args.push(parser.expression());
    else if (parser.at("FOR")) args.push({ kind: "number", text: "1", span: parser.peek() });
    if (parser.accept("FOR")) args.push(parser.expression());
    return ["substring", args];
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
  if (parser.accept("ARRAY", "[")) {
    const items = parser.at("]") ? [] : parser.list(() => parser.expression());
    parser.expect("]");
    return { kind: "array", element: undefined, items, span: parser.spanFrom(first) };
  }
  if (called && parser.accept("ROW")) {
    return { kind: "row", items: parser.bracketed(() => parseArguments(parser)), span: parser.spanFrom(first) };
  }
  if (clockFunctions.has(keyword))
    return { kind: "call", name: named(parser.next().text.toLowerCase()), args: [], span: first };
  const form = called && Object.hasOwn(specialForms, keyword) ? specialForms[keyword] : undefined;
  if (form) {
    parser.next();
    const [name, args] = parser.bracketed(() => form(parser));
    return { kind: "call", name: named(name), args, span: parser.spanFrom(first) };
  }
  if (called && (keyword === "LEFT" || keyword === "RIGHT")) return parseCall(parser, parser.label("a function"));
  if (atTypedLiteral(parser)) return parseTypedLiteral(parser);
  const name = parser.name("an expression");
  return called ? parseCall(parser, name) : { kind: "name", name, span: first };
}

function atTypedLiteral(parser: Parser): boolean {
  if (parser.peek().kind !== "word" || !parser.atName()) return false;
  const zoned =
    /^TIME(?:STAMP)?$/.test(parser.keyword()) &&
    /^WITH(?:OUT)?$/.test(parser.keyword(1)) &&
    parser.keyword(2) === "TIME";
  const counted = parser.keyword() === "INTERVAL" && parser.peek(1).kind === "number";
  return zoned || counted || parser.at("DOUBLE", "PRECISION") || parser.peek(1).kind === "string";
}

/** `DATE '2024-03-01'` or `INTERVAL '3' MONTH`. */
function parseTypedLiteral(parser: Parser): Expression {
  const type = parseSqlType(parser);
  const token = parser.peek().kind === "number" ? parser.next() : parser.string("a quoted value");
  let text = token.text;
  if (type.name === "interval" && intervalUnit.test(parser.keyword())) {
    if (parser.keyword(1) === "TO" || !/^\s*[+-]?\d+\s*$/.test(text)) {
      throw parser
        .refuse("this interval qualifier")
        .hinting("put the units inside the quotes: INTERVAL '1 day 12 hours'");
    }
    text += ` ${parser.next().text.toLowerCase()}`;
    // The standard's `DAY (3)` only limits the digits.
    if (parser.at("(")) parser.bracketed(() => parser.next());
  } else if (token.kind === "number") throw parser.unexpected("a unit such as DAY");
  return { kind: "cast", operand: { kind: "string", text, span: token }, type, span: parser.spanFrom(type.span) };
}
