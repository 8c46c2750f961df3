// The syntax of user code: what both dialects share, and the nodes of SCOPE's operators.
import type { Expression, FromItem, Name, Node, ObjectName, OrderItem, QueryBody, TypeName } from "./ast.ts";
import type { LexRule, Token } from "./lexer.ts";
import type { Parser } from "./parser.ts";

export type ModuleReference = Node & { readonly kind: "module" } & (
    | { readonly from: "inline"; readonly block: Pick<Token, "text" | "start"> }
    | { readonly from: "file"; readonly path: string }
    | { readonly from: "catalog"; readonly name: ObjectName }
  );

export interface ResourceStatement extends Node {
  readonly kind: "resource";
  readonly paths: readonly Expression[];
}

/** `new Visits(gapMinutes: 30)` */
export interface UserCall extends Node {
  readonly kind: "user-call";
  readonly name: Name;
  readonly args: readonly { readonly name: Name | undefined; readonly value: Expression }[];
}

/** `a`, `l.a`, or with what follows in brackets: READONLY's new name, or the outputs that REQUIRED needs it for. */
export interface ListedColumn {
  readonly column: Expression;
  readonly bracketed: readonly Name[];
}

export interface OperatorClauses {
  readonly using: UserCall;
  readonly produce: readonly ({ readonly name: Name; readonly type: TypeName | undefined } | "*")[];
  readonly readOnly: readonly ListedColumn[] | "*";
  readonly required: readonly ListedColumn[] | "*";
}

export interface OperatorInput {
  readonly source: QueryBody;
  readonly alias: Name | undefined;
  readonly presort: readonly OrderItem[];
}

export interface UserQuery extends Node, OperatorClauses {
  readonly kind: "process" | "reduce" | "combine";
  readonly inputs: readonly OperatorInput[];
  /** A reducer's keys, or a combiner's one condition. */
  readonly on: readonly Expression[];
}

export interface UserApply extends Node, OperatorClauses {
  readonly kind: "user-apply";
  readonly left: FromItem;
  readonly outer: boolean;
  readonly alias: Name;
}

/** The end must begin a line unless the whole block is on one, so that the code may mention it. */
export const codeBlock: LexRule = (text, start) => {
  const opening = /#TS\b/y;
  opening.lastIndex = start;
  if (!opening.test(text)) return undefined;
  const block = /(.*?|[\s\S]*?^[ \t]*)#ENDTS\b/my;
  block.lastIndex = opening.lastIndex;
  const code = block.exec(text)?.[1];
  if (code !== undefined) return { kind: "code", text: code, end: block.lastIndex };
  return { kind: "invalid", text: "this #TS has no #ENDTS at the start of a line", end: text.length };
};

export function inlineModule(token: Token): ModuleReference {
  return { kind: "module", from: "inline", block: { text: token.text, start: token.start }, span: token };
}

/** `parseName` reads the name of a module of the catalog. */
export function parseModuleReference(parser: Parser, parseName: () => Name): ModuleReference {
  const first = parser.next();
  if (parser.at("ASSEMBLY") || parser.at("SYSTEM") || parser.peek().kind === "string") {
    throw parser.refuse("a .NET assembly").hinting("write the code in TypeScript, and name it with REFERENCE MODULE");
  }
  parser.expect("MODULE");
  const source =
    parser.peek().kind === "string"
      ? ({ from: "file", path: parser.next().text } as const)
      : ({ from: "catalog", name: parseName() } as const);
  return { kind: "module", ...source, span: parser.spanFrom(first) };
}
