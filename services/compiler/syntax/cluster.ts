// The layout of a clustered table or a structured stream.
import { distributionKinds } from "#lib/catalog/table.ts";
import type { ClusterClause, Expression } from "./ast.ts";
import type { Parser } from "./parser.ts";

/** SQL puts the lists in brackets, and SCOPE may. */
function parseList<T>(parser: Parser, item: () => T): T[] {
  return parser.isSql || parser.at("(") ? parser.bracketed(() => parser.list(item)) : parser.list(item);
}

function parseInto(parser: Parser): Expression | undefined {
  if (!parser.accept("INTO")) return undefined;
  const count = parser.expression();
  if (parser.isSql) parser.expect("BUCKETS");
  return count;
}

export function parseSortKey(parser: Parser): ClusterClause["sortedBy"][number] {
  return { name: parser.name("a column name"), descending: parser.acceptOneOf("ASC", "DESC") === "DESC" };
}

export function parseDistribution(parser: Parser): (typeof distributionKinds)[number] {
  const distribution = distributionKinds.find((kind) => parser.accept(...(kind.split(" ") as [string])));
  if (!distribution) throw parser.unexpected("HASH, RANGE, DIRECT HASH or ROUND ROBIN");
  return distribution;
}

export function parseClusterClause(parser: Parser): ClusterClause {
  const first = parser.peek();
  const method = parser.isSql ? undefined : parser.acceptOneOf("HASH", "RANGE");
  const isClustered = method !== undefined || parser.at("CLUSTERED");
  if (isClustered) parser.expect("CLUSTERED", "BY");
  const keys = isClustered ? parseList(parser, () => parser.name("a column name")) : [];
  const early = isClustered ? parseInto(parser) : undefined;
  const sortedBy = parser.accept("SORTED", "BY") ? parseList(parser, () => parseSortKey(parser)) : [];
  const into = early ?? (isClustered ? parseInto(parser) : undefined);
  if (parser.isSql && !into) throw parser.unexpected("INTO and a number of BUCKETS");
  return {
    method: method && (method === "HASH" ? "hash" : "range"),
    keys,
    sortedBy,
    into,
    span: parser.spanFrom(first),
  };
}
