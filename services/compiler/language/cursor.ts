// What the tokens around a position tell. A script that is being typed seldom parses, so this needs no tree.
import type { Span } from "#lib/errors/source.ts";
import { keywords } from "#lib/language/keywords.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { type Token, tokenize } from "../syntax/lexer.ts";
import { scopeLexRules } from "../syntax/scope/tokens.ts";
import { sqlLexRules, sqlReserved } from "../syntax/sql/tokens.ts";

/** Something that gives a statement rows. */
export interface RowSource extends Span {
  readonly text: string;
  readonly alias: string;
}

export const beforeTable =
  /^(?:FROM|JOIN|SEMIJOIN|ANTISEMIJOIN|INTO|UPDATE|TABLE|VIEW|OVERWRITE|DESCRIBE|TRUNCATE|ANALYZE|PARTITIONS|OUTPUT|REDUCE|PROCESS|COMBINE)$/;
const afterSources = /^(?:SELECT|WHERE|GROUP|HAVING|ORDER|WINDOW|LIMIT|SET|VALUES|RETURNING|PRODUCE|TO)$/;
const maxSources = 12;

const wordOf = (token: Token | undefined): string =>
  token?.kind === "word" || token?.kind === "symbol" ? token.text.toUpperCase() : "";
const isName = (token: Token | undefined): token is Token => token?.kind === "word" || token?.kind === "quoted-name";

export class Cursor {
  /** What a completion replaces. */
  readonly word: Span;
  /** The dotted name before that, as in `t.` or `Math.`. */
  readonly qualifier: string;
  /** In capitals, the token before both. Empty at a statement's start. */
  readonly previous: string;
  /** In a string, a comment or user code. */
  readonly isInText: boolean;
  readonly earlier: Token[][];
  readonly statement: Token[];

  constructor(
    readonly text: string,
    readonly dialect: Dialect,
    readonly offset: number,
  ) {
    const [line, rest] = [text.slice(Math.max(0, offset - 500), offset), text.slice(offset, offset + 500)];
    const name =
      dialect === "sql" ? String.raw`(?:[\p{L}\p{N}_]+|"[^"\n]*")` : String.raw`(?:@?[\p{L}\p{N}_]+|\[[^\]\n]*\])`;
    const [, qualifier = "", typed = ""] =
      new RegExp(String.raw`((?:${name}?\.)*)(@?[\p{L}\p{N}_]*)$`, "u").exec(line) ?? [];
    this.word = { start: offset - typed.length, end: offset + (/^[\p{L}\p{N}_]*/u.exec(rest)?.[0].length ?? 0) };
    this.qualifier = qualifier;
    // With a letter at the cursor, a token covers it unless it is in a comment.
    const rules = dialect === "sql" ? sqlLexRules : scopeLexRules;
    const under = tokenize(`${text.slice(0, offset)}x`, rules).at(-1);
    this.isInText = under?.end !== offset + 1 || under.kind === "invalid" || under.kind === "code";
    const statements: Token[][] = [[]];
    for (const token of tokenize(text, rules)) {
      if (token.kind !== "code" && wordOf(token) !== ";") statements.at(-1)?.push(token);
      else if (token.start >= offset) break;
      else {
        statements.at(-1)?.push(token);
        statements.push([]);
      }
    }
    this.statement = statements.pop() ?? [];
    this.earlier = statements;
    const before = this.statement.findLast(({ end }) => end <= this.word.start - qualifier.length);
    this.previous = before ? wordOf(before) || before.kind : "";
  }

  textOf(tokens: readonly Token[]): string {
    return this.text.slice(tokens[0]?.start ?? 0, tokens.at(-1)?.end ?? 0);
  }

  /** The statement's leading WITH, and the names that it gives. */
  get commonTables(): { text: string; names: string[] } {
    const [tokens, names]: [Token[], string[]] = [this.statement, []];
    let [at, end] = [wordOf(tokens[1]) === "RECURSIVE" ? 2 : 1, 0];
    while (wordOf(tokens[0]) === "WITH" && isName(tokens[at])) {
      const as = tokens.findIndex((token, index) => index > at && wordOf(token) === "AS");
      const close = this.closing(tokens.findIndex((token, index) => index > as && wordOf(token) === "("));
      if (as < 0 || (tokens[close]?.end ?? Infinity) > this.offset) break;
      names.push(this.textOf(tokens.slice(at, at + 1)));
      [at, end] = [close + 2, close + 1];
      if (wordOf(tokens[end]) !== ",") break;
    }
    return { text: this.textOf(tokens.slice(0, end)), names };
  }

  /** Those of the brackets that the cursor is in, and of the statement itself. */
  get sources(): RowSource[] {
    const [tokens, found]: [Token[], RowSource[]] = [this.statement, []];
    let isInList = false;
    for (let at = 0; at < tokens.length && found.length < maxSources; at++) {
      const [word, previous] = [wordOf(tokens[at]), wordOf(tokens[at - 1])];
      if (word === "FROM" || afterSources.test(word)) isInList = word === "FROM";
      const close = word === "(" ? this.closing(at) : at;
      if (word === "(" && (tokens[at]?.start ?? 0) < this.offset && this.offset < (tokens[close]?.end ?? Infinity))
        continue;
      const source = (beforeTable.test(previous) || (isInList && previous === ",")) && this.sourceAt(at);
      if (source) found.push(source);
      at = close;
    }
    return found;
  }

  private sourceAt(first: number): RowSource | undefined {
    const tokens = this.statement;
    const isKeyword = (token: Token | undefined): boolean =>
      this.dialect === "sql"
        ? sqlReserved.has(wordOf(token)) || afterSources.test(wordOf(token))
        : keywords.scope.includes(token?.text ?? "");
    if (isKeyword(tokens[first])) return undefined;
    let last = wordOf(tokens[first]) === "(" ? this.closing(first) : first;
    while (wordOf(tokens[last + 1]) === "." && isName(tokens[last + 2])) last += 2;
    const own = tokens[last]?.text ?? "";
    if (wordOf(tokens[last + 1]) === "(" && /FROM|JOIN|,/.test(wordOf(tokens[first - 1])))
      last = this.closing(last + 1);
    const next = tokens[last + (wordOf(tokens[last + 1]) === "AS" ? 2 : 1)];
    const written = tokens.slice(first, last + 1);
    const alias =
      isName(next) && !isKeyword(next)
        ? next.text
        : tokens[first]?.kind === "string"
          ? own.replace(/.*\/|\..*/g, "")
          : own;
    return { start: written[0]?.start ?? 0, end: written.at(-1)?.end ?? 0, text: this.textOf(written), alias };
  }

  /** Past the end, if the bracket is never closed. */
  private closing(open: number): number {
    for (let [at, depth] = [open, 0]; at >= 0 && at < this.statement.length; at++) {
      depth += { "(": 1, ")": -1 }[wordOf(this.statement[at])] ?? 0;
      if (depth === 0) return at;
    }
    return this.statement.length;
  }
}
