// BEGIN, COMMIT, ROLLBACK and savepoints.
import type { Span } from "#lib/errors/source.ts";
import type { Settings } from "#lib/session/settings.ts";
import { type Control, snapshotLevel } from "#lib/session/transaction.ts";
import type { SessionStatement } from "../../ast.ts";
import type { Parser } from "../../parser.ts";

function parseIsolation(parser: Parser): string {
  if (parser.at("SERIALIZABLE"))
    throw parser.refuse("the isolation level SERIALIZABLE").hinting("REPEATABLE READ gives snapshot isolation");
  if (parser.accept("REPEATABLE", "READ")) return snapshotLevel;
  parser.expect("READ");
  if (!parser.accept("UNCOMMITTED")) parser.expect("COMMITTED");
  return "read committed";
}

export function parseTransactionModes(parser: Parser): Settings {
  const modes: Record<string, string> = {};
  while (parser.peek().kind !== "end") {
    if (parser.accept("ISOLATION", "LEVEL")) modes.transaction_isolation = parseIsolation(parser);
    else if (!parser.accept("DEFERRABLE") && !parser.accept("NOT", "DEFERRABLE")) {
      parser.expect("READ");
      modes.transaction_read_only = parser.accept("ONLY") ? "on" : "off";
      if (modes.transaction_read_only === "off") parser.expect("WRITE");
    }
    parser.accept(",");
  }
  return modes;
}

function parseBegin(parser: Parser): Control {
  parser.acceptOneOf("WORK", "TRANSACTION");
  return { does: "begin", modes: parseTransactionModes(parser) };
}

function parseSavepoint(parser: Parser): string {
  if (parser.peek(1).kind !== "end") parser.accept("SAVEPOINT");
  return parser.label("a savepoint").text;
}

function parseEnd(does: "commit" | "rollback"): (parser: Parser) => Control {
  return (parser) => {
    parser.acceptOneOf("WORK", "TRANSACTION");
    if (parser.at("PREPARED")) throw parser.refuse("a prepared transaction");
    if (does === "rollback" && parser.accept("TO")) return { does: "rollback-to", name: parseSavepoint(parser) };
    return { does, chains: !parser.accept("AND", "NO", "CHAIN") && Boolean(parser.accept("AND", "CHAIN")) };
  };
}

function statement(command: string, parse: (parser: Parser) => Control) {
  return (parser: Parser, first: Span): SessionStatement => {
    const control = parse(parser);
    return { kind: "session", command, changes: {}, control, span: parser.spanFrom(first) };
  };
}

export const transactionParsers = {
  BEGIN: statement("BEGIN", parseBegin),
  START: statement("START TRANSACTION", parseBegin),
  COMMIT: statement("COMMIT", parseEnd("commit")),
  END: statement("COMMIT", parseEnd("commit")),
  ROLLBACK: statement("ROLLBACK", parseEnd("rollback")),
  ABORT: statement("ROLLBACK", parseEnd("rollback")),
  SAVEPOINT: statement("SAVEPOINT", (parser) => ({ does: "savepoint", name: parser.label("a savepoint").text })),
  RELEASE: statement("RELEASE", (parser) => ({ does: "release", name: parseSavepoint(parser) })),
};
