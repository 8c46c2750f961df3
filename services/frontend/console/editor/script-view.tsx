import { setDiagnostics } from "@codemirror/lint";
import { EditorState } from "@codemirror/state";
import { Decoration, EditorView, lineNumbers } from "@codemirror/view";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Failure } from "#lib/errors/error.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { syntaxOf } from "./syntax.ts";
import "./code.css";

/** Underlines the failure's place, which must be in this text, and scrolls to it. `before` is what precedes the part that was run. */
export function markFailure(view: EditorView, { place, message }: Failure, before = 0): number | undefined {
  const { doc } = view.state;
  const first = doc.lineAt(before);
  if (!place || first.number + place.line - 1 > doc.lines) return undefined;
  const line = doc.line(first.number + place.line - 1);
  const start = Math.max(line.from, before);
  const offsetOf = (column: number): number =>
    start + [...doc.sliceString(start, line.to)].slice(0, column - 1).join("").length;
  const [from, to] = [offsetOf(place.column), offsetOf(place.column + place.width)];
  view.dispatch(setDiagnostics(view.state, [{ from, to, severity: "error", message }]), {
    effects: EditorView.scrollIntoView(from, { y: "nearest", yMargin: 60 }),
  });
  return from;
}

/** A script or module to read. `failure` is marked, so give it only if its place is in this text. */
export function ScriptView({
  text,
  language,
  failure,
}: {
  text: string;
  language: Dialect | "typescript";
  failure?: Failure | undefined;
}): JSX.Element {
  const parent = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const faulty = EditorView.decorations.compute([], ({ doc }) => {
      const number = failure?.place?.line ?? Infinity;
      return Decoration.set(
        number > doc.lines ? [] : Decoration.line({ class: "faulty" }).range(doc.line(number).from),
      );
    });
    const label = EditorView.contentAttributes.of({ "aria-label": "Script" });
    const extensions = [lineNumbers(), syntaxOf(language), EditorState.readOnly.of(true), label, faulty];
    const view = new EditorView({ doc: text, extensions, parent: parent.current as HTMLElement });
    if (failure) markFailure(view, failure);
    return () => view.destroy();
  }, [text, language, JSON.stringify(failure)]);
  return <div class="code card" ref={parent} />;
}
