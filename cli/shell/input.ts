// Tells SQL from backslash commands, and a finished statement from one that goes on.
import { type Token, tokenize } from "#services/compiler/syntax/lexer.ts";
import { sqlLexRules } from "#services/compiler/syntax/sql/tokens.ts";

/** `start` is where it lies in the text. */
export interface Piece {
  readonly kind: "sql" | "command";
  readonly text: string;
  readonly start: number;
}

/** A command takes the rest of its line. */
const rules: typeof sqlLexRules = [
  (text, start) => {
    if (text[start] !== "\\") return undefined;
    const line = /[^\r\n]*/y;
    line.lastIndex = start;
    return { kind: "char", text: line.exec(text)?.[0] ?? "", end: line.lastIndex };
  },
  ...sqlLexRules,
];

const isCommand = ({ kind }: Token): boolean => kind === "char";

/** `rest` is what follows the last semicolon, with any command taken out. It is empty unless a statement has begun. */
export function splitInput(text: string): { pieces: Piece[]; rest: Piece } {
  const pieces: Piece[] = [];
  let [sql, start, finished, position] = ["", 0, 0, 0];
  let isOpen = false;
  const flush = (): void => {
    if (finished > 0) pieces.push({ kind: "sql", text: sql.slice(0, finished), start });
    [sql, start, finished] = [sql.slice(finished), start + finished, 0];
  };
  for (const token of tokenize(text, rules)) {
    const own = isCommand(token) ? " ".repeat(token.text.length) : text.slice(token.start, token.end);
    sql += text.slice(position, token.start) + own;
    position = token.end;
    if (isCommand(token)) {
      flush();
      pieces.push({ kind: "command", text: token.text.trim(), start: token.start });
    } else {
      isOpen = !((token.kind === "symbol" && token.text === ";") || (token.kind === "code" && !isOpen));
      if (!isOpen) finished = sql.length;
    }
  }
  flush();
  return { pieces, rest: { kind: "sql", text: isOpen ? sql + text.slice(position) : "", start } };
}

/** For the history, whose entries are lines. Undefined where a line break is part of a value. */
export function onOneLine(text: string): string | undefined {
  const tokens = tokenize(text, rules);
  const parts = tokens.map(
    ({ start, end }, at) => (start > (tokens[at - 1]?.end ?? start) ? " " : "") + text.slice(start, end),
  );
  const line = parts.join("");
  return /[\r\n]/.test(line) ? undefined : line;
}
