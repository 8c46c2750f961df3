// Classic SCOPE's `[SPARSE] STREAMSET "/logs/" PATTERN "%Y/%m/%d.txt" RANGE __date = [from, to]`.
import type { Expression, StreamRange, StreamSet } from "../ast.ts";
import { tokenize } from "../lexer.ts";
import { Parser } from "../parser.ts";
import { scopeLexRules } from "./tokens.ts";

export function atStreamSet(parser: Parser): boolean {
  return parser.at("STREAMSET") || parser.at("SPARSE", "STREAMSET");
}

export function parseStreamSet(parser: Parser): StreamSet {
  const first = parser.peek();
  const sparse = parser.accept("SPARSE");
  parser.expect("STREAMSET");
  const folder = parser.expression();
  parser.expect("PATTERN");
  const pattern = parser.expression();
  parser.expect("RANGE");
  const ranges = parser.list((): StreamRange => {
    const name = parser.name("a range such as __date");
    parser.expect("=");
    const bounds = parseBounds(parser);
    const step = parser.at("(") ? parser.bracketed(() => parser.expression()) : undefined;
    return { name, ...bounds, step, isColumn: isMentioned(parser, name.text) };
  });
  return { folder, pattern, ranges, sparse, span: parser.spanFrom(first) };
}

/** The lexer has taken the brackets for a quoted name. */
function parseBounds(parser: Parser): { from: Expression; to: Expression } {
  if (parser.peek().kind !== "quoted-name") throw parser.unexpected("[first, last]");
  const { text, start } = parser.next();
  const tokens = tokenize(text, scopeLexRules).map((token) => ({
    ...token,
    start: token.start + start + 1,
    end: token.end + start + 1,
  }));
  const inner = new Parser(tokens, parser.grammar);
  const from = inner.expression();
  inner.expect(",");
  const to = inner.expression();
  if (inner.peek().kind !== "end") throw inner.unexpected('"]"');
  return { from, to };
}

/** Whether the statement uses a word other than to give it a range. */
function isMentioned(parser: Parser, word: string): boolean {
  for (const direction of [-1, 1]) {
    for (let at = Math.min(direction, 0); parser.peek(at).kind !== "end" && parser.keyword(at) !== ";"; at += direction)
      if (parser.keyword(at) === word && parser.keyword(at + 1) !== "=") return true;
  }
  return false;
}
