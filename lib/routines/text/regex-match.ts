// Matches as PostgreSQL does: the earliest match, and there the longest, or the shortest if the pattern begins lazily.
// No state is tried twice at a position, so the work is the pattern's size times the text's, except with back-references.
import { outOfRange } from "../../errors/codes/evaluation.ts";
import { type Divide, divider, mayDivideOtherwise, type Reach, some } from "./regex-groups.ts";
import { parseRegex, prefersShortest, type Tree } from "./regex-syntax.ts";

type State = { readonly id: number } & (
  | { readonly kind: "end" }
  | { readonly kind: "fork"; readonly ways: State[] }
  | { readonly kind: "mark"; readonly slot: number; readonly next: State }
  | { readonly kind: "forget"; readonly groups: readonly number[]; readonly next: State }
  | { readonly kind: "look"; readonly tree: Tree & { kind: "look" }; readonly inner: State; readonly next: State }
  | { readonly kind: "test"; readonly tree: Tree; readonly next: State }
);

/** The start and end of the match and of each group, in characters; -1 for a group that took no part. */
export type Spans = readonly number[];

const maxStates = 100_000;
const maxSteps = 10_000_000;

export class Regex {
  readonly groups: number;
  private readonly start: State;
  /** What every match starts with, where that is plain to see. */
  private readonly first: ((character: string) => boolean) | undefined;
  private readonly shortest: boolean;
  private readonly ignoresCase: boolean;
  /** The groups that back-references name. */
  private readonly referred: readonly number[];
  private readonly unset: Spans;
  private readonly tree: Tree;
  private divide: Divide | false | undefined;
  private states = 0;
  private steps = 0;

  constructor(pattern: string, flags: string) {
    const { tree, groups, referred, ignoresCase } = parseRegex(pattern, flags);
    this.referred = referred;
    this.groups = groups;
    this.tree = tree;
    this.unset = new Array(groups * 2 + 2).fill(-1);
    this.ignoresCase = ignoresCase;
    this.shortest = prefersShortest(tree) ?? false;
    this.start = this.compile(tree, { id: this.states++, kind: "end" }, false);
    let state = this.start;
    while (state.kind === "mark") state = state.next;
    this.first = state.kind === "test" && state.tree.kind === "character" ? state.tree.test : undefined;
  }

  /** Every match from a position on. After an empty one the search moves by a character. */
  *matches(text: readonly string[], from = 0): Generator<Spans> {
    this.steps = 0;
    let tried = new Set<number | string>();
    for (let at = from; at <= text.length; at++) {
      if (this.first?.(text[at] ?? "") === false) continue;
      const spans = this.run(this.start, text, at, 1, tried);
      if (!spans) continue;
      yield spans;
      at = Math.max(at, (spans[1] ?? 0) - 1);
      tried = new Set();
    }
  }

  /** The match with its groups as PostgreSQL places them. With back-references they stay as they were found. */
  divided(text: readonly string[], spans: Spans): Spans {
    this.divide ??=
      this.referred.length === 0 &&
      mayDivideOtherwise(this.tree) &&
      divider(this.tree, (part, step) => this.reach(part, step));
    if (!this.divide) return spans;
    const [from = 0, to = 0] = spans;
    const groups = [from, to, ...this.unset.slice(2)];
    this.divide(text, from, to, groups);
    return groups;
  }

  private reach(tree: Tree, step: number): Reach {
    const start = this.compile(tree, { id: this.states++, kind: "end" }, step < 0);
    return (text, from, limit) => {
      const ends = new Set<number>();
      this.run(start, text, from, step, new Set(), { ends, limit });
      return ends;
    };
  }

