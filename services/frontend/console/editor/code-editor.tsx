import {
  acceptCompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
  moveCompletionSelection,
  selectedCompletion,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Compartment } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder, tooltips } from "@codemirror/view";
import type { JSX, RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { assistance } from "./assistance.ts";
import { type Draft, parametersOf } from "./draft.ts";
import { syntaxOf } from "./syntax.ts";
import "./code.css";

interface Props {
  readonly draft: Draft;
  readonly view: RefObject<EditorView>;
  onChange(script: string): void;
  onRun(): void;
}

const meaning = new Compartment();
const examples = {
  sql: "SELECT * FROM 'logs/today.csv' LIMIT 100",
  scope: '@rows = EXTRACT user string, url string FROM "/logs/{*}.tsv" USING Extractors.Tsv();',
};

/** None is selected at first, so that Enter after a whole word begins a new line. */
function takeCompletion(editor: EditorView): boolean {
  return (
    (selectedCompletion(editor.state) !== null || moveCompletionSelection(true)(editor)) && acceptCompletion(editor)
  );
}

/** Tab is left to move the focus, unless it can take a completion. */
export function CodeEditor(props: Props): JSX.Element {
  const { draft, view } = props;
  const [parent, latest] = [useRef<HTMLDivElement>(null), useRef(props)];
  latest.current = props;
  useLayoutEffect(() => {
    const run = (editor: EditorView): boolean => {
      closeCompletion(editor);
      latest.current.onRun();
      return true;
    };
    const keys = [
      { key: "Mod-Enter", run },
      { key: "Tab", run: takeCompletion },
    ];
    const editor = new EditorView({
      doc: draft.script,
      parent: parent.current as HTMLElement,
      extensions: [
        ...[
          lineNumbers(),
          history(),
          bracketMatching(),
          closeBrackets(),
          meaning.of([]),
          tooltips({ position: "fixed" }),
        ],
        keymap.of([
          ...keys,
          ...closeBracketsKeymap,
          ...defaultKeymap,
          ...historyKeymap,
          ...searchKeymap,
          ...lintKeymap,
        ]),
        EditorView.contentAttributes.of({ "aria-label": "Script" }),
        EditorView.updateListener.of(
          ({ docChanged, state }) => docChanged && latest.current.onChange(state.doc.toString()),
        ),
      ],
    });
    view.current = editor;
    editor.focus();
    return () => editor.destroy();
  }, []);
  useEffect(() => {
    const { language } = draft;
    const extensions = [
      syntaxOf(language),
      placeholder(examples[language]),
      assistance({ language, parameters: parametersOf(draft) }),
    ];
    view.current?.dispatch({ effects: meaning.reconfigure(extensions) });
  }, [draft.language, draft.parameters]);
  return <div class="code card editing" ref={parent} />;
}
