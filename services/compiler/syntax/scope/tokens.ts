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

interface Problem {
  readonly problem: string;
}

function resolveEscapes(written: string): string | Problem {
  let unknown: string | undefined;
  const value = written.replace(
    /\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{1,4})|U(000[\da-fA-F]{5})|(.))/g,
    (sequence, short, hex, long, other) => {
      if (other === undefined) return String.fromCodePoint(Number.parseInt(short ?? hex ?? long, 16));
      if (!(other in simpleEscapes)) unknown ??= sequence;
      return simpleEscapes[other] ?? "";
    },
  );
  return unknown ? { problem: `${unknown} is no escape sequence; write \\\\ or use a verbatim @"..." string` } : value;
}

function csharpLiteral(text: string, start: number): Lexeme | undefined {
  const quote = text[start];
  if (quote !== '"' && quote !== "'") return undefined;
  const raw = quotedText(text, start, undefined);
  if (!raw) return { kind: "invalid", text: `this ${quote} has no closing ${quote} on its line`, end: text.length };
  const value = resolveEscapes(raw.text.slice(1, -1));
  if (typeof value !== "string") return { kind: "invalid", text: value.problem, end: raw.end };
  if (quote === '"') return { kind: "string", text: value, end: raw.end };
  if (value.length === 1) return { kind: "char", text: value, end: raw.end };
  return { kind: "invalid", text: "single quotes hold one character; a string takes double quotes", end: raw.end };
}

const verbatimString = enclosed("string", '@"', '"');
const interpolationStart = matching("symbol", /\$"|\$@"|@\$"/y);
const plainPiece = matching("string", /(?:[^"\\{}\r\n]|\\.|\{\{|\}\})*/y);
const verbatimPiece = matching("string", /(?:[^"{}]|""|\{\{|\}\})*/y);
const holeEnding = matching("string", /(?:,\s*-?\d+\s*)?(?::[^{}"\r\n]*)?\}/y, (raw) => raw.slice(0, -1));
const deepestInterpolation = 8;

/** Text with its braces still doubled, or where an expression lies and the alignment and format after it. */
type Piece = string | { readonly start: number; readonly end: number; readonly format: string };

/** Where the expression of a hole ends: at a comma, colon or brace outside its own brackets and strings. */
function endOfHole(text: string, start: number, level: number): number | Problem {
  let [at, depth] = [start, 0];
  while (at < text.length && (depth > 0 || !",:}".includes(text.charAt(at)))) {
    if ("([{".includes(text.charAt(at))) depth++;
    if (")]}".includes(text.charAt(at))) depth--;
    const inner = interpolationStart(text, at, undefined) && splitInterpolated(text, at, level + 1);
    if (inner && "problem" in inner) return inner;
    at = (inner ?? verbatimString(text, at, undefined) ?? quotedText(text, at, undefined))?.end ?? at + 1;
  }
  return at;
}

export function splitInterpolated(text: string, start: number, level = 0): { pieces: Piece[]; end: number } | Problem {
  if (level >= deepestInterpolation)
    return { problem: `interpolated strings nest at most ${deepestInterpolation} deep` };
  const verbatim = text.charAt(start + 1) !== '"';
  const decode = (raw: string): string | Problem => (verbatim ? raw.replaceAll('""', '"') : resolveEscapes(raw));
  const pieces: Piece[] = [];
  for (let at = start + (verbatim ? 3 : 2); ; ) {
    const raw = (verbatim ? verbatimPiece : plainPiece)(text, at, undefined) ?? { text: "", end: at };
    const piece = decode(raw.text);
    if (typeof piece !== "string") return piece;
    pieces.push(piece);
    if (text[raw.end] === '"') return { pieces, end: raw.end + 1 };
    if (text[raw.end] === "}") return { problem: "write }} for a } in an interpolated string" };
    if (text[raw.end] !== "{") return { problem: 'this interpolated string has no closing "' };
    const end = endOfHole(text, raw.end + 1, level);
    if (typeof end !== "number") return end;
    const ending = holeEnding(text, end, undefined);
    if (!ending) return { problem: "a { in this interpolated string has no closing }" };
    const format = decode(ending.text);
    if (typeof format !== "string") return format;
    pieces.push({ start: raw.end + 1, end, format });
    at = ending.end;
  }
}

/** Its text stays as written, for the parser to take apart. */
function interpolatedString(text: string, start: number): Lexeme | undefined {
  if (!interpolationStart(text, start, undefined)) return undefined;
  const parts = splitInterpolated(text, start);
  if ("problem" in parts) return { kind: "invalid", text: parts.problem, end: text.length };
  return { kind: "interpolated", text: text.slice(start, parts.end), end: parts.end };
}

const bracketedName = enclosed("quoted-name", "[", "]");

const initialiserKey = matching("symbol", /\["[^"\r\n]*"\]\s*=(?!=)/y);
const startsOperand = /^(?:in|return|select|where|orderby|group|by|on|equals)$/;

/** After an operand, `[` indexes it. */
function quotedName(text: string, start: number, previous: Token | undefined): Lexeme | undefined {
  if (text[start] !== "[" || (text[start + 1] === "]" && !text.startsWith("[]]]", start))) return undefined;
  // `parts?[0]` and the key in `{ ["a"] = 1 }`.
  if (
    previous?.kind === "symbol" &&
    previous.text === "?" &&
    previous.end === start &&
    /[\d"@]/.test(text.charAt(start + 1))
  )
    return undefined;
  if (previous?.kind === "symbol" && /^[{,]$/.test(previous.text) && initialiserKey(text, start, previous))
    return undefined;
  const afterKeyword = previous?.kind === "word" && previous.end < start && startsOperand.test(previous.text);
  const afterOperand =
    !afterKeyword &&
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
  interpolatedString,
  verbatimString,
  csharpLiteral,
  quotedName,
  matching("variable", /@@?[\p{L}_][\p{L}\p{N}_]*/uy),
  matching("symbol", /#[A-Z]+|==|!=|<=|>=|&&|\|\||\?\?|\?\.(?!\d)|<<|>>|=>|<>|[-+*/%^<>=~!&|?:(),.;[\]{}]/y),
];
