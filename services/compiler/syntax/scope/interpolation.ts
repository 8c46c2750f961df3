// `$"..."`, rewritten as a call of String.Format.
import { syntaxError } from "#lib/errors/codes/compile.ts";
import type { Expression } from "../ast.ts";
import { tokenize } from "../lexer.ts";
import { Parser } from "../parser.ts";
import { scopeLexRules, splitInterpolated } from "./tokens.ts";

export function parseInterpolated(parser: Parser): Expression {
  const span = parser.next();
  const parts = splitInterpolated(span.text, 0);
  if ("problem" in parts) throw syntaxError(parts.problem).at(span);
  const values: Expression[] = [];
  const pieces = parts.pieces.map((piece) => {
    if (typeof piece === "string") return piece;
    const shift = span.start + piece.start;
    const tokens = tokenize(span.text.slice(piece.start, piece.end), scopeLexRules);
    if (tokens.length === 0) throw syntaxError("an interpolated string has an empty { }").at(span);
    const placed = tokens.map((token) => ({ ...token, start: token.start + shift, end: token.end + shift }));
    const hole = new Parser(placed, parser.grammar);
    values.push(hole.expression());
    if (hole.peek().kind !== "end") throw hole.unexpected('"}"');
    return `{${values.length - 1}${piece.format}}`;
  });
  const format: Expression = { kind: "string", text: pieces.join(""), span };
  return { kind: "call", name: { text: "String.Format", exact: true, span }, args: [format, ...values], span };
}
