/** A stretch of a name: fixed text, or a run of characters of one kind. */
export type NamePart = string | { readonly allows: RegExp; readonly least: number; readonly most: number };

export const anyCharacter = /./su;

/**
 * The text that each part takes from a name, or undefined if the name does not fit. Earlier runs take as much as they
 * can. A regular expression would do the same, but in exponential time for a pattern with many wildcards.
 */
export function matchName(parts: readonly NamePart[], name: string): string[] | undefined {
  const characters = [...name];
  const dead = new Set<number>();
  const from = (index: number, start: number): string[] | undefined => {
    const part = parts[index];
    if (part === undefined) return start === characters.length ? [] : undefined;
    const state = index * (characters.length + 1) + start;
    if (dead.has(state)) return undefined;
    let [shortest, end] = [start, start];
    if (typeof part === "string") {
      for (const character of part) if (characters[end++] !== character) return undefined;
      shortest = end;
    } else {
      while (end < characters.length && end - start < part.most && part.allows.test(characters[end] ?? "")) end++;
      shortest += part.least;
    }
    for (; end >= shortest; end--) {
      const rest = from(index + 1, end);
      if (rest) return [characters.slice(start, end).join(""), ...rest];
    }
    dead.add(state);
    return undefined;
  };
  return from(0, 0);
}

export function anyText(least: number): NamePart {
  return { allows: anyCharacter, least, most: Number.POSITIVE_INFINITY };
}
