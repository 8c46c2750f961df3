import { invalidValue } from "../../errors/codes/evaluation.ts";

/** The regular expression for a pattern of SIMILAR TO. What lies between two escaped double quotes is its one group. */
export function similarToRegex(pattern: string, escaper: string): string {
  if ([...escaper].length > 1) throw invalidValue(`the escape "${escaper}" is not one character`);
  const plain: Readonly<Record<string, string>> = { "%": ".*", _: ".", "(": "(?:", ".": "\\.", "^": "\\^", $: "\\$" };
  const marks = ["){1,1}?(", "){1,1}(?:"];
  let [regex, escaped, inClass] = ["", false, false];
  for (const character of pattern) {
    if (escaped && character === '"' && !inClass) {
      if (marks.length === 0) throw invalidValue(`the pattern "${pattern}" has more than two escaped double quotes`);
      regex += marks.shift();
    } else if (escaped) regex += `\\${character}`;
    else if (character !== escaper) {
      regex += character === "\\" ? "\\\\" : inClass ? character : (plain[character] ?? character);
      inClass = inClass ? character !== "]" || /\[\^?\]$|:\]$/.test(regex) : character === "[";
    }
    escaped = !escaped && character === escaper;
  }
  return `^(?:${regex})$`;
}
