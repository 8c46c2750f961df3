// Errors, completions and hints in the editor, from the language service.
import { autocompletion, type CompletionContext, type CompletionResult } from "@codemirror/autocomplete";
import { linter } from "@codemirror/lint";
import type { EditorState, Extension } from "@codemirror/state";
import { hoverTooltip } from "@codemirror/view";
import type { Input } from "#lib/api/routes.ts";
import type { Assistance, AssistRequest, Suggestion } from "#lib/language/assistance.ts";
import { call } from "../shell/api.ts";

const looks: Readonly<Record<Suggestion["kind"], [icon: string, boost: number]>> = {
  column: ["property", 30],
  variable: ["variable", 20],
  table: ["class", 20],
  database: ["namespace", 20],
  keyword: ["keyword", 10],
  type: ["type", 0],
  function: ["function", 0],
};

function block(text: string): HTMLElement {
  return Object.assign(document.createElement("pre"), { textContent: text });
}

export function assistance(context: Pick<Input<"assist">, "language" | "parameters">): Extension {
  // Typing goes on without help while the server is away.
  const ask = (state: EditorState, wants: AssistRequest["wants"], offset?: number): Promise<Assistance> =>
    call("assist", { ...context, script: state.doc.toString(), wants, offset }).catch(() => ({}));

  const complete = async (at: CompletionContext): Promise<CompletionResult | null> => {
    if (!at.explicit && !at.matchBefore(/(?:[\p{L}_@][\p{L}\p{N}_]*\.?|[")\]]\.)$/u)) return null;
    const { completions } = await ask(at.state, "completions", at.pos);
    if (!completions) return null;
    const options = completions.suggestions.map(({ text, kind, detail = "" }) => {
      const [type, boost] = looks[kind];
      return { label: text, type, boost, ...(kind === "function" ? { info: () => block(detail) } : { detail }) };
    });
    return { from: completions.start, options, validFor: /^@?[\p{L}\p{N}_]*$/u };
  };

  return [
    autocompletion({ override: [complete], icons: false, selectOnOpen: false }),
    linter(
      async ({ state }) => {
        const { diagnostics = [] } = await ask(state, "diagnostics");
        return diagnostics.map(({ start, end, severity, message }) => ({ from: start, to: end, severity, message }));
      },
      { delay: 400 },
    ),
    hoverTooltip(async ({ state }, offset) => {
      const { hover } = await ask(state, "hover", offset);
      return hover ? { pos: hover.start, end: hover.end, create: () => ({ dom: block(hover.text) }) } : null;
    }),
  ];
}
