// PostgreSQL's partitions, which are tables of their own.
import type { Span } from "#lib/errors/source.ts";
import type { ConstraintDefinition, CreateTable, Division, PartitionBound, TableChange } from "../../ast.ts";
import type { Parser } from "../../parser.ts";
import { parseTableName } from "../grammar.ts";
import { acceptCollation } from "../types.ts";
import { atConstraint, parseConstraint } from "./constraints.ts";
import { parseColumnOptions, spanOf } from "./tables.ts";

function parseSpans(parser: Parser): Span[] {
  return parser.bracketed(() => parser.list(() => spanOf(parser, () => parser.expression())));
}

/** After PARTITION BY. */
export function parseDivision(parser: Parser): Division | undefined {
  if (parser.at("HASH")) throw parser.refuse("PARTITION BY HASH").hinting("write CLUSTERED BY (keys) INTO n BUCKETS");
  const method = parser.acceptOneOf("RANGE", "LIST");
  const key = (): Span => {
    const span = spanOf(parser, () => parser.expression());
    acceptCollation(parser);
    if (parser.atName()) throw parser.refuse("an operator class");
    return span;
  };
  return method && { method, keys: parser.bracketed(() => parser.list(key)) };
}

function parseBound(parser: Parser): PartitionBound {
  if (parser.accept("DEFAULT")) return undefined;
  parser.expect("FOR", "VALUES");
  if (parser.accept("IN")) return { values: parseSpans(parser) };
  parser.expect("FROM");
  const from = parseSpans(parser);
  parser.expect("TO");
  return { from, to: parseSpans(parser) };
}

/** After PARTITION OF. What it says of its columns is done to it once it has its parent's. */
export function parsePartitionOf(parser: Parser, constraints: ConstraintDefinition[]): CreateTable["partitionOf"] {
  const parent = parseTableName(parser);
  const changes: TableChange[] = [];
  const element = (): void => {
    if (atConstraint(parser)) return void constraints.push(parseConstraint(parser));
    const name = parser.name("a column name");
    const { span } = name;
    parser.accept("WITH", "OPTIONS");
    const own = parseColumnOptions(
      parser,
      { name, type: { name: "", modifiers: [], arguments: [], nullable: true, span } },
      constraints,
    );
    if (own.counter || own.generated) throw parser.refuse("GENERATED in a partition").at(span);
    if (own.default) changes.push({ action: "default", name, default: own.default, span });
    if (!own.type?.nullable) changes.push({ action: "nullable", name, nullable: false, span });
  };
  if (parser.at("(")) parser.bracketed(() => parser.list(element));
  return { parent, changes, bound: parseBound(parser) };
}

export function parseAttachment(parser: Parser, span: Span): TableChange | undefined {
  if (parser.accept("ATTACH", "PARTITION"))
    return { action: "attach", member: parseTableName(parser), bound: parseBound(parser), span };
  if (!parser.accept("DETACH", "PARTITION")) return undefined;
  const member = parseTableName(parser);
  parser.accept("CONCURRENTLY");
  return { action: "detach", member, span };
}
