// Functions in FROM.
import type { FunctionSource, Name } from "../ast.ts";
import type { Parser } from "../parser.ts";
import { atQualifiedCall, parseSqlPrimary } from "./primary.ts";
import { parseSqlType } from "./types.ts";

type Definitions = FunctionSource["calls"][number]["definitions"];

export function atFunctionSource(parser: Parser): boolean {
  if (parser.keyword() === "ROWS" && parser.keyword(1) === "FROM") return true;
  if (/^(?:CURRENT_(?:DATE|TIME|TIMESTAMP)|LOCALTIME(?:STAMP)?)$/.test(parser.keyword())) return true;
  if (atQualifiedCall(parser)) return true;
  return (parser.atName() || /^(?:CAST|LEFT|RIGHT)$/.test(parser.keyword())) && parser.keyword(1) === "(";
}

/** `(a int, b text)`, which a list of names is not. */
function parseDefinitions(parser: Parser): Definitions {
  if (parser.keyword() !== "(" || [",", ")"].includes(parser.keyword(2))) return [];
  return parser.bracketed(() =>
    parser.list(() => ({ name: parser.name("a column name"), type: parseSqlType(parser) })),
  );
}

function parseCall(parser: Parser): FunctionSource["calls"][number] {
  parser.accept("PG_CATALOG", ".");
  return { expr: parseSqlPrimary(parser), definitions: [] };
}

/** Up to and with its alias. */
export function parseFunctionSource(
  parser: Parser,
  parseAlias: () => Name | undefined,
): { source: FunctionSource; alias: Name | undefined } {
  const first = parser.peek();
  const listed = (): FunctionSource["calls"][number] => ({
    ...parseCall(parser),
    definitions: parser.accept("AS") ? parseDefinitions(parser) : [],
  });
  let calls = parser.accept("ROWS", "FROM") ? parser.bracketed(() => parser.list(listed)) : [parseCall(parser)];
  const ordinality = parser.accept("WITH", "ORDINALITY");
  const span = parser.spanFrom(first);
  const alias = parser.at("AS", "(") && parser.accept("AS") ? undefined : parseAlias();
  const definitions = calls.length === 1 ? parseDefinitions(parser) : [];
  if (definitions.length > 0) calls = calls.map((call) => ({ ...call, definitions }));
  return { source: { kind: "function-source", calls, ordinality, span }, alias };
}
