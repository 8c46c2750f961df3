// `new`: constructors, arrays, collections and anonymous objects.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Expression, Name } from "../ast.ts";
import type { Parser } from "../parser.ts";
import { parseCallArguments } from "./arguments.ts";
import { parseScopeType } from "./types.ts";

/** A comma may follow the last item. */
function braced<T>(parser: Parser, item: () => T): T[] {
  const items: T[] = [];
  parser.expect("{");
  while (!parser.at("}")) {
    items.push(parser.nested(item));
    if (!parser.accept(",")) break;
  }
  parser.expect("}");
  return items;
}

/** A value, or a map's entry as `{k, v}` or `[k] = v`. */
function parseItem(parser: Parser): Expression {
  const first = parser.peek();
  if (parser.at("{"))
    return { kind: "row", items: braced(parser, () => parser.expression()), span: parser.spanFrom(first) };
  if (!parser.accept("[")) return parser.expression();
  const key = parser.expression();
  parser.expect("]", "=");
  return { kind: "row", items: [key, parser.expression()], span: parser.spanFrom(first) };
}

function parseItems(parser: Parser): Expression[] {
  return braced(parser, () => parseItem(parser));
}

function parseField(parser: Parser): { name: Name; value: Expression } {
  const name = parser.keyword(1) === "=" ? parser.label("a name") : undefined;
  if (name) parser.next();
  const value = parser.expression();
  const implied = name ?? (value.kind === "name" || (value.kind === "member" && !value.args) ? value.name : undefined);
  if (!implied) throw syntaxError("this field needs a name").at(value.span).hinting("write Name = before it");
  return { name: implied, value };
}

export function parseNew(parser: Parser): Expression {
  const first = parser.next();
  if (parser.at("{"))
    return { kind: "object", fields: braced(parser, () => parseField(parser)), span: parser.spanFrom(first) };
  if (parser.accept("[", "]"))
    return { kind: "array", element: undefined, items: parseItems(parser), span: parser.spanFrom(first) };
  let type = parseScopeType(parser);
  let args: Expression[] = [];
  if (parser.accept("[")) {
    args = [parser.expression()];
    parser.expect("]");
    type = { name: "[]", modifiers: [], arguments: [type], nullable: true, span: parser.spanFrom(type.span) };
  } else if (type.arguments.length === 0) {
    const name = { text: `new ${type.name}`, exact: true, span: type.span };
    return { kind: "call", name, args: parseCallArguments(parser), span: parser.spanFrom(first) };
  } else if (type.name !== "[]" && !parser.at("{")) args = parseCallArguments(parser);
  const items = parser.at("{") || (type.name === "[]" && args.length === 0) ? parseItems(parser) : undefined;
  return { kind: "creation", type, args, items, span: parser.spanFrom(first) };
}
