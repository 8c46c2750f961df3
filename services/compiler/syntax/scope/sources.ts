// What a script can name where it wants rows.

import type { Span } from "#lib/errors/source.ts";
import type { Argument, Name, ObjectName, QueryBody, RoutineCall, TableReference } from "../ast.ts";
import { parseObjectName } from "../catalog.ts";
import type { Parser } from "../parser.ts";
import { parseFileSource } from "./files.ts";

/** The rowset that holds the result of the last statement that had one. No script can spell it. */
export const previousRowset = "";

export function previousResult(span: Span): TableReference {
  return { kind: "table", name: { text: previousRowset, exact: true, span }, span };
}

export function parseVariable(parser: Parser): Name {
  const span = parser.peek();
  if (span.kind !== "variable") throw parser.unexpected("a name that starts with @");
  return { text: parser.next().text, exact: true, span };
}

/** Classic SCOPE declares a variable without the `@` that its uses have. */
export function parseDeclaredName(parser: Parser): Name {
  if (parser.peek().kind === "variable") return parseVariable(parser);
  const name = parser.name("a name");
  return { ...name, text: `@${name.text}` };
}

/** Of the catalog, or of the script if it starts with `@`. */
export function parseAnyName(parser: Parser, what: string): ObjectName {
  return parser.peek().kind === "variable" ? parseVariable(parser) : parseObjectName(parser, what);
}

function parseArgument(parser: Parser): Argument {
  const first = parser.peek();
  const name = ["=", ":"].includes(parser.keyword(1)) ? parseDeclaredName(parser) : undefined;
  if (name) parser.next();
  return { name, value: parser.accept("DEFAULT") ? undefined : parser.expression(), span: parser.spanFrom(first) };
}

function parseArguments(parser: Parser): Argument[] {
  return parser.bracketed(() => (parser.at(")") ? [] : parser.list(() => parseArgument(parser))));
}

export function parseRoutineCall(parser: Parser, name: ObjectName): RoutineCall {
  return { name, args: parser.at("(") ? parseArguments(parser) : [], span: parser.spanFrom(name.span) };
}

export function atViewFile(parser: Parser): boolean {
  return ["VIEW", "IMPORT"].includes(parser.keyword()) && ["string", "variable"].includes(parser.peek(1).kind);
}

function parseViewFile(parser: Parser): QueryBody {
  const first = parser.next();
  const path = parser.expression();
  const args: Argument[] = [];
  if (parser.accept("PARAMS")) {
    const inBrackets = parser.accept("(");
    // Each has a name, so the commas may be left out.
    while (parser.keyword(1) === "=") {
      args.push(parseArgument(parser));
      parser.accept(",");
    }
    if (inBrackets) parser.expect(")");
  }
  return { kind: "rowset-call", path, args, span: parser.spanFrom(first) };
}

export function parseNamedSource(parser: Parser): QueryBody {
  const first = parser.peek();
  const files = parseFileSource(parser);
  if (files) return files;
  if (first.kind === "string") throw parser.unexpected("a rowset or table").hinting("read a file with EXTRACT");
  if (atViewFile(parser)) return parseViewFile(parser);
  if (parser.keyword() === "EXTERNAL" && parser.atName(1)) throw parser.refuse("a query of an external data source");
  const name = parseAnyName(parser, "a rowset or table");
  return parser.at("(")
    ? { kind: "rowset-call", ...parseRoutineCall(parser, name) }
    : { kind: "table", name, span: name.span };
}
