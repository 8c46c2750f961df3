// PostgreSQL's regular expressions as a tree.
import { notA } from "../shared.ts";

export type Tree =
  | { readonly kind: "character"; readonly test: (character: string) => boolean }
  /** Looks at the characters on both sides of a position, each of which is empty at an end of the text. */
  | { readonly kind: "anchor"; readonly test: (before: string, after: string) => boolean }
  | { readonly kind: "sequence" | "choice"; readonly parts: readonly Tree[] }
  | { readonly kind: "group"; readonly number: number; readonly body: Tree }
  | { readonly kind: "reference"; readonly number: number }
  /** Holds if the group took part in the match. */
  | { readonly kind: "matched"; readonly number: number }
  | { readonly kind: "look"; readonly behind: boolean; readonly negated: boolean; readonly body: Tree }
  | {
      readonly kind: "repeat";
      readonly min: number;
      readonly max: number;
      readonly lazy?: boolean;
      readonly body: Tree;
    };

export interface Syntax {
  readonly tree: Tree;
  readonly groups: number;
  readonly referred: readonly number[];
  readonly ignoresCase: boolean;
}

const word = String.raw`[\p{L}\p{Nd}_]`;
const shorthands: Readonly<Record<string, string>> = { d: "[0-9]", s: String.raw`[\s]`, w: word };
const named: Readonly<Record<string, string>> = {
  alpha: String.raw`\p{L}`,
  alnum: String.raw`[\p{L}\p{Nd}]`,
  upper: String.raw`\p{Lu}`,
  lower: String.raw`\p{Ll}`,
  digit: "[0-9]",
  xdigit: "[0-9a-fA-F]",
  space: String.raw`\s`,
  blank: String.raw`[ \t]`,
  punct: String.raw`[\p{P}\p{S}]`,
  cntrl: String.raw`\p{Cc}`,
  graph: String.raw`[^\p{C}\s]`,
  print: String.raw`\P{C}`,
  ascii: String.raw`[\0-\x7f]`,
  word,
};
const controls: Readonly<Record<string, number>> = { a: 7, b: 8, B: 92, e: 27, f: 12, n: 10, r: 13, t: 9, v: 11 };

const wordPattern = new RegExp(word, "u");
const isWord = (character: string): boolean => wordPattern.test(character);
const anchors: Readonly<Record<string, (before: string, after: string) => boolean>> = {
  A: (before) => before === "",
  Z: (_, after) => after === "",
  m: (before, after) => !isWord(before) && isWord(after),
  M: (before, after) => isWord(before) && !isWord(after),
  y: (before, after) => isWord(before) !== isWord(after),
  Y: (before, after) => isWord(before) === isWord(after),
};

const itself = (code: number): string => `\\u{${code.toString(16)}}`;
const maxNesting = 200;

/** Undefined for a part that has only one length to choose. */
export function prefersShortest(tree: Tree): boolean | undefined {
  if (tree.kind === "sequence") return tree.parts.map(prefersShortest).find((each) => each !== undefined);
  if (tree.kind === "repeat") return tree.lazy ?? prefersShortest(tree.body);
  return tree.kind === "group" ? prefersShortest(tree.body) : tree.kind === "choice" ? false : undefined;
}

class RegexParser {
  private at = 0;
  private groups = 0;
  private readonly referred = new Set<number>();
  private depth = 0;
  private flags: string;

  constructor(
    private readonly pattern: string,
    flags: string,
  ) {
    this.flags = flags + (this.take(/\*\*\*=/y) ? "q" : "");
    if (!this.flags.includes("q")) this.flags += this.take(/(?:\*\*\*:)?(?:\(\?([a-z]+)\))?/y)?.[1] ?? "";
    const unknown = /[^gicnmspwxtq]/.exec(this.flags);
    if (unknown) this.fail(`the flag "${unknown}" is not supported`);
  }

  parse(): Syntax {
    const tree: Tree = this.flags.includes("q")
      ? {
          kind: "sequence",
          parts: [...this.pattern.slice(this.at)].map((each) => this.character(itself(each.codePointAt(0) ?? 0))),
        }
      : this.choice();
    if (!this.flags.includes("q") && this.at < this.pattern.length) this.fail("its brackets do not match");
    return { tree, groups: this.groups, referred: [...this.referred], ignoresCase: this.last("ic") === "i" };
  }

  private fail(reason: string): never {
    throw notA("regular expression", this.pattern, reason);
  }

  /** Of flags that contradict each other, the last counts. */
  private last(rivals: string): string {
    return [...this.flags].findLast((flag) => rivals.includes(flag)) ?? "";
  }

  private take(sticky: RegExp): RegExpExecArray | undefined {
    sticky.lastIndex = this.at;
    const match = sticky.exec(this.pattern) ?? undefined;
    if (match) this.at = sticky.lastIndex;
    return match;
  }

  private character(source: string): Tree {
    const pattern = new RegExp(`^(?:${source})`, this.last("ic") === "i" ? "isu" : "su");
    const ascii: boolean[] = [];
    const test = (character: string): boolean => {
      const code = character.charCodeAt(0);
      if (!(code < 128)) return pattern.test(character);
      ascii[code] ??= pattern.test(character);
      return ascii[code];
    };
    return { kind: "character", test };
  }

  private anyBut(source: string): Tree {
    return this.character(`(?!${source}${/[nmp]/.test(this.last("nmpws")) ? "|\\n" : ""}).`);
  }

