// LINQ queries, rewritten as calls of LINQ's methods in the way that C# defines them.
import type { Expression, Lambda, Name } from "../ast.ts";
import type { Parser } from "../parser.ts";
import { atDeclaration, lambdaOf, nameExpression } from "./lambda.ts";
import { afterType, parseScopeType } from "./types.ts";

/** A sequence whose items hold these variables. */
interface Range {
  readonly source: Expression;
  readonly names: readonly Name[];
}

export function atLinq(parser: Parser): boolean {
  if (parser.keyword() !== "from") return false;
  return parser.keyword(2) === "in" || parser.keyword((afterType(parser, 1) ?? 0) + 1) === "in";
}

function method(receiver: Expression, text: string, args: readonly Expression[]): Expression {
  const { span } = args.at(-1) ?? receiver;
  return { kind: "member", receiver, name: { text, exact: true, span }, args, span };
}

function over({ names }: Range, value: Expression): Lambda {
  return lambdaOf([{ names }], value);
}

/** An object of the range's variables and one more. */
function extended({ names }: Range, name: Name, value = nameExpression(name)): Expression {
  const fields = [...names.map((each) => ({ name: each, value: nameExpression(each) })), { name, value }];
  return { kind: "object", fields, span: name.span };
}

function pairing(range: Range, name: Name): Lambda {
  return lambdaOf([{ names: range.names }, { names: [name] }], extended(range, name));
}

/** `[type] name in source`. */
function parseRange(parser: Parser): Range & { readonly name: Name } {
  const type = parser.keyword(1) !== "in" && atDeclaration(parser) ? parseScopeType(parser) : undefined;
  const name = parser.name("a range variable");
  parser.expect("in");
  const source = parser.expression();
  const cast = { ...method(source, "Cast", []), typeArguments: type && [type] };
  return { name, names: [name], source: type ? cast : source };
}

function parseJoin(parser: Parser, range: Range): Range {
  const inner = parseRange(parser);
  parser.expect("on");
  const outerKey = over(range, parser.expression());
  parser.expect("equals");
  const innerKey = over(inner, parser.expression());
  const group = parser.accept("into") ? parser.name("a range variable") : undefined;
  const name = group ?? inner.name;
  const args = [inner.source, outerKey, innerKey, pairing(range, name)];
  return { source: method(range.source, group ? "GroupJoin" : "Join", args), names: [...range.names, name] };
}

function parseClause(parser: Parser, range: Range): Range | undefined {
  const { source, names } = range;
  if (parser.accept("join")) return parseJoin(parser, range);
  if (parser.accept("where")) return { names, source: method(source, "Where", [over(range, parser.expression())]) };
  if (parser.accept("from")) {
    const { name, source: inner } = parseRange(parser);
    return {
      names: [...names, name],
      source: method(source, "SelectMany", [over(range, inner), pairing(range, name)]),
    };
  }
  if (parser.accept("let")) {
    const name = parser.name("a range variable");
    parser.expect("=");
    const both = over(range, extended(range, name, parser.expression()));
    return { names: [...names, name], source: method(source, "Select", [both]) };
  }
  if (!parser.accept("orderby")) return undefined;
  let sorted = source;
  parser.list(() => {
    const key = over(range, parser.expression());
    const direction = parser.acceptOneOf("ascending", "descending") === "descending" ? "Descending" : "";
    sorted = method(sorted, `${sorted === source ? "OrderBy" : "ThenBy"}${direction}`, [key]);
  });
  return { names, source: sorted };
}

function parseResult(parser: Parser, range: Range): Expression {
  if (parser.accept("select")) return method(range.source, "Select", [over(range, parser.expression())]);
  if (!parser.accept("group")) throw parser.unexpected("select or group");
  const item = over(range, parser.expression());
  parser.expect("by");
  return method(range.source, "GroupBy", [over(range, parser.expression()), item]);
}

export function parseLinq(parser: Parser): Expression {
  const first = parser.next();
  let range: Range = parseRange(parser);
  for (;;) {
    for (let next = parseClause(parser, range); next; next = parseClause(parser, range)) range = next;
    const source = parseResult(parser, range);
    if (!parser.accept("into")) return { ...source, span: parser.spanFrom(first) };
    range = { source, names: [parser.name("a range variable")] };
  }
}
