// A change with its WITH, whose common tables may be changes too.

import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type { Changes, ChangingTable, CommonTable, Export, Insert } from "../../ast.ts";
import { parseCommonTables } from "../../common-tables.ts";
import type { Parser } from "../../parser.ts";
import { parseQuery } from "../../query.ts";
import { parseDelete, parseMerge, parseUpdate } from "./changes.ts";
import { parseInsert } from "./insert.ts";

const parsers = { INSERT: parseInsert, UPDATE: parseUpdate, DELETE: parseDelete, MERGE: parseMerge };

/** None of these words is reserved. */
export function atChange(parser: Parser, ahead = 0): boolean {
  const [word, next] = [parser.keyword(ahead), parser.keyword(ahead + 1)];
  if (word === "UPDATE") return parser.atName(ahead + 1);
  return ["INSERT INTO", "INSERT OVERWRITE", "DELETE FROM", "MERGE INTO"].includes(`${word} ${next}`);
}

/** Whether a WITH starts here that has a change in it or after it. */
export function atWithChange(parser: Parser): boolean {
  if (parser.keyword() !== "WITH") return false;
  for (let ahead = 1, depth = 0; depth >= 0 && parser.peek(ahead).kind !== "end"; ahead++) {
    const word = parser.keyword(ahead);
    if (depth === 0 && word === "SELECT") return false;
    if (atChange(parser, ahead) && (depth === 0 || (depth === 1 && parser.keyword(ahead - 1) === "("))) return true;
    depth += Number(word === "(") - Number(word === ")");
  }
  return false;
}

function parseParts(parser: Parser, isNested: boolean): Omit<Changes, "body"> & { body: Changes["body"] | Export } {
  const first = parser.peek();
  const common = parseCommonTables<Pick<ChangingTable, "change">>(parser, () => {
    if (!atChange(parser) && !atWithChange(parser)) return undefined;
    if (isNested) throw syntaxError("only a statement's outermost WITH can change rows").at(parser.peek());
    const { body, ...parts } = parseParts(parser, true);
    if (body.kind === "export" || body.kind === "merge") throw parser.refuse("this statement in WITH").at(body.span);
    return { change: { ...parts, body } };
  });
  const start = parser.peek();
  const word = parser.acceptOneOf("INSERT", "UPDATE", "DELETE", "MERGE");
  const body = word ? parsers[word](parser, start) : parseQuery(parser);
  return { kind: "changes", command: word ?? "SELECT", ...common, body, span: parser.spanFrom(first) };
}

const isPlain = (table: CommonTable | ChangingTable): table is CommonTable => "query" in table;

export function parseChanges(parser: Parser): Changes | Insert | Export {
  const { body, ...parts } = parseParts(parser, false);
  const { commonTables, recursive = false, span } = parts;
  const onlyAdds =
    body.kind === "export" || (body.kind === "insert" && !body.returning && !body.onConflict && !body.places);
  if (onlyAdds && commonTables.length === 0) return body;
  if (onlyAdds && commonTables.every(isPlain)) {
    const { query } = body;
    const around = { ...query, body: query, orderBy: [], limit: undefined, offset: undefined, ties: false };
    return { ...body, span, query: { ...(query.commonTables.length > 0 ? around : query), commonTables, recursive } };
  }
  if (body.kind === "export") throw parser.refuse("a change in the WITH of INSERT INTO LOCATION").at(span);
  return { ...parts, body };
}

export function parseUpsert(parser: Parser, first: Span): Changes {
  const body = parseInsert(parser, first);
  if (body.kind === "export" || body.overwrite || body.onConflict)
    throw syntaxError("UPSERT takes a table, and neither OVERWRITE nor ON CONFLICT").at(body.span);
  return { kind: "changes", command: "UPSERT", commonTables: [], body: { ...body, replaces: true }, span: body.span };
}
