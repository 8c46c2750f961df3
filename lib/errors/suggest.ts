import { distance } from "fastest-levenshtein";

/** A hint naming the candidate closest to a mistyped name, if any is close. */
export function didYouMean(typed: string, candidates: Iterable<string>): string | undefined {
  const folded = typed.toLowerCase();
  const letters = (name: string): string => [...name].sort().join("");
  let best: string | undefined;
  let bestDistance = Math.floor(typed.length / 3) + 1;
  for (const candidate of candidates) {
    if (candidate === typed) continue;
    const other = candidate.toLowerCase();
    const edits = distance(folded, other);
    // Two swapped letters are one slip of the fingers.
    const slips = edits === 2 && letters(folded) === letters(other) ? 1 : edits;
    if (slips < bestDistance) [best, bestDistance] = [candidate, slips];
  }
  return best === undefined ? undefined : `did you mean "${best}"?`;
}
