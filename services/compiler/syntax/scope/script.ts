import { badParameter, syntaxError } from "#lib/errors/codes/compile.ts";
import type { Routine, ScopeStatement } from "../ast.ts";
import { type Grammar, Parser } from "../parser.ts";
import { inlineModule } from "../user-code.ts";
import { parseViewDefinition, refuseEffects } from "./definitions.ts";
import { parseScopeExpression } from "./expression.ts";
import { parseExtract } from "./files.ts";
import { operatorKeywords, parseUserQuery } from "./operators.ts";
import { placeholdersIn, scopeTokens, withPlaceholdersFilled } from "./script-tokens.ts";
import { parseNamedSource, previousResult } from "./sources.ts";
import { parseBlock } from "./statements.ts";
import { scopeReserved } from "./tokens.ts";

const grammar: Grammar = {
  dialect: "scope",
  reserved: scopeReserved,
  unsupported: new Map([["#IF", "#IF inside a statement"]]),
  expression: parseScopeExpression,
  ownQuery(parser) {
    const first = parser.peek();
    if (parser.at("EXTRACT")) return parseExtract(parser);
    if (operatorKeywords.some((keyword) => parser.at(keyword)))
      return parseUserQuery(parser, () => previousResult(first));
    // In `@r = SELCT a`, the slip is no table.
    const isSlip =
      !["SSTREAM", "VIEW", "IMPORT"].includes(first.text) &&
      parser.peek(1).kind !== "symbol" &&
      !parser.grammar.reserved.has(parser.keyword(1));
    return first.kind === "variable" || (parser.atName() && !isSlip) ? parseNamedSource(parser) : undefined;
  },
  namedSource: parseNamedSource,
};

export interface ScopeScript {
  readonly statements: readonly ScopeStatement[];
  /** The names in its `@@name@@`s. */
  readonly placeholders: readonly string[];
}

/** Classic scripts keep their code at the end, so it goes first. */
function codeOf(parser: Parser, blocks: ScopeStatement[]): () => void {
  return () => blocks.push(inlineModule(parser.next()));
}

/** `values` fill the placeholders in strings. U-SQL has none, so only a classic script must have them all. */
export function parseScopeScript(text: string, values?: ReadonlyMap<string, string>): ScopeScript {
  const tokens = scopeTokens(text);
  const parser = new Parser(
    tokens.map((token) => (values ? withPlaceholdersFilled(token, values) : token)),
    grammar,
  );
  const blocks: ScopeStatement[] = [];
  const statements = parseBlock(parser, [], codeOf(parser, blocks));
  for (const token of values && parser.wasClassic ? tokens : []) {
    const name = token.kind === "string" ? placeholdersIn(token).find((each) => !values?.has(each)) : undefined;
    if (name)
      throw badParameter(`the parameter @@${name}@@ has no value`).at(token).hinting(`pass --param ${name}=VALUE`);
  }
  return { statements: [...blocks, ...statements], placeholders: [...new Set(tokens.flatMap(placeholdersIn))] };
}

/** Undefined for a file that does not define a view. */
export function parseViewFile(text: string): Routine | undefined {
  const parser = new Parser(scopeTokens(text), grammar);
  const blocks: ScopeStatement[] = [];
  const head = parseBlock(parser, ["CREATE"], codeOf(parser, blocks));
  if (!parser.at("CREATE", "VIEW")) return undefined;
  const view = parseViewDefinition(parser);
  const [stray] = parseBlock(parser, [], codeOf(parser, blocks));
  if (stray) throw syntaxError("a view's file ends with its definition").at(stray.span);
  const body = [...blocks, ...head, ...view.body];
  refuseEffects(body, "view");
  return { ...view, body };
}
