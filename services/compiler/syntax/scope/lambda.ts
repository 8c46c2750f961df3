// Lambdas, and the statements of their blocks.
import type { Span } from "#lib/errors/source.ts";
import type { BlockStatement, Expression, Lambda, LambdaParameter, Name } from "../ast.ts";
import { operator } from "../expression.ts";
import type { Parser } from "../parser.ts";
import { afterType, parseScopeType } from "./types.ts";

export function lambdaOf(parameters: readonly LambdaParameter[], value: Expression, span: Span = value.span): Lambda {
  return { kind: "lambda", parameters, body: [{ kind: "return", value, span: value.span }], span };
}

export function nameExpression(name: Name): Expression {
  return { kind: "name", name, span: name.span };
}

/** Whether a type and a name come next. */
export function atDeclaration(parser: Parser, ahead = 0): boolean {
  const end = afterType(parser, ahead);
  return end !== undefined && parser.atName(end);
}

export function atLambda(parser: Parser): boolean {
  if (parser.keyword() !== "(") return parser.atName() && parser.keyword(1) === "=>";
  let ahead = 1;
  while (parser.atName(ahead)) {
    ahead = (atDeclaration(parser, ahead) ? (afterType(parser, ahead) ?? ahead) : ahead) + 1;
    if (parser.keyword(ahead) !== ",") break;
    ahead++;
  }
  return parser.keyword(ahead) === ")" && parser.keyword(ahead + 1) === "=>";
}

export function parseLambda(parser: Parser): Lambda {
  const first = parser.peek();
  const parameter = (): LambdaParameter => {
    const type = atDeclaration(parser) ? parseScopeType(parser) : undefined;
    return { type, names: [parser.name("a parameter")] };
  };
  const parameters = parser.at("(")
    ? parser.bracketed(() => (parser.at(")") ? [] : parser.list(parameter)))
    : [parameter()];
  parser.expect("=>");
  if (!parser.at("{")) return lambdaOf(parameters, parser.expression(), parser.spanFrom(first));
  return { kind: "lambda", parameters, body: parseStatement(parser), span: parser.spanFrom(first) };
}

const refused = new Set("for foreach while do try goto using lock yield break continue".split(" "));

/** Blocks dissolve, since C# lets no local hide another. */
function parseStatement(parser: Parser): BlockStatement[] {
  const first = parser.peek();
  if (refused.has(parser.keyword())) {
    throw parser.refuse(`"${first.text}" in a lambda`).hinting("use LINQ or TryParse, or write a TypeScript function");
  }
  if (parser.accept("{")) {
    const statements: BlockStatement[] = [];
    while (!parser.accept("}")) statements.push(...parser.nested(() => parseStatement(parser)));
    return statements;
  }
  if (parser.accept("if")) {
    const condition = parser.bracketed(() => parser.expression());
    const whenTrue = parser.nested(() => parseStatement(parser));
    const whenFalse = parser.accept("else") ? parser.nested(() => parseStatement(parser)) : [];
    return [{ kind: "branch", condition, whenTrue, whenFalse, span: parser.spanFrom(first) }];
  }
  if (parser.accept("switch")) return parseSwitch(parser, first);
  const statements = parser.at(";") ? [] : parseSimpleStatement(parser);
  parser.expect(";");
  return statements;
}

function parseSimpleStatement(parser: Parser): BlockStatement[] {
  const first = parser.peek();
  if (parser.accept("return")) return [{ kind: "return", value: parser.expression(), span: parser.spanFrom(first) }];
  if (parser.accept("throw", "new")) {
    const type = parseScopeType(parser);
    const [message] = parser.bracketed(() => (parser.at(")") ? [] : parser.list(() => parser.expression())));
    const prefix: Expression = { kind: "string", text: type.name + (message ? ": " : ""), span: type.span };
    const span = parser.spanFrom(first);
    return [{ kind: "throw", value: message ? operator("+", [prefix, message], span) : prefix, span }];
  }
  if (parser.accept("const") || atDeclaration(parser)) {
    const type = parser.accept("var") ? undefined : parseScopeType(parser);
    return parser.list(() => {
      const name = parser.name("a name");
      const value = parser.accept("=") ? parser.expression() : undefined;
      return { kind: "local", name, type, value, span: parser.spanFrom(name.span) };
    });
  }
  return [parseAssignment(parser) ?? { kind: "evaluate", value: parser.expression(), span: parser.spanFrom(first) }];
}

/** `n = 1`, `n += 1`, `n++` or `++n`. */
function parseAssignment(parser: Parser): BlockStatement | undefined {
  const first = parser.peek();
  const step = (): string | undefined => ["+", "-"].find((sign) => parser.accept(sign, sign));
  const before = step();
  const compound = /^(?:[-+*/%&|^]|<<|>>|\?\?)$/.test(parser.keyword(1));
  const assigns = parser.keyword(compound ? 2 : 1) === "=" || (compound && parser.keyword(1) === parser.keyword(2));
  if (!before && !(parser.atName() && assigns)) return undefined;
  const name = parser.name("a local variable");
  const stepped = before ?? step();
  const symbol = stepped ?? (compound ? parser.next().text : undefined);
  if (!stepped) parser.expect("=");
  const right: Expression = stepped ? { kind: "number", text: "1", span: first } : parser.expression();
  const span = parser.spanFrom(first);
  return {
    kind: "set-local",
    name,
    value: symbol ? operator(symbol, [nameExpression(name), right], span) : right,
    span,
  };
}

/** As a chain of branches. */
function parseSwitch(parser: Parser, span: Span): BlockStatement[] {
  const name: Name = { text: `switch at ${span.start}`, exact: true, span };
  const value = parser.bracketed(() => parser.expression());
  const atLabel = (): boolean => parser.at("case") || parser.at("default", ":");
  const sections: { labels: Expression[]; body: BlockStatement[] }[] = [];
  let otherwise: BlockStatement[] = [];
  parser.expect("{");
  while (!parser.accept("}")) {
    const labels: Expression[] = [];
    const body: BlockStatement[] = [];
    if (!atLabel()) throw parser.unexpected("case or default");
    while (atLabel()) {
      if (parser.next().text === "case") labels.push(parser.expression());
      else otherwise = body;
      parser.expect(":");
    }
    while (!atLabel() && !parser.at("}") && !parser.accept("break", ";"))
      body.push(...parser.nested(() => parseStatement(parser)));
    if (otherwise !== body) sections.push({ labels, body });
  }
  const chain = sections.reduceRight<BlockStatement[]>((whenFalse, { labels, body }) => {
    const condition = operator("IN", [nameExpression(name), ...labels], labels[0]?.span ?? span);
    return [{ kind: "branch", condition, whenTrue: body, whenFalse, span }];
  }, otherwise);
  return [{ kind: "local", name, type: undefined, value, span }, ...chain];
}
