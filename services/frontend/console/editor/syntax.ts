// Colours for both dialects. What a script means is left to the compiler.
import { HighlightStyle, StreamLanguage, type StringStream, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { tags } from "@lezer/highlight";
import { keywords, typeWords } from "#lib/language/keywords.ts";
import type { Dialect } from "#lib/types/forms.ts";

interface State {
  /** What ends the comment or string that runs over this line's end. */
  open: { readonly closer: string; readonly style: string } | undefined;
  isInCode: boolean;
}

const codeWords = new Set(
  `async await break catch class const continue else export false for from function if import interface let new null of return throw true try type
  undefined while yield`.split(/\s+/),
);

function language(name: Dialect | "typescript"): StreamLanguage<State> {
  const dialect = name === "sql" ? name : "scope";
  const [words, types] = [new Set(keywords[dialect]), new Set(typeWords[dialect])];
  const styleOf = (word: string, stream: StringStream, { isInCode }: State): string | null => {
    const isSql = dialect === "sql" && !isInCode;
    if (isInCode ? codeWords.has(word) : words.has(isSql ? word.toUpperCase() : word)) return "keyword";
    return types.has(isSql ? word.toLowerCase() : word) ? "typeName" : stream.peek() === "(" ? "macroName" : null;
  };
  const token = (stream: StringStream, state: State): string | null => {
    const isSql = dialect === "sql" && !state.isInCode;
    const opener = !state.open && stream.match(isSql ? /\/\*|'|\$\w*\$/ : /\/\*|@"|`/);
    if (Array.isArray(opener))
      state.open =
        opener[0] === "/*"
          ? { closer: "*/", style: "comment" }
          : { closer: opener[0].replace("@", ""), style: "string" };
    if (state.open) {
      const { closer, style } = state.open;
      if (stream.skipTo(closer) && stream.match(closer)) state.open = undefined;
      else stream.skipToEnd();
      return style;
    }
    if (stream.match(isSql ? /--.*/ : /\/\/.*/)) return "comment";
    if (stream.match(/#[A-Z]+/)) {
      state.isInCode = stream.current() === "#TS";
      return "keyword";
    }
    if (isSql && stream.match(/"[^"]*"?|::/)) return null;
    if (stream.match(/"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?/)) return "string";
    if (stream.match(/\d[\w.]*/)) return "number";
    if (stream.match(isSql ? /[:$]\w+/ : /@+[\p{L}\p{N}_]+/u)) return "labelName";
    if (stream.match(/[\p{L}_][\p{L}\p{N}_]*/u)) return styleOf(stream.current(), stream, state);
    stream.next();
    return null;
  };
  return StreamLanguage.define({
    startState: (): State => ({ open: undefined, isInCode: name === "typescript" }),
    token,
    languageData: { commentTokens: { line: dialect === "sql" ? "--" : "//" } },
  });
}

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.number, color: "var(--warn)" },
  { tag: [tags.typeName, tags.macroName], color: "var(--teal)" },
  { tag: tags.labelName, color: "var(--violet)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

export function syntaxOf(name: Dialect | "typescript"): Extension {
  return [language(name), syntaxHighlighting(colours)];
}
