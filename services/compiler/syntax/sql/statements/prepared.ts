// PREPARE, EXECUTE and DEALLOCATE.

import type { Span } from "#lib/errors/source.ts";
import { preparedPrefix } from "#lib/session/settings.ts";
import type { Deallocate, Execute, Name, Prepare } from "../../ast.ts";
import type { Parser } from "../../parser.ts";
import { parseQuery } from "../../query.ts";
import { parseSqlType } from "../types.ts";
import { atChange, atWithChange, parseChanges } from "./with-changes.ts";

/** The quotes keep a statement that is named `*` from standing for all. */
export function settingOf({ text }: Name): string {
  return `${preparedPrefix}"${text}"`;
}

const parseName = (parser: Parser): Name => parser.name("the name of a prepared query");

export function parsePrepare(parser: Parser, first: Span): Prepare {
  const name = parseName(parser);
  const types = parser.at("(") ? parser.bracketed(() => parser.list(() => parseSqlType(parser))) : [];
  parser.expect("AS");
  const statement = atChange(parser) || atWithChange(parser) ? parseChanges(parser) : parseQuery(parser);
  return { kind: "prepare", name, types, statement, span: parser.spanFrom(first) };
}

export function parseExecute(parser: Parser, first: Span): Execute {
  const name = parseName(parser);
  const args = parser.at("(") ? parser.bracketed(() => parser.list(() => parser.expression())) : [];
  return { kind: "execute", command: "SELECT", name, args, span: parser.spanFrom(first) };
}

export function parseDeallocate(parser: Parser, first: Span): Deallocate {
  if (parser.peek(1).kind !== "end") parser.accept("PREPARE");
  const name = parser.accept("ALL") ? undefined : parseName(parser);
  return { kind: "deallocate", name, span: parser.spanFrom(first) };
}
