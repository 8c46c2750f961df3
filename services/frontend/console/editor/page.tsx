import type { EditorView } from "@codemirror/view";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import type { Dialect } from "#lib/types/forms.ts";
import { call, failureOf, newId, server } from "../shell/api.ts";
import { query } from "../shell/rows.ts";
import { useAddress } from "../ui/address.ts";
import { Page } from "../ui/page.tsx";
import { CodeEditor } from "./code-editor.tsx";
import { type Draft, keepDraft, linkTo, openDraft, parametersOf } from "./draft.ts";
import { Outcome, type Run } from "./outcome.tsx";
import { markFailure } from "./script-view.tsx";
import "./editor.css";

const scriptName = "<editor>";

/** These outlast the page, so that a look at the job does not lose the run. */
let lastRun: Run | undefined;
let showRun = (_run: Run): void => undefined;

function tell(run: Run): void {
  lastRun = run;
  showRun(run);
}

export function EditorPage(): JSX.Element {
  const [{ search }, [, go]] = [useAddress(), useLocation()];
  const [draft, setDraft] = useState(() => openDraft(search));
  const [run, setRun] = useState(search.has("script") ? undefined : lastRun);
  const [asksParameters, setAsksParameters] = useState(draft.parameters !== "");
  const view = useRef<EditorView>(null);
  showRun = setRun;
  const change = (part: Partial<Draft>): void => setDraft((now) => ({ ...now, ...part }));
  useEffect(() => keepDraft(draft), [draft]);
  // Otherwise a reload would put the link's script over what has been typed since.
  useEffect(() => void (search.has("script") && go("/editor", { replace: true })), []);
  const isRunning = run?.state === "running";
  const request = { name: scriptName, language: draft.language, parameters: parametersOf(draft) };

  const start = async (): Promise<void> => {
    const editor = view.current;
    if (!editor || isRunning) return;
    const { doc, selection } = editor.state;
    const { from, to } = selection.main.empty ? { from: 0, to: doc.length } : selection.main;
    const begun = { id: newId(), started: Date.now() };
    tell({ ...begun, state: "running" });
    const ended = await query({ ...request, id: begun.id, script: doc.sliceString(from, to) }).then(
      (answer): Run => ({ ...begun, state: "succeeded", ms: Date.now() - begun.started, ...answer }),
      (error): Run => ({ ...begun, state: "failed", failure: failureOf(error) }),
    );
    if (lastRun?.id === begun.id) tell(ended);
    if (ended.state === "failed" && ended.failure.place?.file === scriptName && editor.state.doc === doc)
      markFailure(editor, ended.failure, from);
  };
  const submit = (): Promise<void> =>
    call("submitJob", { ...request, script: draft.script }).then(
      ({ id }) => go(`/jobs/${id}`),
      (error) => tell({ started: Date.now(), state: "failed", failure: failureOf(error) }),
    );
  // The job may still be on its way to the server.
  const cancel = (id = run?.id ?? ""): void => {
    const again = (): unknown => lastRun?.id === id && lastRun.state === "running" && setTimeout(() => cancel(id), 200);
    call("cancelJob", { id }).catch(again);
  };
  const [isBlank, link] = [draft.script.trim() === "", linkTo(draft)];

  return (
    <Page title="Editor">
      <div class="toolbar">
        <h1 class="grow">Editor</h1>
        <select
          aria-label="Language"
          value={draft.language}
          onChange={(event) => change({ language: event.currentTarget.value as Dialect })}
        >
          <option value="sql">SQL</option>
          <option value="scope">SCOPE / U-SQL</option>
        </select>
        <button type="button" aria-expanded={asksParameters} onClick={() => setAsksParameters(!asksParameters)}>
          Parameters
        </button>
        {link && !isBlank && (
          <a class="button" href={link} target="_blank" rel="noreferrer" title="Copy this link to share the script">
            Share
          </a>
        )}
        {server.setting === "cluster" && (
          <button type="button" disabled={isBlank} onClick={submit} title="Queue it as a job that outlasts this tab">
            Submit as a job
          </button>
        )}
        {isRunning ? (
          <button type="button" onClick={() => cancel()}>
            Cancel
          </button>
        ) : (
          <button
            type="button"
            class="primary"
            disabled={isBlank}
            onClick={start}
            title="Ctrl+Enter runs the script, or what is selected"
          >
            Run
          </button>
        )}
      </div>
      {asksParameters && (
        <textarea
          class="parameters mono"
          aria-label="Parameters, a name=value to a line"
          placeholder="day=2027-01-03"
          rows={2}
          value={draft.parameters}
          onInput={(event) => change({ parameters: event.currentTarget.value })}
        />
      )}
      <CodeEditor draft={draft} view={view} onChange={(script) => change({ script })} onRun={start} />
      <Outcome run={run} />
    </Page>
  );
}
