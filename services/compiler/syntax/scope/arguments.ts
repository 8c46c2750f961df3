import type { Expression } from "../ast.ts";
import type { Parser } from "../parser.ts";
import { atDeclaration } from "./lambda.ts";
import { parseScopeType } from "./types.ts";

/** A value, `name: value` or `out variable`. */
export function parseArgument(parser: Parser): Expression {
  const first = parser.peek();
  if (parser.atName() && parser.keyword(1) === ":") {
    const name = parser.label("a parameter");
    parser.next();
    const value = parser.nested(() => parseArgument(parser));
    return { kind: "named-argument", name, value, span: parser.spanFrom(first) };
  }
  if (parser.keyword() !== "out" || !parser.atName(1)) return parser.expression();
  parser.next();
  const declares = atDeclaration(parser);
  if (declares) parseScopeType(parser);
  return { kind: "out", name: parser.name("a variable"), declares, span: parser.spanFrom(first) };
}

export function parseCallArguments(parser: Parser): Expression[] {
  return parser.bracketed(() => (parser.at(")") ? [] : parser.list(() => parseArgument(parser))));
}
