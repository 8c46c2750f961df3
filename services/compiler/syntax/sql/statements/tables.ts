// CREATE TABLE, and the clauses that other statements share with it.
import { syntaxError } from "#lib/errors/codes/compile.ts";

import type { Span } from "#lib/errors/source.ts";
import type {
  ClusterClause,
  ConstraintDefinition,
  CreateTable,
  FileFormat,
  FormatOption,
  LikeClause,
  PartitionSpec,
  SqlColumn,
  TypeName,
} from "../../ast.ts";
import { parseClusterClause, parseDistribution } from "../../cluster.ts";
import type { Parser } from "../../parser.ts";
import { parseQuery } from "../../query.ts";
import { parseArithmetic } from "../expression.ts";
import { parseFile, parseTableName } from "../grammar.ts";
import { acceptCollation, parseSqlType } from "../types.ts";
import { atConstraint, parseConstraint } from "./constraints.ts";
import { asSerial, parseIdentity } from "./counters.ts";
import { parseDivision, parsePartitionOf } from "./divided.ts";

/** Where the text that `parse` reads lies. */
export function spanOf(parser: Parser, parse: (parser: Parser) => unknown): Span {
  const first = parser.peek();
  parse(parser);
  return parser.spanFrom(first);
}

export function parsePartitionSpec(parser: Parser): PartitionSpec {
  const first = parser.peek();
  parser.expect("PARTITION");
  const item = (): PartitionSpec["items"][number] => ({
    name: parser.name("a partition column"),
    value: parser.accept("=") ? parser.expression() : undefined,
  });
  return { items: parser.bracketed(() => parser.list(item)), span: parser.spanFrom(first) };
}

/** Its constraints are added to `constraints`. */
export function parseColumnDefinition(parser: Parser, constraints: ConstraintDefinition[]): SqlColumn {
  const name = parser.name("a column name");
  if (parser.at(",") || parser.at(")")) return { name, type: undefined };
  const written = parseSqlType(parser);
  const serial = asSerial(written);
  const type = serial?.type ?? written;
  return parseColumnOptions(parser, { name, ...serial, type: { ...type, nullable: !serial } }, constraints);
}

export function parseColumnOptions(
  parser: Parser,
  start: SqlColumn & { type: TypeName },
  constraints: ConstraintDefinition[],
): SqlColumn {
  const { name, type } = start;
  let column: SqlColumn = start;
  for (;;) {
    // As in PostgreSQL, these do not keep a name.
    if (/^(?:NOT|NULL|DEFAULT)$/.test(parser.keyword(2)) && parser.accept("CONSTRAINT")) parser.name("a name");
    if (parser.accept("NOT", "NULL")) column = { ...column, type: { ...type, nullable: false } };
    else if (parser.accept("DEFAULT")) column = { ...column, default: spanOf(parser, parseArithmetic) };
    else if (parser.accept("COMMENT")) column = { ...column, comment: parser.string("a comment").text };
    else if (atConstraint(parser) || parser.at("UNIQUE") || parser.at("REFERENCES"))
      constraints.push(parseConstraint(parser, name));
    else if (parser.keyword(3) === "(" && parser.accept("GENERATED", "ALWAYS", "AS")) {
      column = { ...column, generated: parser.bracketed(() => spanOf(parser, () => parser.expression())) };
      parser.expect("STORED");
    } else if (parser.accept("GENERATED"))
      column = { ...column, type: { ...type, nullable: false }, counter: parseIdentity(parser) };
    else if (!parser.accept("NULL") && !acceptCollation(parser)) return column;
  }
}

function parseOption(parser: Parser): FormatOption {
  const span = parser.peek();
  const name = span.kind === "string" ? { text: parser.next().text, exact: true, span } : parser.label("an option");
  if (!parser.accept("=") && (parser.at(",") || parser.at(")"))) return { name, value: "true" };
  const { kind, text } = parser.peek();
  if (kind !== "string" && kind !== "number" && kind !== "word") throw parser.unexpected("the option's value");
  parser.next();
  return { name, value: kind === "word" ? text.toLowerCase() : text };
}

export function parseOptions(parser: Parser): FormatOption[] {
  return parser.bracketed(() => parser.list(() => parseOption(parser)));
}

type Clauses = Partial<Omit<FileFormat, "options">> &
  Pick<CreateTable, "partitionColumns" | "division" | "comment" | "inferred" | "declaredIndex"> & {
    options: FormatOption[];
    clustered?: ClusterClause;
  };

/** Hive's `ROW FORMAT DELIMITED`, as Tajo's options. */
function parseRowFormat(parser: Parser): FormatOption[] {
  if (!parser.accept("DELIMITED")) throw parser.refuse("ROW FORMAT SERDE").hinting("name the format with USING");
  const clauses = { "FIELDS TERMINATED BY": "text.delimiter", "NULL DEFINED AS": "text.null" };
  return Object.entries(clauses).flatMap(([words, text]) => {
    if (!parser.accept(...(words.split(" ") as [string]))) return [];
    const span = parser.string("a quoted text");
    return { name: { text, exact: true, span }, value: span.text };
  });
}

/** After INFERRED. */
export function parseInferred(parser: Parser): Record<string, unknown> {
  const token = parser.string("a JSON object in quotes");
  try {
    const value = JSON.parse(token.text);
    if (value?.constructor === Object) return value;
  } catch {}
  throw syntaxError("INFERRED takes a JSON object, as SHOW CREATE writes it").at(token);
}

