// SQL/JSON paths as a tree.
import { notA } from "../../shared.ts";
import { type Json, plainNumber } from "../document.ts";

export type Step =
  | { readonly kind: "key" | "method"; readonly name: string }
  | { readonly kind: "values" | "items" }
  | { readonly kind: "descend"; readonly from: number; readonly to: number }
  | { readonly kind: "subscripts"; readonly ranges: readonly (readonly [Path, Path])[] }
  | { readonly kind: "filter"; readonly condition: Path };

export type Path =
  | { readonly kind: "$" | "@" | "last" }
  | { readonly kind: "constant"; readonly value: Json }
  | { readonly kind: "variable"; readonly name: string }
  | { readonly kind: "steps"; readonly start: Path; readonly steps: readonly Step[] }
  | { readonly kind: "arithmetic"; readonly symbol: string; readonly left: Path; readonly right: Path }
  | { readonly kind: "sign"; readonly symbol: string; readonly operand: Path }
  /** For `like_regex`, the operands after the first are the pattern and its flags. */
  | { readonly kind: "condition"; readonly symbol: string; readonly operands: readonly Path[] };

const quoted = String.raw`"(?:[^"\\]|\\.)*"`;
const tokenPattern = new RegExp(
  String.raw`\$?${quoted}|\d+(?:\.(?![\p{L}_"*])\d*)?(?:[eE][+-]?\d+)?|(?<![\w\])"$@*}])\.\d+|\$?[\p{L}_][\p{L}\d_]*|\$\d+|\*\*|[=!<>]=|<>|&&|\|\||\S`,
  "gsu",
);
const methods = /^(?:type|size|double|ceiling|floor|abs)$/;
const maxTokens = 500;

class PathParser {
  private readonly tokens: string[];
  private at = 0;

  constructor(private readonly text: string) {
    this.tokens = text.match(tokenPattern) ?? [];
    if (this.tokens.length > maxTokens) this.fail(`it has more than ${maxTokens} parts`);
  }

  parse(): { strict: boolean; path: Path } {
    const strict = this.accept("strict", "lax") === "strict";
    const path = this.disjunction();
    return this.at < this.tokens.length ? this.fail() : { strict, path };
  }

  private fail(reason = `unexpected ${this.tokens[this.at] ?? "end"}`): never {
    throw notA("JSON path", this.text, reason);
  }

  private accept(...choices: string[]): string | undefined {
    const found = choices.find((choice) => choice === this.tokens[this.at]?.toLowerCase());
    if (found) this.at++;
    return found;
  }

  private expect(...tokens: string[]): void {
    for (const token of tokens) if (!this.accept(token)) this.fail();
  }

  private take(pattern: RegExp): string | undefined {
    return pattern.test(this.tokens[this.at] ?? "") ? this.tokens[this.at++] : undefined;
  }

  private name(written: string): string {
    if (!written.startsWith('"')) return written;
    const escapes: Readonly<Record<string, string>> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
    return written
      .slice(1, -1)
      .replace(/\\(?:u(\w{4})|u\{(10\w{4}|\w{1,5})\}|x(\w\w)|(.))/gs, (_, four, any, two, other) =>
        other ? (escapes[other] ?? other) : String.fromCodePoint(Number(`0x${four ?? any ?? two}`) || this.fail()),
      );
  }

