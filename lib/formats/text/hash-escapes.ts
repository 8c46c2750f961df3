// Classic SCOPE's default format has no quotes: it writes a tab as #TAB#, and line ends as #R# and #N#.
import { once, quoteText } from "../../kernel/sql.ts";
import { eachOf, joined } from "../../types/text-sql.ts";

export const hashNull = "#NULL#";

const escapes: readonly (readonly [character: string, word: string])[] = [
  ["\t", "#TAB#"],
  ["\r", "#R#"],
  ["\n", "#N#"],
];

/** A `#` is escaped only where it could be taken for the start of an escape. */
export function hashEscaped(sql: string): string {
  return escapes.reduce(
    (text, [character, word]) => `replace(${text}, ${quoteText(character)}, '${word}')`,
    String.raw`regexp_replace(${sql}, '#(TAB|R|N|NULL|HASH)\b', '#HASH#\1', 'g')`,
  );
}

export function hashUnescaped(sql: string): string {
  const arms = [...escapes, ["#", "#HASH#"]].map(([character, word]) => `WHEN '${word}' THEN ${quoteText(character)}`);
  return once(sql, (text) => {
    const pieces = `regexp_extract_all(${text}, '#(?:TAB|R|N|HASH)#|#|[^#]+')`;
    const plain = joined(eachOf(pieces, (piece) => `CASE ${piece} ${arms.join(" ")} ELSE ${piece} END`));
    return `CASE WHEN contains(${text}, '#') THEN ${plain} ELSE ${text} END`;
  });
}
