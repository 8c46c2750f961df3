/** What a terminal would obey instead of showing: control characters, and those that reverse the direction of text. */
export const unprintable = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

const shortEscapes: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export function printable(text: string): string {
  return text.replace(unprintable, (character) => shortEscapes[character] ?? unicodeEscape(character));
}

const beyondAscii = /[^ -~]/;

/** A measure of the terminal columns that each of these printable texts takes. Plain ASCII needs no tables loaded. */
export async function measureFor(texts: readonly string[]): Promise<(text: string) => number> {
  if (!texts.some((text) => beyondAscii.test(text))) return (text) => text.length;
  const { default: stringWidth } = await import("string-width");
  return (text) => (beyondAscii.test(text) ? stringWidth(text) : text.length);
}

/** In UTC, to the second. */
export function moment(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}
