// The constraints in a table's definition, and SET CONSTRAINTS.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import { constraintsPrefix, type SettingChanges } from "#lib/session/settings.ts";
import type { ConstraintDefinition, Name } from "../../ast.ts";
import { parseColumnNames } from "../../from.ts";
import type { Parser } from "../../parser.ts";
import { parseTableName } from "../grammar.ts";
import { parseOptions, spanOf } from "./tables.ts";

export function atConstraint(parser: Parser): boolean {
  const opens = ["UNIQUE", "CHECK", "EXCLUDE"].some((word) => parser.at(word, "("));
  const pairs = [
    ["PRIMARY", "KEY"],
    ["FOREIGN", "KEY"],
    ["UNIQUE", "NULLS"],
    ["EXCLUDE", "USING"],
  ] as const;
  return opens || parser.at("CONSTRAINT") || pairs.some(([first, second]) => parser.at(first, second));
}

type References = NonNullable<ConstraintDefinition["references"]>;

function parseReferences(parser: Parser): References {
  parser.expect("REFERENCES");
  let references: References = { table: parseTableName(parser), keys: parseColumnNames(parser) };
  if (parser.accept("MATCH", "FULL")) references = { ...references, matchesFully: true };
  else if (parser.accept("MATCH") && !parser.accept("SIMPLE")) throw parser.refuse(`MATCH ${parser.keyword()}`);
  while (parser.accept("ON")) {
    const event = parser.accept("DELETE") ? "onDelete" : "onUpdate";
    if (event === "onUpdate") parser.expect("UPDATE");
    const actions = [["NO", "ACTION"], ["RESTRICT"], ["CASCADE"], ["SET", "NULL"], ["SET", "DEFAULT"]] as const;
    const action = actions.find((words) => parser.accept(words[0], ...words.slice(1)));
    if (!action) throw parser.unexpected("CASCADE, RESTRICT, NO ACTION, SET NULL or SET DEFAULT");
    references = { ...references, [event]: action.join(" ") };
    if (event === "onDelete" && action[0] === "SET" && parser.at("("))
      references = { ...references, sets: parseColumnNames(parser) };
  }
  return references;
}

/** In any order. No table inherits, so NO INHERIT says nothing. */
export function parseEnforcement(parser: Parser): Pick<ConstraintDefinition, "timing" | "unvalidated"> {
  const phrases = [
    "NOT DEFERRABLE",
    "DEFERRABLE",
    "INITIALLY IMMEDIATE",
    "INITIALLY DEFERRED",
    "NOT VALID",
    "NO INHERIT",
  ];
  const next = (): string | undefined => phrases.find((words) => parser.accept(...(words.split(" ") as [string])));
  const said = new Set<string>();
  for (let words = next(); words; words = next()) said.add(words);
  const timing = said.has("INITIALLY DEFERRED") ? "deferred" : said.has("DEFERRABLE") && "deferrable";
  if (timing && said.has("NOT DEFERRABLE"))
    throw syntaxError("a constraint that is NOT DEFERRABLE cannot be deferred").at(parser.peek(-1));
  return { ...(timing && { timing }), ...(said.has("NOT VALID") && { unvalidated: true }) };
}

function parseRule(parser: Parser, column: Name | undefined): Omit<ConstraintDefinition, "name" | "span"> {
  const parseColumns = (): Name[] => {
    if (!column && !parser.at("(")) throw parser.unexpected('"("');
    return column ? [column] : parseColumnNames(parser);
  };
  if (column ? parser.at("REFERENCES") : parser.accept("FOREIGN", "KEY"))
    return { sort: "foreign key", columns: parseColumns(), references: parseReferences(parser) };
  if (parser.accept("CHECK")) {
    const check = parser.bracketed(() => spanOf(parser, () => parser.expression()));
    return { sort: "check", columns: column ? [column] : [], check };
  }
  if (parser.at("EXCLUDE")) throw parser.refuse("an exclusion constraint");
  const sort = parser.accept("UNIQUE") ? "unique" : "primary key";
  if (sort !== "unique") parser.expect("PRIMARY", "KEY");
  const nullsClash =
    sort === "unique" && !parser.accept("NULLS", "DISTINCT") && parser.accept("NULLS", "NOT", "DISTINCT");
  const columns = parseColumns();
  // These tune the index that PostgreSQL keeps for a key.
  if (!column && parser.accept("INCLUDE")) parseColumnNames(parser);
  if (parser.keyword(1) === "(" && parser.accept("WITH")) parseOptions(parser);
  return { sort, columns, ...(nullsClash && { nullsClash }) };
}

/** `column` is the one that it stands beside. */
export function parseConstraint(parser: Parser, column?: Name): ConstraintDefinition {
  const first = parser.peek();
  const name = parser.accept("CONSTRAINT") ? parser.name("a name for the constraint") : undefined;
  const node = { name, ...parseRule(parser, column), ...parseEnforcement(parser), span: parser.spanFrom(first) };
  if (node.check && node.timing) throw syntaxError("a check cannot be deferred").at(node.span);
  if (node.unvalidated && !node.check && !node.references) throw syntaxError("a key cannot be NOT VALID").at(node.span);
  return node;
}

/** After SET CONSTRAINTS. */
export function parseDeferral(parser: Parser): SettingChanges {
  const own = (): string => `"${parseTableName(parser).parts?.at(-1)?.text}"`;
  const names = parser.accept("ALL") ? ["*"] : parser.list(own);
  const mode = parser.acceptOneOf("DEFERRED", "IMMEDIATE");
  if (!mode) throw parser.unexpected("DEFERRED or IMMEDIATE");
  return Object.fromEntries(names.map((name) => [constraintsPrefix + name, mode]));
}
