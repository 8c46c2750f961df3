// UPDATE, DELETE and MERGE, and the clauses that INSERT shares with them.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type {
  AssignedPlace,
  AssignedValue,
  ChangedTable,
  Expression,
  Insert,
  Merge,
  MergeAction,
  MergeClause,
  OnConflict,
  SetItem,
  StreamDelete,
  UpdateOrDelete,
} from "../../ast.ts";
import { parseAlias, parseColumnNames, parseFrom, parseJoins } from "../../from.ts";
import type { Parser } from "../../parser.ts";
import { atQuery, parseQuery, parseSelectItem } from "../../query.ts";
import { parseFile, parseTableName } from "../grammar.ts";

function parseTarget(parser: Parser): ChangedTable {
  const only = parser.keyword(1) !== "SET" && parser.atName(1) && parser.accept("ONLY");
  const table = { ...parseTableName(parser), only };
  parser.accept("*");
  return { table, alias: parser.at("SET") ? undefined : parseAlias(parser) };
}

function parseWhere(parser: Parser): Expression | undefined {
  if (parser.at("WHERE", "CURRENT", "OF")) throw parser.refuse("WHERE CURRENT OF");
  return parser.accept("WHERE") ? parser.expression() : undefined;
}

export function parseReturning(parser: Parser): ChangedTable["returning"] {
  return parser.accept("RETURNING") ? parser.list(() => parseSelectItem(parser)) : undefined;
}

export function parseOverriding(parser: Parser): Insert["overriding"] {
  if (parser.accept("OVERRIDING", "USER", "VALUE")) return "user";
  return parser.accept("OVERRIDING", "SYSTEM", "VALUE") ? "system" : undefined;
}

function parseValue(parser: Parser): AssignedValue {
  return parser.accept("DEFAULT") ? undefined : parser.expression();
}

function parseValueList(parser: Parser): AssignedValue[] {
  return parser.bracketed(() => parser.list(() => parseValue(parser)));
}

export function parsePlace(parser: Parser): AssignedPlace {
  const name = parser.name("a column name");
  const steps: AssignedPlace["steps"][number][] = [];
  for (;;) {
    if (parser.accept(".")) steps.push({ field: parser.label("a field name") });
    else if (!parser.accept("[")) return { name, steps };
    else {
      if (!parser.at(":")) steps.push({ index: parser.expression() });
      if (parser.at(":")) throw parser.refuse("assigning to a slice");
      parser.expect("]");
    }
  }
}

function parseAssignment(parser: Parser): SetItem {
  const [first, isList] = [parser.peek(), parser.at("(")];
  const places = isList ? parser.bracketed(() => parser.list(() => parsePlace(parser))) : [parsePlace(parser)];
  parser.expect("=");
  if (isList && parser.at("(") && atQuery(parser, 1))
    return { places, query: parser.bracketed(() => parseQuery(parser)), span: parser.spanFrom(first) };
  if (isList) parser.accept("ROW");
  return { places, values: isList ? parseValueList(parser) : [parseValue(parser)], span: parser.spanFrom(first) };
}

function parseSet(parser: Parser): SetItem[] {
  parser.expect("SET");
  return parser.list(() => parseAssignment(parser));
}

export function parseUpdate(parser: Parser, first: Span): UpdateOrDelete {
  const [target, assignments] = [parseTarget(parser), parseSet(parser)];
  const from = parser.accept("FROM") ? parseFrom(parser) : undefined;
  const [where, returning] = [parseWhere(parser), parseReturning(parser)];
  return { kind: "update", ...target, assignments, from, where, returning, span: parser.spanFrom(first) };
}

function parseStreamDelete(parser: Parser, first: Span): StreamDelete {
  const [stream, alias] = [parseFile(parser), parseAlias(parser)];
  if (parser.at("USING")) throw parser.refuse("USING in a DELETE from a stream").hinting("write a subquery in WHERE");
  const where = parseWhere(parser);
  if (parser.at("RETURNING")) throw parser.refuse("RETURNING in a DELETE from a stream");
  return { kind: "stream-delete", stream, alias, where, span: parser.spanFrom(first) };
}

export function parseDelete(parser: Parser, first: Span): UpdateOrDelete | StreamDelete {
  parser.expect("FROM");
  if (parser.peek().kind === "string") return parseStreamDelete(parser, first);
  const target = parseTarget(parser);
  const from = parser.accept("USING") ? parseFrom(parser) : undefined;
  const [where, returning] = [parseWhere(parser), parseReturning(parser)];
  return { kind: "delete", ...target, assignments: [], from, where, returning, span: parser.spanFrom(first) };
}

export function parseOnConflict(parser: Parser): OnConflict | undefined {
  const first = parser.peek();
  if (!parser.accept("ON", "CONFLICT")) return undefined;
  const key = (): Expression => {
    const expr = parser.expression();
    // An operator class.
    if (parser.atName()) parser.next();
    return expr;
  };
  const keys = parser.at("(") ? parser.bracketed(() => parser.list(key)) : [];
  const among = keys.length > 0 ? parseWhere(parser) : undefined;
  const constraint = keys.length === 0 && parser.accept("ON", "CONSTRAINT") ? parser.name("a name") : undefined;
  parser.expect("DO");
  const updates = !parser.accept("NOTHING");
  if (updates) parser.expect("UPDATE");
  if (updates && keys.length === 0 && !constraint)
    throw syntaxError("ON CONFLICT DO UPDATE must name a key's columns, or its constraint").at(parser.spanFrom(first));
  const [assignments, where] = updates ? [parseSet(parser), parseWhere(parser)] : [];
  return { keys, among, constraint, assignments, where, span: parser.spanFrom(first) };
}

function parseMergeAction(parser: Parser, matched: boolean): MergeAction {
  if (parser.accept("DO", "NOTHING")) return { action: "nothing" };
  if (matched) {
    if (parser.accept("DELETE")) return { action: "delete" };
    parser.expect("UPDATE");
    return { action: "update", assignments: parseSet(parser) };
  }
  parser.expect("INSERT");
  const [columns, overriding] = [parseColumnNames(parser), parseOverriding(parser)];
  if (parser.accept("DEFAULT", "VALUES")) return { action: "insert", columns, overriding, values: [] };
  parser.expect("VALUES");
  return { action: "insert", columns, overriding, values: parseValueList(parser) };
}

export function parseMerge(parser: Parser, first: Span): Merge {
  parser.expect("INTO");
  const target = parseTarget(parser);
  parser.expect("USING");
  const source = parseJoins(parser);
  parser.expect("ON");
  const on = parser.expression();
  const clauses: MergeClause[] = [];
  do {
    const when = parser.peek();
    parser.expect("WHEN");
    const matched = !parser.accept("NOT");
    parser.expect("MATCHED");
    if (clauses.some((earlier) => earlier.matched === matched && !earlier.condition))
      throw syntaxError("no row can reach this WHEN, since an earlier one has no condition").at(when);
    const condition = parser.accept("AND") ? parser.expression() : undefined;
    parser.expect("THEN");
    clauses.push({ matched, condition, ...parseMergeAction(parser, matched), span: parser.spanFrom(when) });
  } while (parser.at("WHEN"));
  return {
    kind: "merge",
    ...target,
    source,
    on,
    clauses,
    returning: parseReturning(parser),
    span: parser.spanFrom(first),
  };
}
