// The parts of ALTER TABLE that change a constraint, an identity or a generated column, or only tune PostgreSQL.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type { Name, SequenceOptions, TableChange } from "../../ast.ts";
import type { Parser } from "../../parser.ts";
import { parseEnforcement } from "./constraints.ts";
import { parseIdentity, parseSequenceOptions } from "./counters.ts";
import { parseAttachment } from "./divided.ts";
import { parseOptions } from "./tables.ts";

function acceptOptions(parser: Parser): boolean {
  if (parser.keyword(1) !== "(" || !parser.acceptOneOf("SET", "RESET")) return false;
  const feed = parseOptions(parser).find(({ name }) => name.text.toLowerCase() === "change_feed");
  if (feed) throw syntaxError("write SET (change_feed = on) or SET (change_feed = off), by itself").at(feed.name.span);
  return true;
}

export function parseRuleChange(parser: Parser, span: Span): TableChange | undefined {
  const constraint = (): Name => parser.name("the name of a constraint");
  if (parser.accept("VALIDATE", "CONSTRAINT")) return { action: "validate constraint", name: constraint(), span };
  if (parser.accept("ALTER", "CONSTRAINT"))
    return { action: "alter constraint", name: constraint(), timing: parseEnforcement(parser).timing, span };
  if (parser.accept("RENAME", "CONSTRAINT")) {
    const name = constraint();
    parser.expect("TO");
    return { action: "rename constraint", name, to: constraint(), span };
  }
  const phrases = [["LOGGED"], ["UNLOGGED"], ["WITHOUT", "OIDS"], ["WITHOUT", "CLUSTER"]];
  const tunes = phrases.some((words) => parser.accept("SET", ...words)) || acceptOptions(parser);
  return tunes ? { action: "tune column", name: undefined, span } : parseAttachment(parser, span);
}

function parseIdentityChange(parser: Parser, name: Name, span: Span): TableChange {
  let [always, options]: [boolean | undefined, SequenceOptions] = [undefined, {}];
  while (parser.at("RESTART") || parser.accept("SET")) {
    if (!parser.accept("GENERATED")) options = { ...options, ...parseSequenceOptions(parser) };
    else {
      always = parser.accept("ALWAYS");
      if (!always) parser.expect("BY", "DEFAULT");
    }
  }
  return { action: "alter identity", name, always, options, span };
}

/** After `ALTER COLUMN name`. */
export function parseColumnRuleChange(parser: Parser, name: Name, span: Span): TableChange | undefined {
  if (parser.accept("ADD", "GENERATED")) return { action: "add identity", name, counter: parseIdentity(parser), span };
  if (parser.accept("DROP", "IDENTITY"))
    return { action: "drop identity", name, lenient: parser.accept("IF", "EXISTS"), span };
  if (parser.accept("DROP", "EXPRESSION"))
    return { action: "drop expression", name, lenient: parser.accept("IF", "EXISTS"), span };
  const setting = parser.keyword() === "SET" ? parser.keyword(1) : "";
  if (parser.at("RESTART") || /^(?:GENERATED|INCREMENT|START|NO|MINVALUE|MAXVALUE|CYCLE|CACHE)$/.test(setting))
    return parseIdentityChange(parser, name, span);
  if (/^(?:STORAGE|STATISTICS|COMPRESSION)$/.test(setting)) {
    parser.expect("SET", setting);
    if (!parser.accept("DEFAULT")) parser.expression();
  } else if (!acceptOptions(parser)) return undefined;
  return { action: "tune column", name, span };
}
