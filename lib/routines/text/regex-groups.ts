// Divides a match among its groups as PostgreSQL does: from the outside in, each part takes as much or as little as it may.
import { prefersShortest, type Tree } from "./regex-syntax.ts";

/** Where a part of the pattern can end, up to a limit. */
export type Reach = (text: readonly string[], from: number, limit: number) => Set<number>;

/** Writes the groups of a part that matches just this stretch. */
export type Divide = (text: readonly string[], from: number, to: number, spans: number[]) => void;

/** `step` is -1 to read backwards. */
type Reacher = (tree: Tree, step: number) => Reach;
type Repeat = Tree & { kind: "repeat" };

export function some(tree: Tree, test: (part: Tree) => boolean): boolean {
  if (test(tree)) return true;
  if ("parts" in tree) return tree.parts.some((part) => some(part, test));
  return (tree.kind === "group" || tree.kind === "repeat") && some(tree.body, test);
}

const captures = (tree: Tree): boolean => some(tree, ({ kind }) => kind === "group");
const isMixed = (tree: Tree): boolean =>
  [true, false].every((way) => some(tree, (part) => prefersShortest(part) === way));
const sequence = (parts: readonly Tree[]): Tree => ({ kind: "sequence", parts });

/** Whether the first way that a search finds may not be PostgreSQL's. */
export function mayDivideOtherwise(tree: Tree): boolean {
  const branches = (part: Tree): boolean =>
    part.kind === "choice" || (part.kind === "repeat" && part.body.kind !== "character");
  return captures(tree) && (isMixed(tree) || some(tree, branches));
}

function pick(ends: Iterable<number>, fits: (end: number) => boolean, shortest = false): number {
  return [...ends].filter(fits).reduce((a, b) => (a < b === shortest ? a : b));
}

function pair(first: Tree, rest: Tree, reacher: Reacher, divideFirst = divider(first, reacher)): Divide {
  const [ends, starts, divideRest] = [reacher(first, 1), reacher(rest, -1), divider(rest, reacher)];
  const shortest = prefersShortest(first);
  return (text, from, to, spans) => {
    const possible = starts(text, to, from);
    const middle = pick(ends(text, from, to), (end) => possible.has(end), shortest);
    divideFirst(text, from, middle, spans);
    divideRest(text, middle, to, spans);
  };
}

/** Neighbours without groups choose their length together, while they prefer alike. */
function inSequence(parts: readonly Tree[], reacher: Reacher): Divide {
  const [first, second] = parts;
  if (first && !second) return divider(first, reacher);
  const apart = parts.findIndex((part, at) => captures(part) || isMixed(sequence(parts.slice(0, at + 1))));
  const count = Math.max(apart, 1);
  return pair(sequence(parts.slice(0, count)), sequence(parts.slice(count)), reacher);
}

/** The groups are those of the last round. */
function inRounds(tree: Repeat, reacher: Reacher): Divide {
  const { body, min, max } = tree;
  if (min > 0) return pair({ ...tree, min: min - 1, max: max - 1 }, body, reacher, () => {});
  const [ends, divideBody, shortest] = [reacher(body, 1), divider(body, reacher), prefersShortest(body)];
  const rests = new Map<number, Reach>();
  const startsOf = (rounds: number): Reach => {
    const reach = rests.get(rounds) ?? reacher({ ...tree, max: rounds }, -1);
    rests.set(rounds, reach);
    return reach;
  };
  return (text, from, to, spans) => {
    if (from === to && (shortest || !ends(text, from, to).has(to))) return;
    const endless = Number.isFinite(max) ? undefined : startsOf(max)(text, to, from);
    let last = from;
    for (let at = from, left = max - 1; at < to; left--) {
      const possible = endless ?? startsOf(left)(text, to, at);
      last = at;
      at = pick(ends(text, at, to), (end) => end > last && possible.has(end), shortest);
    }
    divideBody(text, last, to, spans);
  };
}

export function divider(tree: Tree, reacher: Reacher): Divide {
  if (!captures(tree) || (tree.kind === "repeat" && tree.max === 0)) return () => {};
  if (tree.kind === "repeat") return inRounds(tree, reacher);
  if (tree.kind === "sequence") return inSequence(tree.parts, reacher);
  if (tree.kind === "group") {
    const divideBody = divider(tree.body, reacher);
    return (text, from, to, spans) => {
      spans.splice(tree.number * 2, 2, from, to);
      divideBody(text, from, to, spans);
    };
  }
  const ways = ("parts" in tree ? tree.parts : []).map((part) => [reacher(part, 1), divider(part, reacher)] as const);
  return (text, from, to, spans) => ways.find(([ends]) => ends(text, from, to).has(to))?.[1](text, from, to, spans);
}
