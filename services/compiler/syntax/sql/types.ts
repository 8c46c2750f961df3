import type { TypeName } from "../ast.ts";
import type { Parser } from "../parser.ts";

export function parseSqlType(parser: Parser): TypeName {
  const first = parser.peek();
  let name = parser.name("a type").text;
  const secondWord = parser.acceptOneOf("PRECISION", "VARYING");
  if (secondWord) name += ` ${secondWord.toLowerCase()}`;
  const modifier = (): number => {
    if (!/^\d+$/.test(parser.peek().text)) throw parser.unexpected("a whole number");
    return Number(parser.next().text);
  };
  const modifiers = parser.at("(") ? parser.bracketed(() => parser.list(modifier)) : [];
  if (parser.accept("WITH", "TIME", "ZONE")) name += "tz";
  else parser.accept("WITHOUT", "TIME", "ZONE");

  let type: TypeName = { name, modifiers, arguments: [], nullable: true, span: parser.spanFrom(first) };
  while (parser.accept("[", "]")) {
    type = { name: "[]", modifiers: [], arguments: [type], nullable: true, span: parser.spanFrom(first) };
  }
  return type;
}
