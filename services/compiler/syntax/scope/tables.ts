// U-SQL's statements on tables.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type {
  Alteration,
  AlterTable,
  CreateTable,
  IndexClause,
  Insert,
  Name,
  ObjectName,
  PartitionValues,
  ScopeStatement,
  TableLayout,
  TypedColumn,
} from "../ast.ts";
import { parseObjectName } from "../catalog.ts";
import { parseDistribution, parseSortKey } from "../cluster.ts";
import { parseColumnNames } from "../from.ts";
import type { Token } from "../lexer.ts";
import type { Parser } from "../parser.ts";
import { atQuery, parseQuery } from "../query.ts";
import { parseScopeType } from "./types.ts";

export function parseTypedColumn(parser: Parser): TypedColumn {
  const name = parser.name("a column name");
  parser.accept(":");
  return { name, type: parseScopeType(parser) };
}

function parseTableName(parser: Parser): ObjectName {
  return parseObjectName(parser, "a table name");
}

/** Gathers the clauses of a layout, which may stand in several places. */
class LayoutClauses {
  private name: Name | undefined;
  private sortedBy: IndexClause["sortedBy"] = [];
  private spread: Pick<IndexClause, "distribution" | "keys" | "into"> | undefined;
  private partitionedBy: Name[] | undefined;

  constructor(
    private readonly parser: Parser,
    private readonly first: Token,
  ) {}

  /** At the list of the index's columns. */
  index(name: Name): void {
    if (this.name) throw syntaxError("a table has one clustered index").at(name.span);
    this.name = name;
    this.sortedBy = this.sortKeys();
  }

  /** Whether there were any. */
  accept(): boolean {
    const { parser } = this;
    const start = parser.position;
    for (let before = -1; before !== parser.position; ) {
      before = parser.position;
      if (parser.keyword() === "INDEX" && ["CLUSTERED", "NONCLUSTERED"].includes(parser.keyword(2))) {
        parser.next();
        const name = parser.label("a name for the index");
        parser.expect("CLUSTERED");
        this.index(name);
      } else if (
        !this.partitionedBy &&
        ["(", "BUCKET", "BUCKETS"].some((next) => parser.at("PARTITIONED", "BY", next))
      ) {
        parser.expect("PARTITIONED", "BY");
        parser.acceptOneOf("BUCKET", "BUCKETS");
        this.partitionedBy = parseColumnNames(parser);
      } else if (!this.spread && (parser.accept("DISTRIBUTED", "BY") || parser.accept("PARTITIONED", "BY")))
        this.distribution();
      // 2016's spelling, after the partitions.
      else if (!this.spread && this.partitionedBy && ["HASH", "RANGE", "DIRECT", "ROUND"].includes(parser.keyword()))
        this.distribution();
    }
    return parser.position > start;
  }

  finish(): TableLayout {
    const { name, sortedBy, partitionedBy, spread } = this;
    const span = this.parser.spanFrom(this.first);
    if (!name && !spread) return { partitionedBy };
    const { distribution = "ROUND ROBIN", keys = [], into } = spread ?? {};
    const index = {
      name: name ?? { text: "", exact: true, span },
      distribution,
      keys,
      into,
      sortedBy,
      method: undefined,
      span,
    };
    return { index, partitionedBy };
  }

  private sortKeys(): IndexClause["sortedBy"] {
    return this.parser.bracketed(() => this.parser.list(() => parseSortKey(this.parser)));
  }

  private distribution(): void {
    const { parser } = this;
    const distribution = parseDistribution(parser);
    const keys = distribution === "ROUND ROBIN" ? [] : this.sortKeys().map(({ name }) => name);
    this.spread = { distribution, keys, into: parser.accept("INTO") ? parser.expression() : undefined };
  }
}

function parseCreateTable(parser: Parser, first: Token): CreateTable {
  const ifNotExists = parser.accept("IF", "NOT", "EXISTS");
  const name = parseTableName(parser);
  const layout = new LayoutClauses(parser, first);
  const columns: TypedColumn[] = [];
  const item = (): void => {
    if (layout.accept() || parser.at(")")) return;
    columns.push(parseTypedColumn(parser));
    layout.accept();
  };
  if (parser.at("(")) parser.bracketed(() => parser.list(item));
  layout.accept();
  const clauses = { ...layout.finish(), query: parser.accept("AS") ? parseQuery(parser) : undefined };
  const sqlOnly = { external: false, using: undefined, options: [], location: undefined, clustered: undefined };
  return { kind: "create-table", name, ifNotExists, columns, ...clauses, ...sqlOnly, span: parser.spanFrom(first) };
}

function parsePartitionValues(parser: Parser): PartitionValues {
  const first = parser.peek();
  parser.expect("PARTITION");
  return { values: parser.bracketed(() => parser.list(() => parser.expression())), span: parser.spanFrom(first) };
}

