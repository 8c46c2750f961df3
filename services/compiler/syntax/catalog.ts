// The names and statements of the catalog that both dialects share.
import type { ObjectKind } from "#lib/catalog/object.ts";
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type { CreateObject, DropObject, Name, ObjectName } from "./ast.ts";
import type { Parser } from "./parser.ts";

/** A virtual cluster, a database, a schema and the object. */
const maxParts = 4;

export function objectName(parts: readonly Name[], span: Span): ObjectName {
  return { text: parts.map(({ text }) => text).join("."), exact: parts.every(({ exact }) => exact), parts, span };
}

export function parseObjectName(parser: Parser, what: string): ObjectName {
  const first = parser.peek();
  const parts = [parser.keyword(1) === "." ? parser.label(what) : parser.name(what)];
  while (parser.accept(".")) {
    parts.push(parser.at(".") ? { text: "dbo", exact: true, span: parser.peek() } : parser.label(what));
  }
  if (parts.length > maxParts) throw syntaxError("this name has too many parts").at(parser.spanFrom(first));
  return objectName(parts, parser.spanFrom(first));
}

/** From after `CREATE [OR REPLACE] KIND` up to the end of the name. */
export function parseCreationHead(
  parser: Parser,
  sort: ObjectKind,
  replaces: boolean,
): Pick<CreateObject, "kind" | "name" | "ifPresent"> {
  const keeps = parser.accept("IF", "NOT", "EXISTS");
  if (keeps && replaces) throw syntaxError("OR REPLACE and IF NOT EXISTS exclude each other").at(parser.peek(-1));
  const name = parseObjectName(parser, `a name for the ${sort}`);
  return { kind: "create", name, ifPresent: replaces ? "replace" : keeps ? "keep" : "fail" };
}

export function parseModuleStatement(parser: Parser): CreateObject | DropObject | undefined {
  const first = parser.peek();
  if (parser.accept("DROP", "MODULE")) return parseDrop(parser, "module", first);
  const replaces = parser.accept("CREATE", "OR", "REPLACE", "MODULE");
  if (!replaces && !parser.accept("CREATE", "MODULE")) return undefined;
  const head = parseCreationHead(parser, "module", replaces);
  if (parser.isSql && parser.accept("AS")) {
    const { text } = parser.string("the module's package");
    return { ...head, definition: { sort: "module", path: head.name.text, text }, span: parser.spanFrom(first) };
  }
  parser.expect("FROM");
  const path = parser.string("the module's path").text;
  return { ...head, definition: { sort: "module", path }, span: parser.spanFrom(first) };
}

/** After `DROP KIND`. */
export function parseDrop(parser: Parser, sort: ObjectKind, first: Span): DropObject {
  const ifExists = parser.accept("IF", "EXISTS");
  return { kind: "drop", sort, ifExists, name: parseObjectName(parser, `a ${sort}`), span: parser.spanFrom(first) };
}
