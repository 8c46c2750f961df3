// Functions of the language that the kernel lacks, and that therefore run as user code does.

const patterns = new Map<string, RegExp>();

/** A job has only the patterns that its script spells out. */
function compiled(source: string, flags: string): RegExp {
  const key = `${flags}/${source}`;
  const pattern = patterns.get(key) ?? new RegExp(source, `g${flags}`);
  patterns.set(key, pattern);
  return pattern;
}

export function regexSearch(text: string, source: string, flags: string): number {
  return text.search(compiled(source, flags));
}

export function regexCaptures(text: string, source: string, flags: string): object[] {
  return Array.from(text.matchAll(compiled(source, flags)), (match) =>
    Object.fromEntries(match.map((group, place) => [`g${place}`, group])),
  );
}

export function regexPieces(text: string, source: string, flags: string): string[] {
  const pieces: string[] = [];
  let from = 0;
  for (const { 0: matched, index } of text.matchAll(compiled(source, flags))) {
    pieces.push(text.slice(from, index));
    from = index + matched.length;
  }
  return [...pieces, text.slice(from)];
}
