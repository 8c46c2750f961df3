import type { Span } from "#lib/errors/source.ts";

export type TokenKind =
  | "word"
  | "quoted-name"
  | "string"
  | "char"
  | "number"
  | "variable"
  | "symbol"
  | "code"
  | "interpolated"
  | "invalid"
  | "end";

export interface Token extends Span {
  readonly kind: TokenKind;
  /** With quotes and escapes resolved. An invalid token holds what is wrong with it. */
  readonly text: string;
}

export interface Lexeme {
  readonly kind: TokenKind | "space";
  readonly text: string;
  readonly end: number;
}

/** Reads one lexeme at `start`, if it can. */
export type LexRule = (text: string, start: number, previous: Token | undefined) => Lexeme | undefined;

/** `pattern` must be sticky. */
export function matching(kind: Lexeme["kind"], pattern: RegExp, decode = (raw: string): string => raw): LexRule {
  return (text, start) => {
    pattern.lastIndex = start;
    const match = pattern.exec(text);
    return match ? { kind, text: decode(match[0]), end: pattern.lastIndex } : undefined;
  };
}

/** Text between `open` and `close`, in which a doubled `close` stands for itself. */
export function enclosed(kind: TokenKind, open: string, close: string): LexRule {
  return (text, start) => {
    if (!text.startsWith(open, start)) return undefined;
    let at = text.indexOf(close, start + open.length);
    while (at >= 0 && text[at + 1] === close) at = text.indexOf(close, at + 2);
    if (at < 0) return { kind: "invalid", text: `this ${open} has no closing ${close}`, end: text.length };
    return {
      kind,
      text: text
        .slice(start + open.length, at)
        .split(close + close)
        .join(close),
      end: at + 1,
    };
  };
}

export function blockComment(nests: boolean): LexRule {
  const marks = nests ? /\/\*|\*\//g : /\*\//g;
  return (text, start) => {
    if (!text.startsWith("/*", start)) return undefined;
    marks.lastIndex = start + 2;
    for (let depth = 1; depth > 0; ) {
      const mark = marks.exec(text);
      if (!mark) return { kind: "invalid", text: "this comment has no closing */", end: text.length };
      depth += mark[0] === "/*" ? 1 : -1;
    }
    return { kind: "space", text: "", end: marks.lastIndex };
  };
}

export const whiteSpace = matching("space", /\s+/y);
export const word = matching("word", /[\p{L}_][\p{L}\p{M}\p{N}_]*/uy);

function strayCharacter(text: string, start: number): Lexeme {
  const character = String.fromCodePoint(text.codePointAt(start) ?? 0);
  const end = start + character.length;
  if (/[‘’“”]/.test(character))
    return { kind: "invalid", text: `${character} is a typographic quote; use a straight one`, end };
  if (/[\0\uFFFD]/.test(character))
    return { kind: "invalid", text: "this is not UTF-8 text; save the script as UTF-8", end };
  return { kind: "invalid", text: `unexpected character ${JSON.stringify(character)}`, end };
}

/** Never fails: what it cannot read becomes an invalid token, so that later statements can still run. */
export function tokenize(text: string, rules: readonly LexRule[]): Token[] {
  const tokens: Token[] = [];
  for (let start = 0; start < text.length; ) {
    let lexeme: Lexeme | undefined;
    for (const rule of rules) {
      lexeme = rule(text, start, tokens.at(-1));
      if (lexeme) break;
    }
    lexeme ??= strayCharacter(text, start);
    if (lexeme.kind !== "space") tokens.push({ kind: lexeme.kind, text: lexeme.text, start, end: lexeme.end });
    start = lexeme.end;
  }
  return tokens;
}
