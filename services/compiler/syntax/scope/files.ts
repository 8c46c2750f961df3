import type {
  ColumnDefinition,
  Expression,
  Extract,
  FormatCall,
  Option,
  Output,
  QueryBody,
  StreamClauses,
} from "../ast.ts";
import { parseClusterClause } from "../cluster.ts";
import type { Parser } from "../parser.ts";
import { parseOrderAndLimit, parseQuery } from "../query.ts";
import type { UserCall } from "../user-code.ts";
import { parseUserCall } from "./operators.ts";
import { parseDottedName, parseScopeType } from "./types.ts";

export function parseExtract(parser: Parser): Extract {
  const first = parser.next();
  const columns = parser.list((): ColumnDefinition => {
    const name = parser.name("a column name");
    if (parser.at("=")) throw parser.refuse("a file property as a column");
    return { name, type: parseScopeType(parser) };
  });
  parser.expect("FROM");
  const sparse = parser.accept("SPARSE");
  const paths = parser.list(() => parser.expression());
  return { kind: "extract", columns, paths, sparse, using: parseUsing(parser), span: parser.spanFrom(first) };
}

/** `implied` stands in for a source that is left out. */
export function parseOutput(parser: Parser, implied: () => QueryBody | undefined = () => undefined): Output {
  const first = parser.next();
  const body = parser.at("(")
    ? parser.bracketed(() => parseQuery(parser))
    : ((parser.at("TO") ? implied() : undefined) ?? parser.grammar.namedSource(parser));
  parser.expect("TO");
  const isStream = parser.accept("SSTREAM");
  const path = parser.expression();
  const query = { kind: "query", commonTables: [], body, ...parseOrderAndLimit(parser), span: body.span } as const;
  const using = isStream ? parseStreamClauses(parser) : parseUsing(parser);
  return { kind: "output", query, path, using, span: parser.spanFrom(first) };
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
  parser.expect("USING");
  if (parser.at("new") || parser.keyword(1) !== ".") return parseUserCall(parser);
  const first = parser.peek();
  const name = parseDottedName(parser, "a format such as Extractors.Csv()");
  const option = (): Option => {
    if (parser.keyword(1) !== ":") throw parser.unexpected("a named option such as delimiter: ';'");
    const optionName = parser.label("an option");
    parser.next();
    return { name: optionName, value: parser.expression() };
  };
  const options = parser.bracketed(() => (parser.at(")") ? [] : parser.list(option)));
  return { name, options, span: parser.spanFrom(first) };
}
