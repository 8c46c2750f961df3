import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Failure } from "#lib/errors/error.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { call, failureOf } from "../shell/api.ts";
import { counted, moment, size } from "../ui/format.ts";
import { Problem } from "../ui/page.tsx";

/** `name` is its path below the folder that it goes to. */
export interface Picked {
  readonly name: string;
  readonly file: File;
}

type Answer = "keep" | "replace" | "replace all";

interface Question {
  readonly there: FileInfo;
  readonly file: File;
  readonly hasMore: boolean;
  answer(answer: Answer): void;
}

async function filesUnder(entry: FileSystemEntry): Promise<Picked[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((done, fail) => (entry as FileSystemFileEntry).file(done, fail));
    return [{ name: entry.fullPath.slice(1), file }];
  }
  const [reader, found] = [(entry as FileSystemDirectoryEntry).createReader(), [] as Picked[]];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((done, fail) => reader.readEntries(done, fail));
    if (batch.length === 0) return found;
    found.push(...(await Promise.all(batch.map(filesUnder))).flat());
  }
}

export async function droppedFiles({ items }: DataTransfer): Promise<Picked[]> {
  const found = [...items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesUnder(entry) : file ? [{ name: file.name, file }] : [];
  });
  return (await Promise.all(found)).flat();
}

function Asking({ there, file, hasMore, answer }: Question): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog class="card" ref={dialog} aria-labelledby="question" onClose={() => answer("keep")}>
      <div class="padded">
        <h2 id="question">Replace {there.path}?</h2>
        <p>
          The file that is there has {size(there.size)} and was modified {moment(there.modified)}. Yours has{" "}
          {size(file.size)}. A replaced file goes to the trash.
        </p>
        <div class="toolbar">
          <button type="button" onClick={() => answer("keep")}>
            Keep the old one
          </button>
          <button type="button" class="primary" onClick={() => answer("replace")}>
            Replace
          </button>
          {hasMore && (
            <button type="button" onClick={() => answer("replace all")}>
              Replace all
            </button>
          )}
        </div>
      </div>
    </dialog>
  );
}

/** Gives a function that uploads into the folder, a file at a time, and what to show of that. */
export function useUpload(folder: string, onChange: () => void): [(picked: readonly Picked[]) => void, JSX.Element] {
  const [status, setStatus] = useState("");
  const [failure, setFailure] = useState<Failure>();
  const [question, setQuestion] = useState<Question>();
  const turn = useRef(Promise.resolve());
  const upload = async (picked: readonly Picked[]): Promise<void> => {
    let [sent, kept, answer]: [number, number, Answer?] = [0, 0];
    setFailure(undefined);
    try {
      for (const [at, { name, file }] of picked.entries()) {
        const path = `${folder.replace(/\/$/, "")}/${name}`;
        setStatus(`Uploading ${name} (${size(file.size)}), ${at + 1} of ${picked.length}…`);
        const { info: there } = await call("stat", { path });
        const overwrite = there?.kind === "file";
        if (overwrite && answer !== "replace all") {
          answer = await new Promise<Answer>((answer) =>
            setQuestion({ there, file, hasMore: at + 1 < picked.length, answer }),
          );
          setQuestion(undefined);
        }
        if (overwrite && answer === "keep") kept++;
        else {
          await call("write", { path, overwrite }, { bytes: file });
          sent++;
        }
      }
    } catch (error) {
      setFailure(failureOf(error));
    }
    const all = sent + kept === picked.length ? "" : ` of ${picked.length}`;
    setStatus(`Uploaded ${counted(sent, "file")}${all}${kept > 0 ? `, and kept ${counted(kept, "old one")}` : ""}.`);
    onChange();
  };
  const start = (picked: readonly Picked[]): void => {
    if (picked.length > 0) turn.current = turn.current.then(() => upload(picked));
  };
  return [
    start,
    <>
      {status && <p role="status">{status}</p>}
      {failure && <Problem failure={failure} />}
      {question && <Asking key={question.there.path} {...question} />}
    </>,
  ];
}
