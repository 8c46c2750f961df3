// CREATE and ALTER of enumerations, composite types and domains.
import type { ObjectAction, TypeChange } from "../../ast.ts";
import type { Parser } from "../../parser.ts";
import { parseArithmetic } from "../expression.ts";
import { acceptCollation, parseSqlType } from "../types.ts";
import { spanOf } from "./tables.ts";

const parseLabel = (parser: Parser): string => parser.string("a label in quotes").text;

/** After the name. */
export function parseCreateType(parser: Parser): ObjectAction {
  const listed = <T>(item: () => T): T[] => parser.bracketed(() => (parser.at(")") ? [] : parser.list(item)));
  if (parser.accept("AS", "ENUM")) return { action: "create enum", labels: listed(() => parseLabel(parser)) };
  if (parser.at("AS", "RANGE")) throw parser.refuse("a range type");
  if (!parser.accept("AS")) throw parser.refuse("a base type").hinting("a type is made AS ENUM (...) or AS (...)");
  const members = listed(() => {
    const member = { name: parser.name("a field"), type: parseSqlType(parser) };
    acceptCollation(parser);
    return member;
  });
  return { action: "create composite", members };
}

function parseConstraint(parser: Parser): TypeChange {
  const name = parser.accept("CONSTRAINT") ? parser.name("a name for the constraint") : undefined;
  if (parser.accept("NOT", "NULL")) return { what: "nullable", nullable: false };
  if (parser.accept("NULL")) return { what: "nullable", nullable: true };
  if (parser.accept("DEFAULT")) return { what: "default", default: spanOf(parser, parseArithmetic) };
  parser.expect("CHECK");
  const check = parser.bracketed(() => spanOf(parser, () => parser.expression()));
  return { what: "add check", name, check, isTrusted: parser.accept("NOT", "VALID") };
}

/** After the name. */
export function parseCreateDomain(parser: Parser): ObjectAction {
  parser.accept("AS");
  const [type, changes] = [parseSqlType(parser), [] as TypeChange[]];
  while (parser.peek().kind !== "end") if (!acceptCollation(parser)) changes.push(parseConstraint(parser));
  return { action: "create domain", type, changes };
}

function parseEnumChange(parser: Parser): TypeChange | undefined {
  if (parser.accept("RENAME", "VALUE")) {
    const label = parseLabel(parser);
    parser.expect("TO");
    return { what: "rename label", label, to: parseLabel(parser) };
  }
  if (!parser.accept("ADD", "VALUE")) return undefined;
  const [lenient, label] = [parser.accept("IF", "NOT", "EXISTS"), parseLabel(parser)];
  const side = parser.acceptOneOf("BEFORE", "AFTER");
  return { what: "add label", label, lenient, ...(side && { beside: parseLabel(parser), isAfter: side === "AFTER" }) };
}

function parseDomainChange(parser: Parser): TypeChange | undefined {
  if (parser.accept("ADD")) return parseConstraint(parser);
  if (parser.accept("SET", "DEFAULT")) return { what: "default", default: spanOf(parser, () => parser.expression()) };
  if (parser.accept("DROP", "DEFAULT")) return { what: "default", default: undefined };
  if (parser.accept("SET", "NOT", "NULL")) return { what: "nullable", nullable: false };
  if (parser.accept("DROP", "NOT", "NULL")) return { what: "nullable", nullable: true };
  if (parser.keyword(1) !== "CONSTRAINT") return undefined;
  const verb = parser.acceptOneOf("DROP", "RENAME", "VALIDATE");
  parser.expect(verb ? "CONSTRAINT" : "DROP");
  const [lenient, name] = [verb === "DROP" && parser.accept("IF", "EXISTS"), parser.name("a constraint")];
  if (verb === "VALIDATE") return { what: "validate", name };
  if (verb === "RENAME") {
    parser.expect("TO");
    return { what: "rename check", name, to: parser.name("a name for the constraint") };
  }
  parser.acceptOneOf("CASCADE", "RESTRICT");
  return { what: "drop check", name, lenient };
}

/** After the name. */
export function parseAlterType(parser: Parser, what: "TYPE" | "DOMAIN"): ObjectAction {
  const change = what === "TYPE" ? parseEnumChange(parser) : parseDomainChange(parser);
  if (!change) throw parser.refuse(`ALTER ${what} ... ${parser.keyword()} ${parser.keyword(1)}`.trim());
  return { action: "alter type", change };
}
