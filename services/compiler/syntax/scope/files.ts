import type {
  Expression,
  Extract,
  ExtractColumn,
  FormatCall,
  Option,
  Output,
  QueryBody,
  StreamClauses,
} from "../ast.ts";
import { parseClusterClause } from "../cluster.ts";
import { Parser } from "../parser.ts";
import { parseOrderAndLimit, parseQuery } from "../query.ts";
import type { UserCall } from "../user-code.ts";
import { parseListed, parseSortKeys, parseUserCall } from "./operators.ts";
import { parseAnyName } from "./sources.ts";
import { atStreamSet, parseStreamSet } from "./stream-set.ts";
import { parseScopeType } from "./types.ts";

const fileProperties = ["URI", "LENGTH", "CREATED", "MODIFIED"] as const;

export function parseExtract(parser: Parser): Extract {
  const first = parser.next();
  const open = parser.accept("*") || parser.at("FROM");
  const columns = !open || parser.accept(",") ? parser.list(() => parseColumn(parser)) : [];
  parser.expect("FROM");
  return { kind: "extract", open, columns, ...parseFiles(parser), span: parser.spanFrom(first) };
}

/** `type.*`, whose name is read apart so that it ends before the last dot. */
function parseColumnsOfType(parser: Parser): ExtractColumn {
  const tokens = [parser.next()];
  while (!parser.accept(".", "*")) {
    if (!parser.at(".") && !parser.atName()) throw parser.unexpected('".*" after a table type');
    tokens.push(parser.next());
  }
  const inner = new Parser(tokens, parser.grammar);
  const rowType = parseAnyName(inner, "a table type");
  if (inner.peek().kind !== "end") throw inner.unexpected('".*"');
  return { rowType };
}

function parseColumn(parser: Parser): ExtractColumn {
  if (parser.keyword(1) === ".") return parseColumnsOfType(parser);
  const name = parser.name("a column name");
  if (parser.accept("=")) {
    parser.expect("FILE", ".");
    const property = parser.acceptOneOf(...fileProperties);
    if (!property) throw parser.unexpected(`one of ${fileProperties.join(", ")}`);
    parser.expect("(", ")");
    return { name, property };
  }
  if (!parser.at(",") && !parser.at("FROM")) {
    parser.accept(":");
    return { name, type: parseScopeType(parser) };
  }
  return { name, type: { name: "string", modifiers: [], arguments: [], nullable: false, span: name.span } };
}

function parseFiles(parser: Parser): Pick<Extract, "paths" | "sparse" | "using"> {
  const isSet = atStreamSet(parser);
  const sparse = !isSet && parser.accept("SPARSE");
  const paths = isSet ? [parseStreamSet(parser)] : parser.list(() => parser.expression());
  // A promise about the order, on which no plan relies, and a limit on pruning, which a user's extractor never gets.
  if (parser.accept("SORTED", "BY")) parseSortKeys(parser);
  if (parser.accept("REQUIRED")) parseListed(parser);
  return { paths, sparse, using: parseUsing(parser) };
}

/** A structured stream, or files that a FROM reads directly, if one of them starts here. */
export function parseFileSource(parser: Parser): QueryBody | undefined {
  const first = parser.peek();
  if (parser.accept("SSTREAM")) {
    const path = atStreamSet(parser) ? parseStreamSet(parser) : parser.expression();
    return { kind: "stream", path, span: parser.spanFrom(first) };
  }
  const isPath = first.kind === "string" || (first.kind === "variable" && parser.keyword(1) === "USING");
  if (parser.keyword(-1) !== "FROM" || !(isPath || atStreamSet(parser))) return undefined;
  return { kind: "extract", open: true, columns: [], ...parseFiles(parser), span: parser.spanFrom(first) };
}

/** `implied` stands in for a source that is left out. */
export function parseOutput(parser: Parser, implied: () => QueryBody | undefined = () => undefined): Output {
  const first = parser.next();
  const body = parser.at("(")
    ? parser.bracketed(() => parseQuery(parser))
    : ((parser.at("TO") ? implied() : undefined) ?? parser.grammar.namedSource(parser));
  parser.expect("TO");
  if (parser.at("CONSOLE")) throw parser.refuse("OUTPUT TO CONSOLE").hinting("name a file");
  const isStream = parser.accept("SSTREAM");
  const path = parser.expression();
  const parseExpiration = (): Expression | undefined =>
    !isStream && parser.accept("EXPIRATION") ? parser.expression() : undefined;
  const early = parseExpiration();
  const query = { kind: "query", commonTables: [], body, ...parseOrderAndLimit(parser), span: body.span } as const;
  const expiration = early ?? parseExpiration();
  const using = isStream ? parseStreamClauses(parser) : parseUsing(parser);
  return { kind: "output", query, path, expiration, using, span: parser.spanFrom(first) };
}

function parseStreamClauses(parser: Parser): StreamClauses {
  const clause = parseClusterClause(parser);
  const after = (keyword: string, second: string): Expression | undefined => {
    if (!parser.accept(keyword)) return undefined;
    parser.expect(second);
    return parser.expression();
  };
  return { ...clause, reference: after("REFERENCE", "SSTREAM"), expiry: after("WITH", "STREAMEXPIRY") };
}

function parseUsing(parser: Parser): FormatCall | UserCall {
  if (!parser.accept("USING")) return { name: undefined, options: [], span: parser.peek(-1) };
  const first = parser.peek();
  const isDefault = /^DefaultText(?:Extractor|Outputter)$/.test(parser.keyword(parser.at("new") ? 1 : 0));
  if (!isDefault && (parser.at("new") || parser.keyword(1) !== ".")) return parseUserCall(parser);
  const { name, args } = parseUserCall(parser);
  const options: readonly Option[] = args;
  return { name: name.text.replace(/^Microsoft\.Analytics\.Defaults\./, ""), options, span: parser.spanFrom(first) };
}
