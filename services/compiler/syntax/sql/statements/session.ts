// SET, SHOW and USE.

import { OrreryError } from "#lib/errors/error.ts";
import type { Span } from "#lib/errors/source.ts";
import { checkSetting } from "#lib/session/definitions.ts";
import { preparedPrefix, type SettingChanges } from "#lib/session/settings.ts";
import type { SessionStatement, Show } from "../../ast.ts";
import { parseObjectName } from "../../catalog.ts";
import type { Parser } from "../../parser.ts";
import { parseTableName } from "../grammar.ts";
import { parseDeferral } from "./constraints.ts";
import { parseTransactionModes, transactionParsers } from "./transactions.ts";

function parseSettingName(parser: Parser): string {
  if (parser.accept("TIME", "ZONE")) return "timezone";
  if (parser.accept("SESSION", "AUTHORIZATION") || parser.accept("AUTHORIZATION")) return "session_authorization";
  if (parser.accept("TRANSACTION", "ISOLATION", "LEVEL")) return "transaction_isolation";
  const alias = parser.acceptOneOf("SCHEMA", "NAMES", "CATALOG");
  if (alias) return { SCHEMA: "search_path", NAMES: "client_encoding", CATALOG: "database" }[alias];
  const parts = [parser.label("a setting").text];
  while (parser.accept(".")) parts.push(parser.label("a setting").text);
  return parts.join(".").toLowerCase();
}

function parseValue(parser: Parser, name: string): string {
  if (name === "timezone" && parser.accept("INTERVAL")) {
    const { text } = parser.string("an offset such as '+05:30'");
    if (parser.accept("HOUR") && parser.accept("TO")) parser.expect("MINUTE");
    return `INTERVAL '${text}'`;
  }
  const sign = parser.acceptOneOf("-", "+") ?? "";
  const { kind, text } = parser.peek();
  if (kind === "number" || kind === "string") return sign + parser.next().text;
  const { text: word, exact } = parser.label("a value");
  if (name === "search_path" && exact) return `"${word.replaceAll('"', '""')}"`;
  return name === "timezone" ? text : word;
}

function changed(name: string, text: string | null, span: Span): SettingChanges {
  try {
    return { [name]: checkSetting(name, text) };
  } catch (error) {
    throw error instanceof OrreryError ? error.at(span) : error;
  }
}

function parseAssignment(parser: Parser): SettingChanges {
  const first = parser.peek();
  const name = parseSettingName(parser);
  parser.acceptOneOf("=", "TO");
  const isDefault = parser.accept("DEFAULT") || (name === "timezone" && parser.accept("LOCAL"));
  const text = isDefault ? null : parser.list(() => parseValue(parser, name)).join(", ");
  return changed(name, text, parser.spanFrom(first));
}

function parseReset(parser: Parser): SettingChanges {
  const first = parser.peek();
  return parser.accept("ALL") ? { "*": null } : changed(parseSettingName(parser), null, parser.spanFrom(first));
}

function parseUse(parser: Parser): SettingChanges {
  const isSchema = parser.keyword(1) !== "" && parser.acceptOneOf("DATABASE", "SCHEMA") === "SCHEMA";
  if (isSchema) return { search_path: parseValue(parser, "search_path") };
  const database = parser.label("a database").text;
  return { database, search_path: parser.accept(".") ? parseValue(parser, "search_path") : null };
}

function parseSet(parser: Parser): Pick<SessionStatement, "changes" | "control"> & { command?: string } {
  const isLocal = parser.acceptOneOf("LOCAL", "SESSION") === "LOCAL";
  if (parser.accept("TRANSACTION"))
    return { changes: {}, control: { does: "set-mode", modes: parseTransactionModes(parser) } };
  if (parser.accept("CONSTRAINTS"))
    return { changes: parseDeferral(parser), control: { does: "set-local" }, command: "SET CONSTRAINTS" };
  if (parser.accept("CHARACTERISTICS", "AS", "TRANSACTION")) {
    const modes = Object.entries(parseTransactionModes(parser));
    return { changes: Object.fromEntries(modes.map(([name, value]) => [`default_${name}`, value])) };
  }
  const changes = parseAssignment(parser);
  const { transaction_isolation } = changes;
  if (transaction_isolation) return { changes: {}, control: { does: "set-mode", modes: { transaction_isolation } } };
  return { changes, ...(isLocal && { control: { does: "set-local" } }) };
}

type SessionParser = (parser: Parser, first: Span) => SessionStatement;

function statement(command: string, parse: (parser: Parser) => SettingChanges): SessionParser {
  return (parser, first) => ({ kind: "session", command, changes: parse(parser), span: parser.spanFrom(first) });
}

export const sessionParsers: Readonly<Record<string, SessionParser>> = {
  ...transactionParsers,
  SET: (parser, first) => ({ kind: "session", command: "SET", ...parseSet(parser), span: parser.spanFrom(first) }),
  RESET: statement("RESET", parseReset),
  USE: statement("USE", parseUse),
  // A commit is durable already.
  CHECKPOINT: statement("CHECKPOINT", () => ({})),
  DISCARD(parser, first) {
    const all = parser.accept("ALL");
    if (!all && !parser.accept("TEMPORARY")) parser.expect("TEMP");
    const [command, changes]: [string, SettingChanges] = all
      ? ["DISCARD ALL", { "*": null, [`${preparedPrefix}*`]: null }]
      : ["DISCARD TEMP", {}];
    return { kind: "session", command, changes, dropsTemporary: true, span: parser.spanFrom(first) };
  },
};

export function parseDescribe(parser: Parser, first: Span): Show {
  parser.accept("TABLE");
  return { kind: "show", what: "columns", table: parseTableName(parser), span: parser.spanFrom(first) };
}

export function parseShow(parser: Parser, first: Span): Show {
  const [kind, span] = ["show" as const, first];
  const listed = parser.acceptOneOf("ALL", "DATABASES", "TRASH");
  if (listed) return { kind, what: listed.toLowerCase() as Lowercase<typeof listed>, span };
  if (parser.accept("SCHEMAS"))
    return {
      kind,
      what: "schemas",
      database: parser.acceptOneOf("FROM", "IN") && parseObjectName(parser, "a database"),
      span,
    };
  if (parser.accept("FUNCTIONS"))
    return { kind, what: "functions", pattern: parser.accept("LIKE") ? parser.expression() : undefined, span };
  if (parser.accept("TABLES")) {
    const schema = parser.acceptOneOf("FROM", "IN") && parseObjectName(parser, "a schema or database");
    return { kind, what: "tables", schema, span };
  }
  if (
    parser.accept("CREATE", "MATERIALIZED", "VIEW") ||
    ["TABLE", "VIEW", "SEQUENCE", "FUNCTION", "TYPE", "DOMAIN"].some((what) => parser.accept("CREATE", what))
  )
    return { kind, what: "definition", table: parseTableName(parser), span };
  if (parser.accept("COLUMNS", "FROM") || parser.accept("COLUMNS", "IN")) return parseDescribe(parser, first);
  if (parser.accept("INDEXES", "FROM") || parser.accept("INDEXES", "IN"))
    return { kind, what: "indexes", table: parseTableName(parser), span };
  if (parser.peek(1).kind !== "end" && parser.accept("PARTITIONS"))
    return { kind, what: "partitions", table: parseTableName(parser), span };
  return { kind, what: "setting", name: parseSettingName(parser), span: parser.spanFrom(first) };
}