  private compile(tree: Tree, next: State, backwards: boolean): State {
    const id = this.states++;
    if (id > maxStates) throw outOfRange("the regular expression is too complex");
    const then = (after: State, part: Tree): State => this.compile(part, after, backwards);
    switch (tree.kind) {
      case "sequence":
        return backwards ? tree.parts.reduce(then, next) : tree.parts.reduceRight(then, next);
      case "choice":
        return { id, kind: "fork", ways: tree.parts.map((part) => then(next, part)) };
      case "group": {
        const close: State = { id: this.states++, kind: "mark", slot: tree.number * 2 + 1, next };
        return { id, kind: "mark", slot: tree.number * 2, next: then(close, tree.body) };
      }
      case "look":
        return {
          id,
          kind: "look",
          tree,
          inner: this.compile(tree.body, { id: this.states++, kind: "end" }, tree.behind),
          next,
        };
      case "repeat": {
        const endless = !Number.isFinite(tree.max);
        let state = next;
        const round = (after: State): State => this.afresh(tree.body, then(after, tree.body));
        for (let left = endless ? 1 : tree.max - tree.min; left > 0; left--) {
          const fork: State = { id: this.states++, kind: "fork", ways: [] };
          const more = round(endless ? fork : state);
          fork.ways.push(...(tree.lazy ? [next, more] : [more, next]));
          state = fork;
        }
        for (let left = tree.min; left > 0; left--) state = round(state);
        return state;
      }
      default:
        return { id, kind: "test", tree, next };
    }
  }

  /** A back-reference does not see what a group took in an earlier round. */
  private afresh(body: Tree, next: State): State {
    const groups = this.referred.filter((number) =>
      some(body, (part) => part.kind === "group" && part.number === number),
    );
    return groups.length > 0 ? { id: this.states++, kind: "forget", groups, next } : next;
  }

  /** How many characters a test consumes; undefined if it fails. */
  private length(tree: Tree, text: readonly string[], at: number, step: number, spans: Spans): number | undefined {
    if (tree.kind === "anchor") return tree.test(text[at - 1] ?? "", text[at] ?? "") ? 0 : undefined;
    if (tree.kind === "character") return tree.test(text[step > 0 ? at : at - 1] ?? "") ? 1 : undefined;
    const slot = "number" in tree ? tree.number * 2 : 0;
    const [from = -1, to = -1] = spans.slice(slot, slot + 2);
    if (tree.kind === "matched") return from >= 0 && to >= from ? 0 : undefined;
    const [earlier, here] = [text.slice(from, to).join(""), text.slice(at, at + to - from).join("")];
    const same = this.ignoresCase ? earlier.toLowerCase() === here.toLowerCase() : earlier === here;
    return from >= 0 && to >= from && same ? to - from : undefined;
  }

  private run(
    start: State,
    text: readonly string[],
    from: number,
    step: number,
    tried: Set<number | string>,
    all?: { readonly ends: Set<number>; readonly limit: number },
  ): Spans | undefined {
    let best: Spans | undefined;
    const pending: [State, number, Spans][] = [[start, from, this.unset]];
    for (let task = pending.pop(); task; task = pending.pop()) {
      const [state, at, spans] = task;
      if (++this.steps > maxSteps) throw outOfRange(`a regular expression may take ${maxSteps} steps on one text`);
      if (this.shortest && best && at >= (best[1] ?? 0)) continue;
      if (all && (at - all.limit) * step > 0) continue;
      if (all && state.kind === "end") all.ends.add(at);
      else if (state.kind === "end") {
        if (!best || this.shortest || at > (best[1] ?? 0)) best = [from, at, ...spans.slice(2)];
        if (start !== this.start || (!this.shortest && at === text.length)) break;
      } else if (state.kind === "fork") {
        const place = at * this.states + state.id;
        const key =
          this.referred.length > 0
            ? `${place} ${this.referred.map((group) => spans.slice(group * 2, group * 2 + 2))}`
            : place;
        if (tried.has(key)) continue;
        tried.add(key);
        for (const way of state.ways.toReversed()) pending.push([way, at, spans]);
      } else if (state.kind === "mark") pending.push([state.next, at, spans.with(state.slot, at)]);
      else if (state.kind === "forget") {
        pending.push([state.next, at, spans.map((place, slot) => (state.groups.includes(slot >> 1) ? -1 : place))]);
      } else if (state.kind === "look") {
        const found = this.run(state.inner, text, at, state.tree.behind ? -1 : 1, new Set());
        if (!found === state.tree.negated) pending.push([state.next, at, spans]);
      } else {
        const length = this.length(state.tree, text, at, step, spans);
        if (length !== undefined) pending.push([state.next, at + length * step, spans]);
      }
    }
    return best;
  }
}
