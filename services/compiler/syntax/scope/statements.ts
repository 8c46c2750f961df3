// A script's statements, and the blocks that hold them.
import { objectKinds } from "#lib/catalog/object.ts";
import { notSupported, syntaxError } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Branch, Declare, Expression, Name, Refused, ScopeStatement } from "../ast.ts";
import { parseObjectName } from "../catalog.ts";
import { checkDepth } from "../limits.ts";
import type { Parser } from "../parser.ts";
import { atQuery, parseQuery } from "../query.ts";
import { parseModuleReference } from "../user-code.ts";
import { parseDefinitionStatement } from "./definitions.ts";
import { parseOutput } from "./files.ts";
import {
  atViewFile,
  parseAnyName,
  parseDeclaredName,
  parseRoutineCall,
  parseVariable,
  previousResult,
} from "./sources.ts";
import { parseTableStatement } from "./tables.ts";
import { parseScopeType } from "./types.ts";

/** Up to one of `ends`, or to the end of the script if there are none. `onCode` takes the #TS blocks. */
export function parseBlock(parser: Parser, ends: readonly string[], onCode?: () => void): ScopeStatement[] {
  const statements: ScopeStatement[] = [];
  while (parser.peek().kind !== "end" && !ends.includes(parser.keyword())) {
    if (parser.accept(";")) continue;
    if (parser.peek().kind !== "code") statements.push(parser.nested(() => parseTerminated(parser)));
    else if (onCode) onCode();
    else
      throw parser
        .refuse("#TS inside another statement")
        .hinting("move it out, or name a module with REFERENCE MODULE");
  }
  return statements;
}

function parseTerminated(parser: Parser): ScopeStatement {
  parser.classic = false;
  if (parser.at("#IF")) return parseIf(parser, "#");
  const statement = parser.at("IF")
    ? parseIf(parser, "")
    : (parseDefinitionStatement(parser) ?? deferring(parser, ";", () => parseHinted(parser)));
  const last = parser.peek(-1);
  const isAtEnd = parser.peek().kind === "end";
  // Published scripts leave it out after a block.
  if (
    last.kind === "word" &&
    last.text === "END" &&
    ["if", "create", "declare-object"].includes(statement.kind) &&
    !parser.at(";")
  )
    return statement;
  const startsNext = isAtEnd || parser.keyword(1) === "=" || /^(?:OUTPUT|DECLARE)$/.test(parser.keyword());
  if (startsNext && !parser.at(";"))
    throw syntaxError('expected ";" after this statement').at({ start: last.end, end: last.end });
  parser.expect(";");
  return statement;
}

/** In a branch, `=` for `==` and what we lack are errors only if the branch is taken. */
function deferring<T extends Expression | ScopeStatement>(parser: Parser, end: string, parse: () => T): T | Refused {
  if (parser.branches === 0) return checkDepth(parse());
  const first = parser.peek();
  const rewind = parser.mark();
  let refusal: OrreryError | undefined;
  for (;;) {
    try {
      const parsed = checkDepth(parse());
      return refusal ? { kind: "refused", error: refusal, span: parsed.span } : parsed;
    } catch (error) {
      if (!(error instanceof OrreryError)) throw error;
      refusal ??= error;
      const isLacking = error.code === notSupported.code;
      if (!isLacking && parser.keyword() !== "=") throw refusal;
      if (!isLacking) parser.respell("==");
      rewind();
      if (!isLacking) continue;
      for (let depth = 0; parser.peek().kind !== "end" && (depth > 0 || !parser.at(end)); parser.next())
        depth += { "{": 1, "}": -1 }[parser.keyword()] ?? 0;
      return { kind: "refused", error: refusal, span: parser.spanFrom(first) };
    }
  }
}

function parseIf(parser: Parser, mark: "#" | ""): ScopeStatement {
  const first = parser.next();
  const [elseIf, otherwise, end] = mark ? ["#ELSEIF", "#ELSE", "#ENDIF"] : ["ELSEIF", "ELSE", "END"];
  const branches: Branch[] = [];
  parser.branches++;
  do {
    // Without THEN, only brackets show where the condition ends.
    const condition =
      mark && parser.at("(")
        ? checkDepth(parser.bracketed(() => parser.expression()))
        : deferring(parser, "THEN", () => parser.expression());
    if (!mark) parser.expect("THEN");
    branches.push({ condition, body: parseBlock(parser, [elseIf, otherwise, end]) });
  } while (parser.accept(elseIf));
  if (parser.accept(otherwise)) branches.push({ condition: undefined, body: parseBlock(parser, [end]) });
  parser.branches--;
  parser.expect(end);
  return { kind: "if", branches, span: parser.spanFrom(first) };
}

/** Hints advised U-SQL's optimiser, and change no result. */
function parseHinted(parser: Parser): ScopeStatement {
  const statement = parseStatement(parser);
  const hint = (): void => {
    parser.label("a hint");
    if (parser.at("(")) parser.bracketed(() => parser.list(() => parser.expression()));
    if (parser.accept("=")) {
      if (parser.at("(")) parser.bracketed(() => parser.list(() => parser.expression()));
      else parser.expression();
    }
  };
  while (parser.accept("OPTION")) parser.bracketed(() => parser.list(hint));
  return statement;
}

