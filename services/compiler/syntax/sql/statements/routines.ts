// CREATE FUNCTION.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { CreateFunction, RoutineParameter, RoutineTraits } from "../../ast.ts";
import type { Parser } from "../../parser.ts";
import { atQuery, parseQuery } from "../../query.ts";
import { parseSqlType } from "../types.ts";
import { spanOf } from "./tables.ts";

function parseParameter(parser: Parser): RoutineParameter {
  const parseMode = (): RoutineParameter["mode"] | undefined =>
    parser.accept("IN", "OUT") ? "INOUT" : parser.acceptOneOf("IN", "OUT", "INOUT", "VARIADIC");
  const early = parseMode();
  const isNamed =
    (parser.atName(1) || parser.keyword(1) === "IN") && !/^(?:PRECISION|VARYING|WITHOUT)$/.test(parser.keyword(1));
  const name = isNamed ? parser.name("a parameter") : undefined;
  const [mode, type] = [early ?? parseMode() ?? "IN", parseSqlType(parser)];
  const fallback = parser.acceptOneOf("DEFAULT", "=") && spanOf(parser, () => parser.expression());
  return { name, type, mode, default: fallback };
}

export function parseParameters(parser: Parser): RoutineParameter[] {
  return parser.bracketed(() => (parser.at(")") ? [] : parser.list(() => parseParameter(parser))));
}

function parseBody(parser: Parser): CreateFunction["body"] | undefined {
  if (parser.accept("AS")) return parser.string("the function's body").text;
  const isBlock = parser.accept("BEGIN", "ATOMIC");
  const isQuery = !parser.accept("RETURN");
  if (isQuery && !isBlock) return undefined;
  if (isQuery && !atQuery(parser)) throw parser.refuse("a function whose body is not one query");
  const span = spanOf(parser, isQuery ? parseQuery : () => parser.expression());
  if (isBlock) parser.expect(";");
  if (isBlock && !parser.accept("END")) throw parser.refuse("a function of several statements");
  return { span, isQuery };
}

/** Undefined if none comes next. Those that only tell PostgreSQL how to plan a call, or whose rights it has, are empty. */
export function parseTrait(parser: Parser): RoutineTraits | undefined {
  const stated = parser.acceptOneOf("IMMUTABLE", "STABLE", "VOLATILE");
  if (stated) return { volatility: stated.toLowerCase() as Lowercase<typeof stated> };
  if (parser.accept("STRICT") || parser.accept("RETURNS", "NULL", "ON", "NULL", "INPUT")) return { strict: true };
  if (parser.accept("CALLED", "ON", "NULL", "INPUT")) return { strict: false };
  if (/^(?:SET|WINDOW|TRANSFORM|SUPPORT)$/.test(parser.keyword()))
    throw parser.refuse(`${parser.keyword()} for a function`);
  if (parser.acceptOneOf("COST", "ROWS", "PARALLEL", "SECURITY")) return parser.next() && {};
  return parser.accept("EXTERNAL") || parser.accept("LEAKPROOF") || parser.accept("NOT", "LEAKPROOF") ? {} : undefined;
}

/** After the name. */
export function parseCreateFunction(parser: Parser, replaces: boolean): CreateFunction {
  const parameters = parseParameters(parser);
  const hasResult = !parser.at("RETURNS", "NULL") && parser.accept("RETURNS");
  const isTable = hasResult && parser.accept("TABLE");
  if (isTable) parameters.push(...parseParameters(parser).map((each) => ({ ...each, mode: "OUT" as const })));
  const givesRows = isTable || (hasResult && parser.accept("SETOF"));
  const returns = hasResult && !isTable ? parseSqlType(parser) : undefined;
  const traits = { strict: false, volatility: "volatile" } as const;
  let [hasLanguage, body]: [boolean, CreateFunction["body"] | undefined] = [false, undefined];
  while (parser.peek().kind !== "end") {
    const trait = parseTrait(parser);
    if (trait) Object.assign(traits, trait);
    else if (parser.accept("LANGUAGE")) {
      const language = parser.peek().text.toLowerCase();
      if (language !== "sql")
        throw parser
          .refuse(`a function in the language ${language}`)
          .hinting("write it in SQL, or in TypeScript: see docs/user-code.md");
      hasLanguage = !!parser.next();
    } else {
      body = body === undefined ? parseBody(parser) : undefined;
      if (body === undefined) throw parser.unexpected("an option of the function");
    }
  }
  if (body === undefined) throw parser.unexpected("AS, RETURN or BEGIN ATOMIC");
  if (typeof body === "string" && !hasLanguage)
    throw syntaxError("a body in quotes needs LANGUAGE sql").at(parser.peek(-1));
  return { action: "create function", replaces, parameters, returns, givesRows, ...traits, body };
}
