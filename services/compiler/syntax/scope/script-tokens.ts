// The tokens that statements add to those of expressions.
import { enclosed, type LexRule, matching, type Token, tokenize } from "../lexer.ts";
import { scopeLexRules } from "./tokens.ts";

const placeholders = /@@([\p{L}_][\p{L}\p{N}_]*)@@/gu;
const bracketedName = enclosed("quoted-name", "[", "]");
const beforeName =
  /^(?:DATABASE|SCHEMA|VIEW|FUNCTION|PROCEDURE|TYPE|PACKAGE|MODULE|ASSEMBLY|INDEX|STATISTICS|COLUMN|INTO|USE|BEGIN)$/;

const rules: readonly LexRule[] = [
  matching("variable", new RegExp(placeholders.source, "uy")),
  // These words are not reserved, so a bracket that touches one still indexes it.
  (text, start, previous) =>
    text[start] === "[" && previous?.kind === "word" && previous.end < start && beforeName.test(previous.text)
      ? bracketedName(text, start, previous)
      : undefined,
  ...scopeLexRules,
];

/** A package's `alias.@name` becomes one variable. */
export function scopeTokens(text: string): Token[] {
  const tokens: Token[] = [];
  for (const token of tokenize(text, rules)) {
    const [alias, dot] = [tokens.at(-2), tokens.at(-1)];
    const isName = alias?.kind === "word" || alias?.kind === "quoted-name";
    if (token.kind === "variable" && isName && dot?.kind === "symbol" && dot.text === ".")
      tokens.splice(-2, 2, { ...token, text: `${alias.text}.${token.text}`, start: alias.start });
    // PARTITION.EXISTS is a call, though its first word is reserved.
    else if (token.text === "EXISTS" && dot?.text === "." && alias?.text === "PARTITION")
      tokens.splice(-2, 2, { ...alias, kind: "quoted-name" }, dot, token);
    else tokens.push(token);
  }
  return tokens;
}

/** The names in the token's `@@name@@`s. */
export function placeholdersIn({ kind, text }: Pick<Token, "kind" | "text">): string[] {
  const mayHold = (kind === "variable" || kind === "string") && text.includes("@@");
  return mayHold ? [...text.matchAll(placeholders)].map(([, name = ""]) => name) : [];
}

/** Inside a string, a value becomes part of that string and of nothing else. */
export function withPlaceholdersFilled(token: Token, values: ReadonlyMap<string, string>): Token {
  if (token.kind !== "string") return token;
  return { ...token, text: token.text.replace(placeholders, (whole, name: string) => values.get(name) ?? whole) };
}
