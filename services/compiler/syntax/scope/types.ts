import type { TypeName } from "../ast.ts";
import type { Parser } from "../parser.ts";

const builtInTypes = new Set(
  "sbyte byte short ushort int uint long ulong float double decimal char string bool DateTime TimeSpan Guid String Boolean Double Single Decimal Int16 Int32 Int64".split(
    " ",
  ),
);

export function parseDottedName(parser: Parser, what: string): string {
  const parts = [parser.name(what).text];
  while (parser.accept(".")) parts.push(parser.label(what).text);
  return parts.join(".");
}

export function parseScopeType(parser: Parser): TypeName {
  // `>>` is one token and closes two lists of type arguments.
  let closedAhead = false;
  const parseType = (depth: number): TypeName => {
    const first = parser.peek();
    const name = parseDottedName(parser, "a type");
    let typeArguments: TypeName[] = [];
    if (parser.accept("<")) {
      typeArguments = parser.nested(() => parser.list(() => parseType(depth + 1)));
      if (closedAhead) closedAhead = false;
      else if (depth > 0 && parser.accept(">>")) closedAhead = true;
      else parser.expect(">");
    }
    const nullable = !closedAhead && parser.accept("?");
    let type: TypeName = { name, modifiers: [], arguments: typeArguments, nullable, span: parser.spanFrom(first) };
    while (!closedAhead && parser.accept("[", "]")) {
      type = { name: "[]", modifiers: [], arguments: [type], nullable: true, span: parser.spanFrom(first) };
    }
    return type;
  };
  return parseType(0);
}

/** Whether the bracket here opens a cast. Only built-in types can be cast to, so `(price) - 1` never is one. */
export function atCast(parser: Parser): boolean {
  if (parser.keyword() !== "(") return false;
  let ahead = parser.keyword(1) === "System" && parser.keyword(2) === "." ? 3 : 1;
  if (!builtInTypes.has(parser.keyword(ahead++))) return false;
  while (["?", "[", "]"].includes(parser.keyword(ahead))) ahead++;
  return parser.keyword(ahead) === ")";
}