function parseDeclaredIndex(parser: Parser): CreateTable["declaredIndex"] {
  const name = parser.accept("INDEX") ? parser.name("a name for the index").text : "";
  parser.expect("DISTRIBUTED", "BY");
  return { name, distribution: parseDistribution(parser) };
}

/** In any order, since Tajo, Hive and Spark differ in it. */
export function parseClauses(parser: Parser): Clauses {
  let clauses: Clauses = { options: [] };
  for (;;) {
    const { using, clustered, partitionColumns, location } = clauses;
    if (!using && (parser.accept("USING") || parser.accept("STORED", "AS"))) {
      const format = parser.label("a format");
      clauses = { ...clauses, using: format.text === "textfile" ? { ...format, text: "text" } : format };
    } else if (parser.keyword(1) === "(" && parser.acceptOneOf("WITH", "OPTIONS", "TBLPROPERTIES"))
      clauses.options.push(...parseOptions(parser));
    else if (parser.accept("ROW", "FORMAT")) clauses.options.push(...parseRowFormat(parser));
    else if (parser.accept("COMMENT")) clauses = { ...clauses, comment: parser.string("a comment").text };
    else if (!clustered && parser.at("CLUSTERED")) clauses = { ...clauses, clustered: parseClusterClause(parser) };
    else if (clustered && (parser.at("INDEX") || parser.at("DISTRIBUTED")))
      clauses = { ...clauses, declaredIndex: parseDeclaredIndex(parser) };
    else if (location && parser.accept("INFERRED")) clauses = { ...clauses, inferred: parseInferred(parser) };
    else if (!location && parser.accept("LOCATION")) clauses = { ...clauses, location: parseFile(parser) };
    else if (!partitionColumns && (parser.accept("PARTITION", "BY") || parser.accept("PARTITIONED", "BY"))) {
      const division = parseDivision(parser);
      if (division) {
        clauses = { ...clauses, division };
        continue;
      }
      parser.accept("COLUMN");
      const constraints: ConstraintDefinition[] = [];
      const columns = parser.bracketed(() => parser.list(() => parseColumnDefinition(parser, constraints)));
      if (constraints[0]) throw parser.refuse("a constraint among partition columns").at(constraints[0].span);
      clauses = { ...clauses, partitionColumns: columns };
    } else if (parser.accept("ON", "COMMIT")) {
      if (!parser.accept("PRESERVE", "ROWS")) throw parser.refuse(`ON COMMIT ${parser.keyword()}`);
    } else if (!parser.accept("WITHOUT", "OIDS")) return clauses;
  }
}

const copiedParts = "COMMENTS COMPRESSION CONSTRAINTS DEFAULTS GENERATED IDENTITY INDEXES STATISTICS STORAGE".split(
  " ",
);

function parseLike(parser: Parser, position: number): LikeClause {
  const table = parseTableName(parser);
  let including: string[] = [];
  while (parser.at("INCLUDING") || parser.at("EXCLUDING")) {
    const [includes, part] = [
      parser.acceptOneOf("INCLUDING", "EXCLUDING") === "INCLUDING",
      parser.acceptOneOf("ALL", ...copiedParts),
    ];
    if (!part) throw parser.unexpected("ALL, or a part such as DEFAULTS");
    const parts = part === "ALL" ? copiedParts : [part];
    including = includes ? [...including, ...parts] : including.filter((each) => !parts.includes(each));
  }
  return { table, including, position };
}

/** After `CREATE ... TABLE`. */
export function parseCreateTable(
  parser: Parser,
  first: Span,
  modifiers: Pick<CreateTable, "external" | "temporary" | "replaces">,
): CreateTable {
  const ifNotExists = parser.accept("IF", "NOT", "EXISTS");
  const name = parseTableName(parser);
  const [columns, constraints]: [SqlColumn[], ConstraintDefinition[]] = [[], []];
  const likes: LikeClause[] = [];
  const element = (): unknown => {
    if (parser.accept("LIKE")) return likes.push(parseLike(parser, columns.length));
    if (atConstraint(parser)) return constraints.push(parseConstraint(parser));
    return columns.push(parseColumnDefinition(parser, constraints));
  };
  const partitionOf = parser.accept("PARTITION", "OF") ? parsePartitionOf(parser, constraints) : undefined;
  if (partitionOf) likes.push({ table: partitionOf.parent, including: ["DEFAULTS", "GENERATED"], position: 0 });
  else if (parser.at("LIKE")) element();
  const isBare = !partitionOf && likes.length === 0 && parser.accept("(", ")");
  if (!partitionOf && likes.length === 0 && parser.at("(")) parser.bracketed(() => parser.list(element));
  const { using, location, clustered, ...clauses } = parseClauses(parser);
  const query = likes.length === 0 && parser.accept("AS") ? parseQuery(parser) : undefined;
  const empty = query !== undefined && !parser.accept("WITH", "DATA") && parser.accept("WITH", "NO", "DATA");
  const parts = {
    name,
    ifNotExists,
    columns,
    constraints,
    likes,
    partitionOf,
    using,
    location,
    clustered,
    query,
    empty,
    isBare,
  };
  return { kind: "create-table", ...modifiers, ...parts, ...clauses, span: parser.spanFrom(first) };
}