function parsePartitions(parser: Parser): PartitionValues[] {
  return parser.list(() => parsePartitionValues(parser));
}

function parseAlteration(parser: Parser): Alteration {
  if (parser.accept("REBUILD"))
    return { action: "rebuild", partitions: parser.at("PARTITION") ? parsePartitions(parser) : [] };
  if (parser.accept("ADD", "COLUMN"))
    return { action: "add columns", columns: parser.list(() => parseTypedColumn(parser)) };
  if (parser.accept("DROP", "COLUMN"))
    return { action: "drop columns", columns: parser.list(() => parser.name("a column name")) };
  const verb = parser.acceptOneOf("ADD", "DROP");
  if (!verb) throw parser.unexpected("ADD, DROP or REBUILD");
  const lenient = verb === "ADD" ? parser.accept("IF", "NOT", "EXISTS") : parser.accept("IF", "EXISTS");
  return {
    action: verb === "ADD" ? "add partitions" : "drop partitions",
    lenient,
    partitions: parsePartitions(parser),
  };
}

type Altered = Alteration & Pick<AlterTable, "table">;

function parseStatistics(parser: Parser, verb: "create" | "update" | "drop"): Altered {
  const lenient = verb === "create" ? parser.accept("IF", "NOT", "EXISTS") : parser.accept("IF", "EXISTS");
  const name = parser.name("the name of the statistics");
  parser.expect("ON");
  const table = parseTableName(parser);
  if (verb === "create" && !parser.at("(")) throw parser.unexpected("a list of columns");
  const columns = verb === "create" ? parseColumnNames(parser) : [];
  if (verb !== "drop" && parser.accept("WITH")) {
    parser.list(() => {
      parser.label("FULLSCAN or INCREMENTAL");
      if (parser.accept("=")) parser.label("ON or OFF");
    });
  }
  return { action: `${verb} statistics`, table, name, columns, lenient };
}

function parseAltered(parser: Parser): Altered | undefined {
  const first = parser.peek();
  if (parser.accept("ALTER", "TABLE")) return { table: parseTableName(parser), ...parseAlteration(parser) };
  if (parser.accept("TRUNCATE", "TABLE"))
    return {
      action: "truncate",
      table: parseTableName(parser),
      partitions: parser.at("PARTITION") ? parsePartitions(parser) : [],
    };
  if (parser.accept("RENAME", "TABLE")) {
    const [ifExists, table] = [parser.accept("IF", "EXISTS"), parseTableName(parser)];
    parser.expect("TO");
    const ifNotExists = parser.accept("IF", "NOT", "EXISTS");
    return { action: "rename", table, to: parseTableName(parser), ifExists, ifNotExists };
  }
  const verb = (["create", "update", "drop"] as const).find((each) => parser.accept(each.toUpperCase(), "STATISTICS"));
  if (verb) return parseStatistics(parser, verb);
  if (!parser.accept("CREATE", "CLUSTERED", "INDEX")) return undefined;
  const name = parser.name("a name for the index");
  parser.expect("ON");
  const table = parseTableName(parser);
  const layout = new LayoutClauses(parser, first);
  layout.index(name);
  layout.accept();
  return { action: "index", table, layout: layout.finish() };
}

function parseInsert(parser: Parser): Insert {
  const first = parser.next();
  parser.accept("INTO");
  const table = parseTableName(parser);
  const columns = atQuery(parser) ? [] : parseColumnNames(parser);
  const partition = parser.at("PARTITION") ? parsePartitionValues(parser) : undefined;
  let strays: Insert["strays"];
  if (!partition && parser.accept("ON")) {
    parser.expect("INTEGRITY", "VIOLATION");
    if (parser.accept("MOVE", "TO")) strays = parsePartitionValues(parser);
    else if (parser.accept("IGNORE")) strays = "ignore";
    else throw parser.unexpected("IGNORE or MOVE TO PARTITION");
  }
  const query = parseQuery(parser);
  return { kind: "insert", table, overwrite: false, columns, partition, strays, query, span: parser.spanFrom(first) };
}

export function parseTableStatement(parser: Parser): ScopeStatement | undefined {
  const first = parser.peek();
  if (parser.at("INSERT")) return parseInsert(parser);
  if (parser.accept("CREATE", "TABLE")) return parseCreateTable(parser, first);
  if (parser.accept("DROP", "TABLE")) {
    const ifExists = parser.accept("IF", "EXISTS");
    return { kind: "drop-table", ifExists, names: [parseTableName(parser)], span: parser.spanFrom(first) };
  }
  const altered = parseAltered(parser);
  return altered && { kind: "alter-table", ...altered, span: parser.spanFrom(first) };
}
