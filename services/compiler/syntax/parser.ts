import { limitExceeded, notSupported, syntaxError } from "#lib/errors/codes/compile.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import type { Span } from "#lib/errors/source.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { Dialect } from "#lib/types/forms.ts";
import type { Expression, Name, QueryBody } from "./ast.ts";
import type { Token } from "./lexer.ts";
import { maxNesting } from "./limits.ts";

/** What a dialect adds to the shared query grammar. */
export interface Grammar {
  readonly dialect: Dialect;
  /** In upper case. None can be an unquoted name. */
  readonly reserved: ReadonlySet<string>;
  /** Keywords that begin a construct we know of but lack, with the construct's name. */
  readonly unsupported: ReadonlyMap<string, string>;
  expression(parser: Parser): Expression;
  /** A query that only this dialect has, if one starts here. */
  ownQuery(parser: Parser): QueryBody | undefined;
  /** A table, rowset or file in FROM. */
  namedSource(parser: Parser): QueryBody;
}

/** A cursor over tokens that remembers what would have been accepted, for error messages. */
export class Parser {
  position = 0;
  /** Whether the statement here is in classic SCOPE's looser form, in which U-SQL's mistakes have a meaning. */
  classic = false;
  wasClassic = false;
  /** How many IFs enclose the statement. */
  branches = 0;
  private readonly tokens: Token[];
  private nesting = 0;
  private tried: string[] = [];
  private readonly end: Token;

  constructor(
    tokens: readonly Token[],
    readonly grammar: Grammar,
  ) {
    this.tokens = [...tokens];
    const last = tokens.at(-1)?.end ?? 0;
    this.end = { kind: "end", text: "", start: last, end: last };
  }

  get isSql(): boolean {
    return this.grammar.dialect === "sql";
  }

  peek(ahead = 0): Token {
    return this.tokens[this.position + ahead] ?? this.end;
  }

  next(): Token {
    const token = this.peek();
    this.position++;
    this.tried = [];
    return token;
  }

  /** Gives the way back to this point, for after an error. */
  mark(): () => void {
    const { position, nesting } = this;
    return () => Object.assign(this, { position, nesting });
  }

  /** Changes the next token. */
  respell(text: string): void {
    this.tokens[this.position] = { ...this.peek(), text };
  }

  /** Removes the tokens that were read since that position. */
  cutFrom(position: number): void {
    this.tokens.splice(position, this.position - position);
    this.position = position;
  }

  /** The keyword or symbol that a token could be. SCOPE's keywords are upper case only. */
  keyword(ahead = 0): string {
    const { kind, text } = this.peek(ahead);
    if (kind === "word") return this.isSql ? text.toUpperCase() : text;
    return kind === "symbol" ? text : "";
  }

  /** Whether these keywords or symbols come next, in order. */
  at(...texts: readonly [string, ...string[]]): boolean {
    this.tried.push(texts[0]);
    return texts.every((text, ahead) => this.keyword(ahead) === text);
  }

  accept(...texts: readonly [string, ...string[]]): boolean {
    if (!this.at(...texts)) return false;
    for (const _ of texts) this.next();
    return true;
  }

  acceptOneOf<Text extends string>(...texts: readonly Text[]): Text | undefined {
    return texts.find((text) => this.accept(text));
  }

  expect(...texts: readonly string[]): void {
    for (const text of texts) if (!this.accept(text)) throw this.unexpected(/^\w/.test(text) ? text : `"${text}"`);
  }

  atName(ahead = 0): boolean {
    const { kind } = this.peek(ahead);
    return kind === "quoted-name" || (kind === "word" && !this.grammar.reserved.has(this.keyword(ahead)));
  }

  name(what: string): Name {
    if (this.atName()) return this.label(what);
    const { kind, text } = this.peek();
    const quoted = this.isSql ? `"${text}"` : `[${text}]`;
    // In `SELECT FROM t` the word is doing its job, and something before it is missing.
    const meantAsName = kind === "word" && !this.atName(1) && this.peek(1).kind !== "variable";
    throw this.unexpected(what).hinting(meantAsName ? `${text} is reserved; as a name, write ${quoted}` : undefined);
  }

  /** A name where even a reserved word can mean nothing else, as after AS or a dot. */
  label(what: string): Name {
    const token = this.peek();
    if (token.kind !== "word" && token.kind !== "quoted-name") throw this.unexpected(what);
    this.next();
    const exact = token.kind === "quoted-name" || !this.isSql;
    return { text: exact ? token.text : token.text.toLowerCase(), exact, span: token };
  }

  string(what: string): Token {
    if (this.peek().kind !== "string") throw this.unexpected(what);
    return this.next();
  }

  expression(): Expression {
    return this.nested(() => this.grammar.expression(this));
  }

  list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.accept(",")) items.push(item());
    return items;
  }

  bracketed<T>(inner: () => T): T {
    this.expect("(");
    const result = this.nested(inner);
    this.expect(")");
    return result;
  }

  nested<T>(inner: () => T): T {
    // A bracket and what it holds count one each.
    if (++this.nesting > 2 * maxNesting) throw limitExceeded("the nesting of brackets", maxNesting).at(this.peek());
    const result = inner();
    this.nesting--;
    return result;
  }

  /** From the start of `first` to the last token read. */
  spanFrom(first: Span): Span {
    return { start: first.start, end: this.tokens[this.position - 1]?.end ?? first.end };
  }

  refuse(construct: string): OrreryError {
    return notSupported(construct).at(this.peek());
  }

  unexpected(expected: string): OrreryError {
    const token = this.peek();
    if (token.kind === "invalid") return syntaxError(token.text).at({ start: token.start, end: token.start + 1 });
    const construct = this.grammar.unsupported.get(this.keyword());
    if (construct) return this.refuse(construct);
    const shown = token.kind === "string" ? "a string" : token.kind === "code" ? "#TS" : `"${token.text}"`;
    const found = token.kind === "end" ? "the end of the statement" : shown;
    return syntaxError(`expected ${expected}, found ${found}`).at(token).hinting(this.keywordHint());
  }

  private keywordHint(): string | undefined {
    const keywords = (texts: Iterable<string>): string[] => [...texts].filter((text) => /^[A-Z]/.test(text));
    const token = this.peek();
    if (token.kind === "word" && !this.grammar.reserved.has(this.keyword())) {
      const upper = token.text.toUpperCase();
      if (!this.isSql && this.tried.includes(upper)) return `keywords are upper case: did you mean "${upper}"?`;
      const hint = token.text.length > 2 ? didYouMean(upper, keywords(this.tried)) : undefined;
      if (hint) return hint;
    }
    // In `SELECT a FORM t`, the slip passes for an alias and the parser stops one word later.
    const previous = this.peek(-1);
    if (!this.isSql || previous.kind !== "word" || !this.atName(-1) || previous.text.length < 4) return undefined;
    return didYouMean(previous.text.toUpperCase(), keywords(this.tried));
  }
}
