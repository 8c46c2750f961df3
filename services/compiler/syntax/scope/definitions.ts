// The statements that define databases, schemas, views, types and routines.
import { type ObjectKind, objectKinds } from "#lib/catalog/object.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import type { Definition, Parameter, Routine, RowType, ScopeStatement, TypedColumn } from "../ast.ts";
import { parseCreationHead, parseDrop, parseModuleStatement, parseObjectName } from "../catalog.ts";
import { checkDepth } from "../limits.ts";
import type { Parser } from "../parser.ts";
import { parseQuery } from "../query.ts";
import { parseAnyName, parseDeclaredName, parseVariable, previousRowset } from "./sources.ts";
import { parseBlock } from "./statements.ts";
import { parseTypedColumn } from "./tables.ts";
import { parseScopeType } from "./types.ts";

function parseColumns(parser: Parser): TypedColumn[] {
  return parser.bracketed(() => parser.list(() => parseTypedColumn(parser)));
}

function parseRowType(parser: Parser): RowType {
  return parser.accept("TABLE") ? parseColumns(parser) : parseAnyName(parser, "a table type");
}

function parseParameter(parser: Parser): Parameter {
  const name = parseDeclaredName(parser);
  parser.accept(":");
  const start = parser.position;
  const isTable = parser.at("TABLE") || parser.peek().kind === "variable";
  let rowType: RowType | undefined = parseRowType(parser);
  let type: Parameter["type"];
  if (!isTable) {
    const end = parser.position;
    parser.position = start;
    type = parseScopeType(parser);
    if (parser.position !== end) rowType = undefined;
  }
  const hasDefault = parser.accept("DEFAULT", "=") || parser.accept("=");
  return checkDepth({ name, type, rowType, fallback: hasDefault ? parser.expression() : undefined, span: name.span });
}

function parseParameters(parser: Parser): Parameter[] {
  return parser.bracketed(() => (parser.at(")") ? [] : parser.list(() => parseParameter(parser))));
}

function parseResults(parser: Parser): Routine["results"] {
  parser.expect("RETURNS");
  const result = (): Routine["results"][number] => {
    const name = parseVariable(parser);
    const isTyped = !["AS", "BEGIN", ",", ")"].includes(parser.keyword());
    return { name, rowType: isTyped ? parseRowType(parser) : undefined };
  };
  return parser.at("(") ? parser.bracketed(() => parser.list(result)) : [result()];
}

const effects = new Set([
  "output",
  "insert",
  "create",
  "drop",
  "create-table",
  "drop-table",
  "alter-table",
  "procedure-call",
]);

export function refuseEffects(body: readonly ScopeStatement[], sort: string): void {
  for (const statement of body) {
    if (statement.kind === "if") for (const branch of statement.branches) refuseEffects(branch.body, sort);
    if (!effects.has(statement.kind)) continue;
    throw invalidQuery(`a ${sort} cannot write, change the catalog or call a procedure`)
      .at(statement.span)
      .hinting("make it a procedure");
  }
}

function parseBody(parser: Parser): ScopeStatement[] {
  parser.accept("AS");
  parser.expect("BEGIN");
  const body = parseBlock(parser, ["END"]);
  parser.expect("END");
  return body;
}

function parseDefinition(parser: Parser, sort: Definition["sort"]): Definition {
  if (sort === "type") {
    parser.expect("AS", "TABLE");
    return { sort, columns: parseColumns(parser) };
  }
  if (sort === "view") {
    if (parser.at("SCHEMA"))
      throw parser.refuse("running a view's file").hinting('use it from a script: rows = VIEW "path";');
    parser.expect("AS");
    return { sort, query: checkDepth(parseQuery(parser)) };
  }
  const parameters = sort === "package" && !parser.at("(") ? [] : parseParameters(parser);
  const results = sort === "function" ? parseResults(parser) : [];
  const body = parseBody(parser);
  if (sort !== "procedure") refuseEffects(body, sort);
  return { sort, parameters, results, body };
}

/** Classic SCOPE's view is a function that gives its last statement's result. */
export function parseViewDefinition(parser: Parser): Routine {
  parser.expect("CREATE", "VIEW");
  const { span } = parseObjectName(parser, "a name for the view");
  parser.expect("SCHEMA");
  const results = [{ name: { text: previousRowset, exact: true, span }, rowType: parseColumns(parser) }];
  const parameters = parser.accept("PARAMS") ? parseParameters(parser) : [];
  const body = parseBody(parser);
  return { sort: "function", parameters, results, body };
}

function acceptKind<Kind extends ObjectKind>(
  parser: Parser,
  before: [string, ...string[]],
  kinds: readonly Kind[],
): Kind | undefined {
  return kinds.find((kind) => parser.accept(...before, kind.toUpperCase()));
}

const routineKinds = ["view", "function", "procedure", "type"] as const;

export function parseDefinitionStatement(parser: Parser): ScopeStatement | undefined {
  const first = parser.peek();
  if (!["CREATE", "DROP", "DECLARE"].some((keyword) => parser.at(keyword))) return undefined;
  const module = parseModuleStatement(parser);
  if (module) return module;
  const dropped = acceptKind(parser, ["DROP"], objectKinds);
  if (dropped) return parseDrop(parser, dropped, first);
  const declared = acceptKind(parser, ["DECLARE"], routineKinds);
  if (declared) {
    const name = parseVariable(parser);
    return {
      kind: "declare-object",
      name,
      definition: parseDefinition(parser, declared),
      span: parser.spanFrom(first),
    };
  }
  const replaced = acceptKind(parser, ["CREATE", "OR", "REPLACE"], [...routineKinds, "package"]);
  const sort = replaced ?? acceptKind(parser, ["CREATE"], [...routineKinds, "package", "database", "schema"]);
  if (!sort) return undefined;
  const head = parseCreationHead(parser, sort, replaced !== undefined);
  const definition = sort === "database" || sort === "schema" ? { sort } : parseDefinition(parser, sort);
  return { ...head, definition, span: parser.spanFrom(first) };
}
