// ALTER TABLE, and the other statements that change a table that exists.

import { present } from "#lib/errors/assert.ts";
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import type {
  ChangeTables,
  ConstraintDefinition,
  ObjectAction,
  ObjectName,
  ObjectStatement,
  SessionStatement,
  TableChange,
} from "../../ast.ts";
import { objectName, parseObjectName } from "../../catalog.ts";
import { parseColumnNames } from "../../from.ts";
import type { Parser } from "../../parser.ts";
import { parseFile, parseTableName } from "../grammar.ts";
import { acceptCollation, parseSqlType } from "../types.ts";
import { acceptOwner, parseAlterObject, parseCommentText, parseObjectComment } from "./alter-objects.ts";
import { parseColumnRuleChange, parseRuleChange } from "./alter-rules.ts";
import { atConstraint, parseConstraint } from "./constraints.ts";
import { parseSequenceOptions } from "./counters.ts";
import { parseColumnDefinition, parsePartitionSpec, spanOf } from "./tables.ts";

function changing(command: string, tables: ObjectName[], changes: TableChange[], span: Span): ChangeTables {
  return { kind: "change-tables", command, tables, ifExists: false, changes, span };
}

function parseAdd(parser: Parser, span: Span): TableChange[] {
  if (atConstraint(parser)) return [{ action: "add constraint", constraint: parseConstraint(parser), span }];
  const isColumn = parser.acceptOneOf("COLUMN", "COLUMNS");
  const lenient = parser.accept("IF", "NOT", "EXISTS");
  const changes: TableChange[] = [];
  while (!isColumn && parser.at("PARTITION", "(")) {
    const partition = parsePartitionSpec(parser);
    const location = parser.accept("LOCATION") ? parseFile(parser) : undefined;
    changes.push({ action: "add partition", partition, location, lenient, span: partition.span });
  }
  if (changes.length > 0) return changes;
  const constraints: ConstraintDefinition[] = [];
  const column = (): TableChange => {
    return { action: "add column", column: parseColumnDefinition(parser, constraints), lenient, span };
  };
  const columns = parser.at("(") ? parser.bracketed(() => parser.list(column)) : [column()];
  return [
    ...columns,
    ...constraints.map((constraint): TableChange => ({ action: "add constraint", constraint, span })),
  ];
}

function parseDrop(parser: Parser, span: Span): TableChange[] {
  const what = parser.acceptOneOf("COLUMN", "CONSTRAINT");
  const lenient = parser.accept("IF", "EXISTS");
  if (!what && parser.at("PARTITION", "(")) {
    const partitions = parser.list(() => parsePartitionSpec(parser));
    const purge = parser.accept("PURGE");
    return partitions.map((partition) => ({ action: "drop partition", partition, lenient, purge, span }));
  }
  const name = parser.name("a name");
  const cascade = parser.acceptOneOf("CASCADE", "RESTRICT") === "CASCADE";
  return [{ action: what === "CONSTRAINT" ? "drop constraint" : "drop column", name, lenient, cascade, span }];
}

function parseColumnChange(parser: Parser, span: Span): TableChange {
  parser.accept("COLUMN");
  const name = parser.name("a column name");
  if (parser.accept("TYPE") || parser.accept("SET", "DATA", "TYPE")) {
    const type = parseSqlType(parser);
    acceptCollation(parser);
    return { action: "type", name, type, using: parser.accept("USING") ? parser.expression() : undefined, span };
  }
  const rule = parseColumnRuleChange(parser, name, span);
  if (rule) return rule;
  const drops = parser.accept("DROP");
  if (!drops) parser.expect("SET");
  if (parser.accept("NOT", "NULL")) return { action: "nullable", name, nullable: drops, span };
  parser.expect("DEFAULT");
  return { action: "default", name, default: drops ? undefined : spanOf(parser, () => parser.expression()), span };
}

function parseChange(parser: Parser): TableChange | TableChange[] {
  const span = parser.peek();
  if (parser.accept("SET", "(", "CHANGE_FEED", "=")) {
    const value = parser.acceptOneOf("ON", "TRUE", "OFF", "FALSE");
    if (!value) throw parser.unexpected("on or off");
    parser.expect(")");
    return { action: "change feed", isOn: value === "ON" || value === "TRUE", span };
  }
  const rule = parseRuleChange(parser, span);
  if (rule) return rule;
  if (parser.accept("ADD")) return parseAdd(parser, span);
  if (parser.accept("DROP")) return parseDrop(parser, span);
  if (parser.accept("ALTER")) return parseColumnChange(parser, span);
  if (parser.accept("RENAME", "TO")) return { action: "rename", to: parseTableName(parser), span };
  if (parser.accept("SET", "SCHEMA")) return { action: "schema", to: parseObjectName(parser, "a schema"), span };
  if (parser.accept("SET", "LOCATION")) return { action: "location", location: parseFile(parser), span };
  if (parser.accept("REPAIR", "PARTITION") || parser.accept("RECOVER", "PARTITIONS")) return { action: "repair", span };
  if (parser.accept("REBUILD")) return { action: "rebuild", span };
  if (!parser.accept("RENAME")) throw parser.unexpected("ADD, DROP, ALTER, RENAME, SET SCHEMA or REPAIR PARTITION");
  parser.accept("COLUMN");
  const name = parser.name("a column name");
  parser.expect("TO");
  return { action: "rename column", name, to: parser.name("a column name"), span };
}

