import type { TypeName } from "../ast.ts";
import { objectName } from "../catalog.ts";
import type { Parser } from "../parser.ts";

const units = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"] as const;

/** The built-in functions, types and operators may be named by their schema. */
export function skipCatalogSchema(parser: Parser): void {
  const schema = parser.peek().text.toLowerCase();
  const isHelper = schema === "information_schema" && parser.keyword(2).startsWith("_PG_");
  if ((schema !== "pg_catalog" && !isHelper) || parser.keyword(1) !== ".") return;
  parser.next();
  parser.next();
}

/** Only those that change nothing. */
export function acceptCollation(parser: Parser): boolean {
  if (!parser.accept("COLLATE")) return false;
  skipCatalogSchema(parser);
  if (!/^(?:C|POSIX|default|ucs_basic|C\.utf-?8)$/i.test(parser.peek().text))
    throw parser.refuse(`the collation "${parser.peek().text}"`).hinting('text is ordered by its bytes, as with "C"');
  parser.next();
  return true;
}

function parseModifiers(parser: Parser): number[] {
  const modifier = (): number => {
    const sign = parser.accept("-") ? -1 : 1;
    if (!/^\d+$/.test(parser.peek().text)) throw parser.unexpected("a whole number");
    return sign * Number(parser.next().text);
  };
  return parser.at("(") ? parser.bracketed(() => parser.list(modifier)) : [];
}

/** Adds any `DAY TO SECOND(3)` to the type of an interval. */
export function parseQualifier(parser: Parser, type: TypeName): TypeName {
  const first = units.find((unit) => unit === parser.keyword());
  if (type.name !== "interval" || !first) return type;
  parser.next();
  let [qualifier, modifiers]: [string, number[]] = [first, parseModifiers(parser)];
  if (first !== "SECOND" && first !== "MONTH" && parser.accept("TO")) {
    const allowed = first === "YEAR" ? (["MONTH"] as const) : units.slice(units.indexOf(first) + 1);
    const last = parser.acceptOneOf(...allowed);
    if (!last) throw parser.unexpected(allowed.join(" or "));
    [qualifier, modifiers] = [`${first} TO ${last}`, parseModifiers(parser)];
  }
  // The standard's `DAY (3)` only limits the digits.
  const places = qualifier.endsWith("SECOND") ? modifiers : [];
  return { ...type, name: `interval ${qualifier.toLowerCase()}`, modifiers: places, span: parser.spanFrom(type.span) };
}

/** After `map` or `record`. */
function parseMembers(parser: Parser, name: string): Pick<TypeName, "arguments" | "fieldNames"> {
  const fieldNames: string[] = [];
  const member = (): TypeName => {
    if (name === "record") fieldNames.push(parser.label("a field").text);
    return parser.nested(() => parseSqlType(parser));
  };
  const members = parser.bracketed(() => parser.list(member));
  return { arguments: members, ...(name === "record" && { fieldNames }) };
}

export function parseSqlType(parser: Parser): TypeName {
  const first = parser.peek();
  skipCatalogSchema(parser);
  if (parser.keyword() === "NATIONAL") parser.next();
  const parts = [parser.name("a type")];
  while (parser.keyword() === "." && parser.atName(1)) parts.push(parser.next() && parser.label("a type"));
  const written = objectName(parts, first);
  let name = written.exact && /^(?:char|bit)$/.test(written.text) ? `"${written.text}"` : written.text;
  const secondWord = parser.acceptOneOf("PRECISION", "VARYING");
  if (secondWord) name += ` ${secondWord.toLowerCase()}`;
  const members = /^(?:map|record)$/.test(name) && parser.at("(") ? parseMembers(parser, name) : { arguments: [] };
  const modifiers = parseModifiers(parser);
  if (parser.accept("WITH", "TIME", "ZONE")) name += "tz";
  else parser.accept("WITHOUT", "TIME", "ZONE");

  let type = parseQualifier(parser, {
    name,
    parts,
    modifiers,
    ...members,
    nullable: true,
    span: parser.spanFrom(first),
  });
  // As in PostgreSQL, a stated length means nothing.
  for (let array = parser.accept("ARRAY"); array || parser.at("["); array = false) {
    if (parser.accept("[")) {
      if (parser.peek().kind === "number") parser.next();
      parser.expect("]");
    }
    type = { name: "[]", modifiers: [], arguments: [type], nullable: true, span: parser.spanFrom(first) };
  }
  return type;
}