  private choice(): Tree {
    if (++this.depth > maxNesting) this.fail(`it nests more than ${maxNesting} deep`);
    const parts = [this.sequence()];
    while (this.take(/\|/y)) parts.push(this.sequence());
    this.depth--;
    return parts[0] && parts.length === 1 ? parts[0] : { kind: "choice", parts };
  }

  private skipComments(): void {
    this.take(this.last("xt") === "x" ? /(?:\s|#.*|\(\?#[^)]*\))*/y : /(?:\(\?#[^)]*\))*/y);
  }

  private sequence(): Tree {
    const parts: Tree[] = [];
    for (this.skipComments(); !this.take(/(?=[|)]|$)/y); this.skipComments()) {
      const body = this.atom();
      this.skipComments();
      const [written, sign, low, comma, high, lazy] = this.take(/(?:([*+?])|\{(\d+)(,(\d*))?\})(\?)?/y) ?? [];
      const min = sign ? Number(sign === "+") : Number(low);
      const max = sign === "?" ? 1 : sign || (comma && !high) ? Number.POSITIVE_INFINITY : Number(high ?? low);
      if (written && (min > max || min > 255 || Number(high) > 255)) this.fail("a count of repetitions is wrong");
      const preference = sign || comma ? { lazy: !!lazy } : undefined;
      // Unless it is in brackets, a reference needs its group even to be repeated no times.
      if (body.kind === "reference" && min === 0 && max > 0) parts.push({ ...body, kind: "matched" });
      parts.push(written ? { kind: "repeat", min, max, body, ...preference } : body);
    }
    return { kind: "sequence", parts };
  }

  private atom(): Tree {
    const [opening, behind, sense] = this.take(/\(\?(?::|(<?)([=!]))|\(/y) ?? [];
    if (opening) {
      const number = opening === "(" ? ++this.groups : 0;
      const body = this.choice();
      if (!this.take(/\)/y)) this.fail("its brackets do not match");
      if (sense) return { kind: "look", behind: !!behind, negated: sense === "!", body };
      return number ? { kind: "group", number, body } : body;
    }
    const [, letter = "", edge] = this.take(/\\([AZmMyY])|\[\[:([<>]):\]\]/y) ?? [];
    const anchor = anchors[edge ? (edge === "<" ? "m" : "M") : letter];
    if (anchor) return { kind: "anchor", test: anchor };
    const end = /[nmw]/.test(this.last("nmpws")) ? "\n" : "";
    if (this.take(/\^/y)) return { kind: "anchor", test: (before) => before === "" || before === end };
    if (this.take(/\$/y)) return { kind: "anchor", test: (_, after) => after === "" || after === end };
    if (this.take(/\./y)) return this.anyBut("[]");
    if (this.take(/\[/y)) return this.brackets();
    if (this.take(/[*+?]|\{\d/y)) this.fail("there is nothing to repeat");
    const number = Number(this.take(/\\([1-9])(?!\d)/y)?.[1] ?? 0);
    if (number > this.groups) this.fail(`there is no group ${number}`);
    if (number) this.referred.add(number);
    return number ? { kind: "reference", number } : this.character(this.shorthand() ?? itself(this.code()));
  }

  private shorthand(): string | undefined {
    const letter = this.take(/\\([dswDSW])/y)?.[1];
    return letter && (shorthands[letter] ?? `[^${shorthands[letter.toLowerCase()]?.slice(1)}`);
  }

  private code(): number {
    const [written, hex, octal, control] =
      this.take(/\\(?:(u[\da-fA-F]{4}|U[\da-fA-F]{8}|x[\da-fA-F]+)|([0-3]?[0-7]{1,2})|c(.))/y) ?? [];
    if (written) {
      const code = hex
        ? Number.parseInt(hex.slice(1), 16)
        : octal
          ? Number.parseInt(octal, 8)
          : (control?.charCodeAt(0) ?? 0) % 32;
      return code <= 0x10ffff ? code : this.fail(`${written} is no character`);
    }
    const [, escaped, plain = ""] = this.take(/\\(.)|([^\\])/suy) ?? this.fail("it ends too soon");
    if (escaped && /[a-z\d]/i.test(escaped)) return controls[escaped] ?? this.fail(`\\${escaped} is no escape`);
    return (escaped ?? plain).codePointAt(0) ?? 0;
  }

  private brackets(): Tree {
    const negated = this.take(/\^/y);
    const members: string[] = [];
    const code = (): number => this.take(/\[([.=])(.)\1\]/suy)?.[2]?.codePointAt(0) ?? this.code();
    do {
      const name = this.take(/\[:(\w*):\]/y)?.[1];
      const set =
        name === undefined
          ? this.shorthand()
          : Object.hasOwn(named, name)
            ? named[name]
            : this.fail(`there is no class ${name}`);
      const low = set ? 0 : code();
      const high = !set && this.take(/-(?!\])/y) ? code() : low;
      if (high < low) this.fail("a range runs backwards");
      members.push(set ?? `[${itself(low)}-${itself(high)}]`);
    } while (!this.take(/\]/y));
    return negated ? this.anyBut(members.join("|")) : this.character(members.join("|"));
  }
}

export function parseRegex(pattern: string, flags: string): Syntax {
  return new RegexParser(pattern, flags).parse();
}
