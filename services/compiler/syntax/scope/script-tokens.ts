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

export function scopeTokens(text: string): Token[] {
  // PARTITION.EXISTS is a call, though its first word is reserved.
  return tokenize(text, rules).map((token, at, all) =>
    token.kind === "word" && token.text === "PARTITION" && all[at + 1]?.text === "."
      ? { ...token, kind: "quoted-name" }
      : token,
  );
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
