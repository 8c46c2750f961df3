// The regexp functions, for the patterns and options that the kernel's RE2 would treat otherwise or not at all.
import { invalidValue } from "../../errors/codes/evaluation.ts";
import { remembering } from "../shared.ts";
import { Regex, type Spans } from "./regex-match.ts";
import { similarToRegex } from "./similar.ts";

const compiled = remembering((key) => new Regex(key.slice(key.indexOf("\0") + 1), key.slice(0, key.indexOf("\0"))));

function atLeast(least: number, written: string, what: string): number {
  if (Number(written) < least) throw invalidValue(`${what} cannot be ${written}`);
  return Number(written);
}

class Search {
  private readonly characters: string[];
  readonly regex: Regex;

  constructor(
    text: string,
    pattern: string,
    flags: string,
    private readonly start = "1",
  ) {
    this.characters = [...text];
    this.regex = compiled(`${flags}\0${pattern}`);
  }

  first(count: number): Spans[] {
    const found: Spans[] = [];
    for (const spans of this.regex.matches(this.characters, atLeast(1, this.start, "the start of a search") - 1)) {
      if (found.push(spans) >= count) break;
    }
    return found;
  }

  all(most = Number.POSITIVE_INFINITY): Spans[] {
    return this.first(most).map((spans) => this.regex.divided(this.characters, spans));
  }

  nth(written: string): Spans | undefined {
    const spans = this.first(atLeast(1, written, "the number of a match"))[Number(written) - 1];
    return spans && this.regex.divided(this.characters, spans);
  }

  slice(from: number, to?: number): string {
    return this.characters.slice(from, to).join("");
  }

  group(spans: Spans | undefined, number: number): string | undefined {
    const from = spans?.[number * 2] ?? -1;
    return from < 0 ? undefined : this.slice(from, spans?.[number * 2 + 1]);
  }

  /** A pattern without groups counts as its own first group. */
  groupNumber(written: string): number {
    return written === "1" && this.regex.groups === 0 ? 0 : atLeast(0, written, "the number of a group");
  }
}

function single(flags: string): string {
  if (flags.includes("g")) throw invalidValue('this function does not take the flag "g"');
  return flags;
}

/** Without a number, the flag `g` decides between the first match and all. The number 0 means all. */
function regexReplace(text: string, pattern: string, by: string, flags: string, start: string, nth: string): string {
  const search = new Search(text, pattern, flags, start);
  const every = nth === "0" || (nth === "" && flags.includes("g"));
  let [result, done] = ["", 0];
  for (const spans of every ? search.all() : [search.nth(nth || "1")]) {
    if (!spans) break;
    const filled = by.replace(/\\([1-9&\\])/g, (_, sign) =>
      sign === "\\" ? sign : (search.group(spans, Number(sign) || 0) ?? ""),
    );
    result += search.slice(done, spans[0]) + filled;
    done = spans[1] ?? done;
  }
  return result + search.slice(done);
}

function groupsOfMatches(text: string, pattern: string, flags: string): (string | undefined)[][] {
  const search = new Search(text, pattern, flags);
  const { groups } = search.regex;
  const numbers = groups === 0 ? [0] : Array.from({ length: groups }, (_, at) => at + 1);
  const found = flags.includes("g") ? search.all() : search.all(1);
  return found.map((spans) => numbers.map((number) => search.group(spans, number)));
}

/** An empty match does not split at an end of the text, or just after another match. */
function regexSplit(text: string, pattern: string, flags: string): string {
  const search = new Search(text, pattern, single(flags));
  const [pieces, { length }]: [string[], string[]] = [[], [...text]];
  let done = 0;
  for (const [from = 0, to = 0] of search.all()) {
    if (from >= length || to <= done) continue;
    pieces.push(search.slice(done, from));
    done = to;
  }
  return JSON.stringify([...pieces, search.slice(done)]);
}

export const regexRoutines = {
  regexTest: (text: string, pattern: string, flags: string): boolean =>
    new Search(text, pattern, single(flags)).first(1).length > 0,
  regexCount: (text: string, pattern: string, start: string, flags: string): number =>
    new Search(text, pattern, single(flags), start).first(Number.POSITIVE_INFINITY).length,
  regexSubstring(
    text: string,
    pattern: string,
    start: string,
    nth: string,
    flags: string,
    group: string,
  ): string | undefined {
    const search = new Search(text, pattern, single(flags), start);
    return search.group(search.nth(nth), search.groupNumber(group));
  },
  regexPosition(
    text: string,
    pattern: string,
    start: string,
    nth: string,
    end: string,
    flags: string,
    group: string,
  ): number {
    if (end !== "0" && end !== "1") throw invalidValue(`the end option of regexp_instr cannot be ${end}`);
    const search = new Search(text, pattern, single(flags), start);
    return (search.nth(nth)?.[search.groupNumber(group) * 2 + Number(end)] ?? -1) + 1;
  },
  regexMatch: (text: string, pattern: string, flags: string): string | undefined =>
    JSON.stringify(groupsOfMatches(text, pattern, single(flags))[0]),
  regexMatches: (text: string, pattern: string, flags: string): string =>
    JSON.stringify(groupsOfMatches(text, pattern, flags)),
  regexReplace,
  regexSplit,
  similarToRegex,
};
