import { blockComment, enclosed, type Lexeme, type LexRule, matching, type Token, whiteSpace, word } from "../lexer.ts";
import { codeBlock } from "../user-code.ts";

/** U-SQL reserves every word of three or more capitals. We reserve only those that the grammar needs. */
export const scopeReserved: ReadonlySet<string> = new Set(
  `ALL AND ANTISEMIJOIN AS ASC BETWEEN BY CASE CREATE CROSS DECLARE DESC DISTINCT ELSE END ESCAPE EXCEPT EXISTS EXTRACT FETCH FROM
   FULL GROUP HAVING IF IN INNER INSERT INTERSECT IS JOIN LEFT LIKE NOT NULL OFFSET ON OR ORDER OUTER OUTPUT OVER PARTITION RIGHT
   SELECT SEMIJOIN TABLE THEN TO UNION USING VALUES WHEN WHERE new null true false`.split(/\s+/),
);

const simpleEscapes: Readonly<Record<string, string>> = {
  "'": "'",
  '"': '"',
  "\\": "\\",
  0: "\0",
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

const quotedText = matching("string", /"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"|'[^'\\\r\n]*(?:\\.[^'\\\r\n]*)*'/y);

function csharpLiteral(text: string, start: number): Lexeme | undefined {
  const quote = text[start];
  if (quote !== '"' && quote !== "'") return undefined;
  const raw = quotedText(text, start, undefined);
  if (!raw) return { kind: "invalid", text: `this ${quote} has no closing ${quote} on its line`, end: text.length };
  let unknown: string | undefined;
  const value = raw.text
    .slice(1, -1)
    .replace(
      /\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{1,4})|U(000[\da-fA-F]{5})|(.))/g,
      (sequence, short, hex, long, other) => {
        if (other === undefined) return String.fromCodePoint(Number.parseInt(short ?? hex ?? long, 16));
        if (!(other in simpleEscapes)) unknown ??= sequence;
        return simpleEscapes[other] ?? "";
      },
    );
  if (unknown)
    return {
      kind: "invalid",
      text: `${unknown} is no escape sequence; write \\\\ or use a verbatim @"..." string`,
      end: raw.end,
    };
  if (quote === '"') return { kind: "string", text: value, end: raw.end };
  if (value.length === 1) return { kind: "char", text: value, end: raw.end };
  return { kind: "invalid", text: "single quotes hold one character; a string takes double quotes", end: raw.end };
}

const bracketedName = enclosed("quoted-name", "[", "]");

/** After an operand, `[` indexes it. */
function quotedName(text: string, start: number, previous: Token | undefined): Lexeme | undefined {
  if (text[start] !== "[" || text[start + 1] === "]") return undefined;
  const afterOperand =
    previous !== undefined &&
    (previous.kind === "symbol"
      ? /^[)\]}]$/.test(previous.text)
      : previous.kind !== "word" || !scopeReserved.has(previous.text));
  return afterOperand ? undefined : bracketedName(text, start, previous);
}

export const scopeLexRules: readonly LexRule[] = [
  whiteSpace,
  matching("space", /\/\/[^\r\n]*/y),
  blockComment(false),
  codeBlock,
  word,
  matching("number", /0[xX][\da-fA-F]+[uUlL]{0,2}|(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?(?:[fFdDmM]|[uUlL]{0,2})/y),
  enclosed("string", '@"', '"'),
  csharpLiteral,
  quotedName,
  matching("variable", /@@?[\p{L}_][\p{L}\p{N}_]*/uy),
  matching("symbol", /#[A-Z]+|\$(?=")|==|!=|<=|>=|&&|\|\||\?\?|\?\.(?!\d)|<<|>>|=>|<>|[-+*/%^<>=~!&|?:(),.;[\]{}]/y),
];