  private string(): Path {
    return { kind: "constant", value: { kind: "string", text: this.name(this.take(/^"./s) ?? this.fail()) } };
  }

  private condition(symbol: string, ...operands: Path[]): Path {
    if (/^(?:&&|\|\||!|is unknown)$/.test(symbol) && operands.some(({ kind }) => kind !== "condition"))
      this.fail(`${symbol} needs a condition`);
    return { kind: "condition", symbol, operands };
  }

  private disjunction(): Path {
    let left = this.conjunction();
    while (this.accept("||")) left = this.condition("||", left, this.conjunction());
    return left;
  }

  private conjunction(): Path {
    let left = this.comparison();
    while (this.accept("&&")) left = this.condition("&&", left, this.comparison());
    return left;
  }

  private comparison(): Path {
    if (this.accept("!")) return this.condition("!", this.primary());
    const left = this.arithmetic(["+", "-"]);
    const symbol = this.accept("==", "!=", "<>", "<", "<=", ">", ">=", "is", "starts", "like_regex");
    if (!symbol) return left;
    if (symbol === "like_regex")
      return this.condition(symbol, left, this.string(), ...(this.accept("flag") ? [this.string()] : []));
    if (symbol === "is" || symbol === "starts") this.expect(symbol === "is" ? "unknown" : "with");
    return symbol === "is"
      ? this.condition("is unknown", left)
      : this.condition(symbol, left, this.arithmetic(["+", "-"]));
  }

  private arithmetic(symbols: readonly string[]): Path {
    const operand = (): Path => (symbols.includes("+") ? this.arithmetic(["*", "/", "%"]) : this.signed());
    let left = operand();
    for (let symbol = this.accept(...symbols); symbol; symbol = this.accept(...symbols))
      left = { kind: "arithmetic", symbol, left, right: operand() };
    return left;
  }

  private signed(): Path {
    const symbol = this.accept("+", "-");
    if (symbol) return { kind: "sign", symbol, operand: this.signed() };
    const start = this.primary();
    const steps: Step[] = [];
    for (let step = this.step(); step; step = this.step()) steps.push(step);
    return steps.length > 0 ? { kind: "steps", start, steps } : start;
  }

  private bracketed(): Path {
    this.expect("(");
    const inner = this.disjunction();
    this.expect(")");
    return inner;
  }

  private primary(): Path {
    const word = this.accept("$", "@", "last");
    if (word === "$" || word === "@" || word === "last") return { kind: word };
    if (this.accept("exists")) return this.condition("exists", this.bracketed());
    const [text, variable] = [this.take(/^(?:true|false|null|\.?\d.*)$/), this.tokens[this.at]];
    if (text) {
      const kind = text === "null" ? "null" : /\d/.test(text) ? "number" : "boolean";
      return {
        kind: "constant",
        value: {
          kind,
          text: kind === "number" ? plainNumber(text.replace(/^\./, "0.").replace(/\.(?!\d)/, "")) : text,
        },
      };
    }
    if (variable && this.take(/^\$./s)) return { kind: "variable", name: this.name(variable.slice(1)) };
    return this.tokens[this.at] === "(" ? this.bracketed() : this.string();
  }

  private step(): Step | undefined {
    if (this.accept("?")) {
      const condition = this.bracketed();
      return condition.kind === "condition" ? { kind: "filter", condition } : this.fail("a filter needs a condition");
    }
    if (this.accept("[")) return this.subscripts();
    if (!this.accept(".")) return undefined;
    if (this.accept("*")) return { kind: "values" };
    if (this.accept("**")) return this.levels();
    const name = this.name(this.take(/^(?:".|[\p{L}_])/su) ?? this.fail());
    if (!this.accept("(")) return { kind: "key", name };
    if (!methods.test(name)) this.fail(`the method ${name} is not supported`);
    this.expect(")");
    return { kind: "method", name };
  }

  private levels(): Step {
    if (!this.accept("{")) return { kind: "descend", from: 0, to: Number.POSITIVE_INFINITY };
    const level = (): number =>
      this.accept("last") ? Number.POSITIVE_INFINITY : Number(this.take(/^\d+$/) ?? this.fail());
    const from = level();
    const to = this.accept("to") ? level() : from;
    this.expect("}");
    return { kind: "descend", from, to };
  }

  private subscripts(): Step {
    const ranges: [Path, Path][] = [];
    if (!this.accept("*")) {
      do {
        const from = this.arithmetic(["+", "-"]);
        ranges.push([from, this.accept("to") ? this.arithmetic(["+", "-"]) : from]);
      } while (this.accept(","));
    }
    this.expect("]");
    return ranges.length > 0 ? { kind: "subscripts", ranges } : { kind: "items" };
  }
}

export function parsePath(text: string): { strict: boolean; path: Path } {
  return new PathParser(text).parse();
}