function parseRelationSort<Other extends string>(
  parser: Parser,
  ...others: Other[]
): Other | "TABLE" | "VIEW" | "SEQUENCE" | "MATERIALIZED VIEW" | undefined {
  return parser.accept("MATERIALIZED", "VIEW")
    ? "MATERIALIZED VIEW"
    : (parser.acceptOneOf("TABLE", "VIEW", "SEQUENCE") ?? parser.acceptOneOf(...others));
}

/** Undefined for what a table has too. */
function parseOwnChange(parser: Parser, what: string, lenient: boolean): ObjectAction | undefined {
  if (what === "INDEX") {
    if (!parser.accept("RENAME", "TO")) throw parser.refuse(`ALTER INDEX ... ${parser.keyword()}`);
    return { action: "rename index", to: parser.name("a name for the index"), lenient };
  }
  if (what !== "SEQUENCE" || parser.at("RENAME") || parser.at("SET", "SCHEMA")) return undefined;
  if (parser.peek().kind === "end") throw parser.unexpected("an option");
  const options =
    parser.accept("SET", "LOGGED") || parser.accept("SET", "UNLOGGED") ? {} : parseSequenceOptions(parser);
  return { action: "alter sequence", options, temporary: false, lenient };
}

export function parseAlter(parser: Parser, first: Span): ChangeTables | ObjectStatement | SessionStatement {
  const other = parseAlterObject(parser, first);
  if (other) return other;
  const what = parseRelationSort(parser, "INDEX");
  if (!what)
    throw parser.peek().kind === "word" ? parser.refuse(`ALTER ${parser.keyword()}`) : parser.unexpected("TABLE");
  const ifExists = parser.accept("IF", "EXISTS");
  parser.accept("ONLY");
  const table = parseTableName(parser);
  const owner = parser.peek(3).kind === "end" && acceptOwner(parser, `ALTER ${what}`, first);
  if (owner) return owner;
  const action = parseOwnChange(parser, what, ifExists);
  if (action) return { kind: "object", command: `ALTER ${what}`, name: table, ...action, span: parser.spanFrom(first) };
  const changes = parser.list(() => parseChange(parser)).flat();
  return { ...changing(`ALTER ${what}`, [table], changes, parser.spanFrom(first)), ifExists };
}

export function parseRepair(parser: Parser, span: Span): ChangeTables {
  parser.expect("REPAIR", "TABLE");
  return changing("ALTER TABLE", [parseTableName(parser)], [{ action: "repair", span }], parser.spanFrom(span));
}

export function parseTruncate(parser: Parser, span: Span): ChangeTables {
  parser.accept("TABLE");
  parser.accept("ONLY");
  const tables = parser.list(() => parseTableName(parser));
  const partition = parser.at("PARTITION") ? parsePartitionSpec(parser) : undefined;
  const restarts = !partition && !parser.accept("CONTINUE", "IDENTITY") && parser.accept("RESTART", "IDENTITY");
  const cascade = parser.acceptOneOf("CASCADE", "RESTRICT") === "CASCADE";
  return changing(
    "TRUNCATE TABLE",
    tables,
    [{ action: "truncate", partition, restarts, cascade, span }],
    parser.spanFrom(span),
  );
}

/** It counts every column, whichever are named. */
export function parseAnalyze(parser: Parser, span: Span): ChangeTables {
  parser.acceptOneOf("VERBOSE", "TABLE");
  const table = (): ObjectName => {
    const name = parseTableName(parser);
    parseColumnNames(parser);
    return name;
  };
  const tables = parser.peek().kind === "end" ? [] : parser.list(table);
  if (parser.accept("COMPUTE", "STATISTICS") && !parser.accept("FOR", "COLUMNS"))
    parser.accept("FOR", "ALL", "COLUMNS");
  return changing("ANALYZE", tables, [{ action: "analyze", span }], parser.spanFrom(span));
}

export function parseVacuum(parser: Parser, span: Span): ChangeTables {
  const option = (): string | undefined => parser.acceptOneOf("FULL", "FREEZE", "VERBOSE", "ANALYZE", "ANALYSE");
  const options = parser.at("(")
    ? parser.bracketed(() => parser.list(() => option() ?? parser.acceptOneOf("PURGE")))
    : [option(), option(), option(), option()];
  const counting = { ...parseAnalyze(parser, span), command: "VACUUM" };
  const isFull = options.includes("FULL");
  const compacting: TableChange = { action: "vacuum", isFull, purges: !isFull && options.includes("PURGE"), span };
  const counts = options.some((name) => name?.startsWith("ANALY"));
  return { ...counting, changes: [compacting, ...(counts ? counting.changes : [])] };
}

export function parseComment(parser: Parser, span: Span): ChangeTables | ObjectStatement {
  parser.expect("ON");
  const other = parseObjectComment(parser, span);
  if (other) return other;
  const what = parseRelationSort(parser, "COLUMN");
  if (!what) throw parser.refuse(`COMMENT ON ${parser.keyword()}`);
  const written = parseTableName(parser);
  const parts = [...present(written.parts)];
  const name = what === "COLUMN" ? parts.pop() : undefined;
  if (parts.length === 0) throw syntaxError("name the column as table.column").at(written.span);
  const comment = parseCommentText(parser);
  const change = { action: "comment", name, comment, span } as const;
  return changing("COMMENT", [objectName(parts, written.span)], [change], parser.spanFrom(span));
}
