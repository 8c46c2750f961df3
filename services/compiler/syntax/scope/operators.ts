// PROCESS, REDUCE, COMBINE, and the calls of the user's operators.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Expression, FromItem, OrderItem, QueryBody } from "../ast.ts";
import type { Parser } from "../parser.ts";
import { parseQuery } from "../query.ts";
import type { ListedColumn, OperatorClauses, OperatorInput, UserApply, UserCall, UserQuery } from "../user-code.ts";
import { parseDottedName, parseScopeType } from "./types.ts";

type Clauses = { -readonly [Key in keyof OperatorClauses]?: OperatorClauses[Key] } & {
  on?: Expression[];
  presort?: OrderItem[];
};

export const operatorKeywords = ["PROCESS", "REDUCE", "COMBINE"] as const;

/** Classic SCOPE leaves out `new`, and the brackets if they are empty. */
export function parseUserCall(parser: Parser): UserCall {
  const first = parser.peek();
  parser.accept("new");
  const start = parser.peek();
  const name = { text: parseDottedName(parser, "an operator"), exact: true, span: parser.spanFrom(start) };
  const argument = (): UserCall["args"][number] => {
    const label = parser.keyword(1) === ":" ? parser.label("an option") : undefined;
    if (label) parser.next();
    return { name: label, value: parser.expression() };
  };
  const args = parser.at("(") ? parser.bracketed(() => (parser.at(")") ? [] : parser.list(argument))) : [];
  return { kind: "user-call", name, args, span: parser.spanFrom(first) };
}

export function parseColumn(parser: Parser): Expression {
  const span = parser.peek();
  const head: Expression =
    span.kind === "variable"
      ? { kind: "variable", name: parser.next().text, span }
      : { kind: "name", name: parser.name("a column name"), span };
  if (!parser.accept(".")) return head;
  return {
    kind: "member",
    receiver: head,
    name: parser.label("a column name"),
    args: undefined,
    span: parser.spanFrom(span),
  };
}

export function parseSortKeys(parser: Parser): OrderItem[] {
  return parser.list(() => ({
    expr: parseColumn(parser),
    descending: parser.acceptOneOf("ASC", "DESC") === "DESC",
    nulls: undefined,
  }));
}

export function parseListed(parser: Parser): readonly ListedColumn[] | "*" {
  if (parser.accept("*")) return "*";
  if (parser.accept("NONE")) return [];
  return parser.list(() => ({
    column: parseColumn(parser),
    bracketed: parser.at("(") ? parser.bracketed(() => parser.list(() => parser.name("a column name"))) : [],
  }));
}

const clauseKeywords = ["PRESORT", "ON", "ALL", "PRODUCE", "READONLY", "REQUIRED", "SORTED", "USING"] as const;

function parseProduce(parser: Parser): OperatorClauses["produce"] {
  return parser.list(() => {
    if (parser.accept("*")) return "*";
    const name = parser.name("a column name");
    const isTyped =
      parser.accept(":") || (parser.atName() && !clauseKeywords.some((each) => parser.keyword() === each));
    return { name, type: isTyped ? parseScopeType(parser) : undefined };
  });
}

/** In any order, as classic SCOPE allows. */
function parseClauses(parser: Parser, allowed: readonly (typeof clauseKeywords)[number][], isCombine = false): Clauses {
  const clauses: Clauses = {};
  const seen = new Set<string>();
  for (let keyword = parser.acceptOneOf(...allowed); keyword; keyword = parser.acceptOneOf(...allowed)) {
    const clause = keyword === "ALL" ? "ON" : keyword;
    if (seen.has(clause)) throw syntaxError(`${clause} is given twice`).at(parser.peek(-1));
    seen.add(clause);
    if (keyword === "PRESORT") clauses.presort = parseSortKeys(parser);
    else if (keyword === "ALL") clauses.on = [];
    else if (keyword === "ON") clauses.on = isCombine ? [parser.expression()] : parser.list(() => parseColumn(parser));
    else if (keyword === "PRODUCE") clauses.produce = parseProduce(parser);
    else if (keyword === "READONLY") clauses.readOnly = parseListed(parser);
    else if (keyword === "REQUIRED") clauses.required = parseListed(parser);
    else if (keyword === "USING") clauses.using = parseUserCall(parser);
    else {
      // Only a promise about the order, on which no plan relies.
      parser.expect("BY");
      parseSortKeys(parser);
    }
  }
  return clauses;
}

/** `implied` stands in for an input that is left out. */
export function parseUserQuery(parser: Parser, implied: () => QueryBody | undefined = () => undefined): UserQuery {
  const first = parser.next();
  const kind = first.text.toLowerCase() as UserQuery["kind"];
  const input = (): OperatorInput => {
    const isLeftOut = clauseKeywords.some((keyword) => parser.keyword() === keyword);
    const source = parser.at("(")
      ? parser.bracketed(() => parseQuery(parser))
      : ((isLeftOut ? implied() : undefined) ?? parser.grammar.namedSource(parser));
    const alias = parser.accept("AS") ? parser.label("an alias") : undefined;
    return { source, alias, presort: parser.accept("PRESORT") ? parseSortKeys(parser) : [] };
  };
  const left = input();
  if (kind === "combine") parser.expect("WITH");
  const right = kind === "combine" ? [input()] : [];
  const own = ({ process: [], reduce: ["PRESORT", "ON", "ALL", "SORTED"], combine: ["ON", "SORTED"] } as const)[kind];
  const clauses = parseClauses(parser, [...own, "PRODUCE", "READONLY", "REQUIRED", "USING"], kind === "combine");
  const { using, presort = [], on, produce = [], readOnly = [], required = "*" } = clauses;
  if (kind !== "process" && !on) throw parser.unexpected(kind === "reduce" ? "ON or ALL" : "ON");
  if (!using) throw parser.unexpected("USING");
  if (kind === "process" && left.presort[0]) {
    throw syntaxError("PROCESS takes no PRESORT").at(left.presort[0].expr.span).hinting("use REDUCE with ALL");
  }
  const inputs = [{ ...left, presort: [...left.presort, ...presort] }, ...right];
  return { kind, inputs, on: on ?? [], using, produce, readOnly, required, span: parser.spanFrom(first) };
}

/** After APPLY. */
export function atUserApply(parser: Parser): boolean {
  const makesSequence = /^(?:SQL|Sql\w+|\[|)$/.test(parser.keyword(1)) || ["[", "<"].includes(parser.keyword(2));
  return parser.at("USING") || (parser.at("new") && !makesSequence);
}

export function parseUserApply(parser: Parser, left: FromItem, outer: boolean): UserApply {
  const first = parser.peek();
  parser.accept("USING");
  const using = parseUserCall(parser);
  const before = parseClauses(parser, ["READONLY", "REQUIRED"]);
  parser.expect("AS");
  const alias = parser.label("an alias");
  const produce = parser.at("(") ? parser.bracketed(() => parseProduce(parser)) : [];
  const { required = "*" } = { ...before, ...parseClauses(parser, ["READONLY", "REQUIRED"]) };
  // The left row is kept whole, so READONLY adds nothing.
  return {
    kind: "user-apply",
    left,
    outer,
    alias,
    using,
    produce,
    readOnly: [],
    required,
    span: parser.spanFrom(first),
  };
}
