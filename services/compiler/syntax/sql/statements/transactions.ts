// BEGIN, COMMIT, ROLLBACK and savepoints.
import type { Span } from "#lib/errors/source.ts";
import type { Control } from "#lib/session/transaction.ts";
import type { SessionStatement } from "../../ast.ts";
import type { Parser } from "../../parser.ts";

/** Whether they say READ ONLY. Each statement sees what was committed before it began. */
export function parseTransactionModes(parser: Parser): boolean | undefined {
  let readOnly: boolean | undefined;
  while (parser.peek().kind !== "end") {
    if (parser.accept("ISOLATION", "LEVEL")) {
      if (!parser.accept("READ")) throw parser.refuse("an isolation level above READ COMMITTED");
      if (!parser.accept("UNCOMMITTED")) parser.expect("COMMITTED");
    } else if (!parser.accept("DEFERRABLE") && !parser.accept("NOT", "DEFERRABLE")) {
      parser.expect("READ");
      readOnly = Boolean(parser.accept("ONLY"));
      if (!readOnly) parser.expect("WRITE");
    }
    parser.accept(",");
  }
  return readOnly;
}

function parseBegin(parser: Parser): Control {
  parser.acceptOneOf("WORK", "TRANSACTION");
  return { does: "begin", readOnly: parseTransactionModes(parser) };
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
