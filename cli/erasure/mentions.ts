// Whether a job's record tells of a subject, as that of an INSERT with VALUES does. In doubt it does.

/** The parts of a record that hold what users or their rows said. Its other texts are full of small numbers. */
const valueParts = new Set([
  ...["script", "parameters", "error", "failure", "heavyKey"],
  ...["virtualValues", "partition", "added", "seen", "bounds"],
]);

/** Quotes, escapes and case fall away. */
function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
}

/** Takes time by the text's length, however many phrases there are. */
function phraseFinder(phrases: Iterable<string>): (text: string) => boolean {
  const [whole, lengths] = [new Set<string>(), new Map<string | undefined, Set<number>>()];
  for (const phrase of phrases) {
    const words = wordsOf(phrase);
    whole.add(words.join(" "));
    lengths.set(words[0], (lengths.get(words[0]) ?? new Set<number>()).add(words.length));
  }
  return (text) =>
    wordsOf(text).some((word, at, words) =>
      [...(lengths.get(word) ?? [])].some((length) => whole.has(words.slice(at, at + length).join(" "))),
    );
}

function someText(part: unknown, test: (text: string, isValue: boolean) => boolean, isValue = false): boolean {
  if (typeof part === "string") return test(part, isValue);
  if (typeof part !== "object" || part === null) return false;
  if (Array.isArray(part)) return part.some((item) => someText(item, test, isValue));
  const holdsValues = isValue || "fromScript" in part;
  return Object.entries(part).some(
    ([key, inner]) => (isValue && test(key, true)) || someText(inner, test, holdsValues || valueParts.has(key)),
  );
}

/** Makes the test for records that have both one of the subjects and the name of one of the targets. */
export function mentioning(subjects: Iterable<string>, targets: Iterable<string>): (record: unknown) => boolean {
  const all = [...subjects];
  const isNumber = (subject: string): boolean => /^[\d.+-]+$/.test(subject);
  const hasNumber = phraseFinder(all.filter(isNumber));
  const hasText = phraseFinder(all.filter((subject) => !isNumber(subject)));
  const hasTarget = phraseFinder(targets);
  return (record) =>
    someText(record, hasTarget) && someText(record, (text, isValue) => hasText(text) || (isValue && hasNumber(text)));
}