function refuseForeign(parser: Parser): void {
  const words = [0, 1, 2].map((ahead) => parser.keyword(ahead)).join(" ");
  if (/^(?:#CS|(?:CREATE|DROP|EXPORT) (?:SYSTEM )?ASSEMBLY)\b/.test(words)) {
    throw parser
      .refuse(parser.at("#CS") ? "C# code" : "a .NET assembly")
      .hinting(
        "write the code in TypeScript: between #TS and #ENDTS, or in a file for REFERENCE MODULE or CREATE MODULE",
      );
  }
  const [construct] =
    /^(?:(?:CREATE|ALTER|DROP) (?:CREDENTIAL|DATA SOURCE|EXTERNAL TABLE|INDEX)|UPDATE|DELETE|MERGE)\b/.exec(words) ??
    [];
  if (construct && parser.keyword(1) !== "=") throw parser.refuse(construct);
}

function parseStatement(parser: Parser): ScopeStatement {
  const first = parser.peek();
  const isAssignment = parser.keyword(1) === "=" && (first.kind === "variable" || parser.atName());
  parser.classic = isAssignment
    ? first.kind !== "variable"
    : (atQuery(parser) && !parser.at("(")) || atViewFile(parser);
  parser.wasClassic ||= parser.classic || first.text.startsWith("#");
  if (isAssignment || parser.classic) {
    const name = isAssignment ? parseRowsetName(parser) : undefined;
    if (name) parser.expect("=");
    return { kind: "assignment", name, query: parseQuery(parser), span: parser.spanFrom(first) };
  }
  if (parser.at("OUTPUT")) return parseOutput(parser, () => previousResult(first));
  const statement = parseTableStatement(parser) ?? parseDirective(parser);
  if (statement) return statement;
  refuseForeign(parser);
  if (parser.acceptOneOf("CREATE", "DROP", "ALTER", "TRUNCATE")) {
    const kinds = ["table", ...(/CREATE|DROP/.test(first.text) ? [...objectKinds, "statistics"] : [])];
    throw parser.unexpected(`${kinds.length > 1 ? "one of " : ""}${kinds.join(", ").toUpperCase()}`);
  }
  if (parser.at("(")) {
    const names = parser.bracketed(() => parser.list(() => parseRowsetName(parser)));
    parser.expect("=");
    const call = parseRoutineCall(parser, parseAnyName(parser, "a table function"));
    return { kind: "results", names, call, span: parser.spanFrom(first) };
  }
  if (first.kind === "variable" && parser.keyword(1) !== "(") {
    parser.next();
    throw parser.unexpected('"="');
  }
  if (!["(", "."].includes(parser.keyword(1))) throw parser.unexpected("a statement");
  const name = parseAnyName(parser, "a statement");
  if (!parser.at("(")) throw parser.unexpected("a procedure's arguments");
  return { kind: "procedure-call", ...parseRoutineCall(parser, name) };
}

function parseRowsetName(parser: Parser): Name {
  return parser.peek().kind === "variable" ? parseVariable(parser) : parser.name("a name for the rowset");
}

/** The statements that only the compiler acts on. */
function parseDirective(parser: Parser): ScopeStatement | undefined {
  const first = parser.peek();
  const span = (): ScopeStatement["span"] => parser.spanFrom(first);
  if (parser.at("DECLARE") || parser.at("#DECLARE")) return parseDeclare(parser);
  if (parser.at("#SET")) return { ...parseDeclare(parser), kind: "reassign" };
  if (parser.at("REFERENCE") || parser.at("EXPORT", "MODULE")) {
    const module = parseModuleReference(parser, () => parseObjectName(parser, "a module"));
    return first.text === "EXPORT" ? { kind: "export", exported: module, span: span() } : module;
  }
  if (parser.at("EXPORT") && !["ASSEMBLY", "SYSTEM"].includes(parser.keyword(1))) {
    if (parser.keyword(2) !== ";") return { kind: "export", exported: parseDeclare(parser), span: span() };
    parser.next();
    return { kind: "export-rowset", name: parseRowsetName(parser), span: span() };
  }
  if (parser.accept("DEPLOY", "RESOURCE") || parser.accept("RESOURCE"))
    return { kind: "resource", paths: parser.list(() => parser.expression()), span: span() };
  if (parser.accept("IMPORT", "PACKAGE")) {
    const call = parseRoutineCall(parser, parseObjectName(parser, "a package"));
    return { kind: "import", ...call, alias: parser.accept("AS") ? parser.label("an alias") : undefined };
  }
  if (parser.accept("RETURN")) return { kind: "return", span: span() };
  if (parser.accept("RAISE")) {
    const level = parser.acceptOneOf("ERROR", "WARNING");
    if (!level) throw parser.unexpected("ERROR or WARNING");
    return { kind: "raise", fatal: level === "ERROR", message: parser.expression(), span: span() };
  }
  if (parser.accept("SET")) {
    if (!parser.peek().text.startsWith("@@")) throw parser.unexpected("a system variable such as @@FeaturePreviews");
    const name = parseVariable(parser);
    parser.expect("=");
    return { kind: "setting", name, value: parser.expression(), span: span() };
  }
  if (parser.accept("USE")) {
    const isSchema = parser.keyword(1) !== ";" && parser.acceptOneOf("DATABASE", "SCHEMA") === "SCHEMA";
    return { kind: "use", isSchema, name: parseObjectName(parser, isSchema ? "a schema" : "a database"), span: span() };
  }
  if (!parser.accept("USING")) return undefined;
  const alias = parser.keyword(1) === "=" ? parser.name("an alias") : undefined;
  if (alias) parser.next();
  return { kind: "using", alias, type: parseScopeType(parser), span: span() };
}

function parseDeclare(parser: Parser): Declare {
  const first = parser.next();
  const external = parser.acceptOneOf("EXTERNAL", "CONST") === "EXTERNAL";
  const name = first.text.startsWith("#") ? parseDeclaredName(parser) : parseVariable(parser);
  const type = parser.at("=") ? undefined : parseScopeType(parser);
  parser.expect("=");
  return { kind: "declare", name, external, type, value: parser.expression(), span: parser.spanFrom(first) };
}
