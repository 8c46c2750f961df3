import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import type { Failure } from "#lib/errors/error.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { call, failureOf } from "../shell/api.ts";
import { useAddress } from "../ui/address.ts";
import { counted, moment, size } from "../ui/format.ts";
import { Await, useLoaded } from "../ui/loading.tsx";
import { Empty, Problem } from "../ui/page.tsx";
import { type Column, WindowedRows } from "../ui/windowed.tsx";
import { pathHref, queryHref } from "./links.ts";
import { useNameFilter } from "./name-filter.tsx";
import { lastStep, Trail } from "./trail.tsx";
import { droppedFiles, type Picked, useUpload } from "./upload.tsx";

const columns: Column<FileInfo>[] = [
  {
    heading: "Name",
    cell: ({ kind, path }) => (
      <Link class={`entry ${kind}`} href={pathHref(path)} title={path}>
        {lastStep(path)}
      </Link>
    ),
  },
  { heading: "Size", width: "7rem", class: "number", cell: (entry) => entry.kind === "file" && size(entry.size) },
  {
    heading: "Modified",
    width: "13rem",
    class: "number roomy muted",
    cell: ({ modified }) => modified > 0 && moment(modified),
  },
];

/** The whole window takes a drop, so that a near miss does not make the browser leave for the file. */
function useDrop(take: (picked: readonly Picked[]) => void): boolean {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      if (event.type === "drop") void droppedFiles(event.dataTransfer).then(take);
    };
    const stopper = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, onDrag, { signal: stopper.signal });
    return () => stopper.abort();
  }, []);
  return isOver;
}

function NewFolder({ under }: { under: string }): JSX.Element {
  const [dialog, [, navigate]] = [useRef<HTMLDialogElement>(null), useLocation()];
  const [failure, setFailure] = useState<Failure>();
  const make = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const path = `${under.replace(/\/$/, "")}/${new FormData(event.currentTarget).get("name")}`;
    call("makeFolder", { path }).then(
      (made) => navigate(pathHref(made.path)),
      (error) => setFailure(failureOf(error)),
    );
  };
  return (
    <>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        New folder
      </button>
      <dialog class="card" ref={dialog} aria-label="New folder">
        <form class="padded" onSubmit={make}>
          <h2>New folder in {under}</h2>
          <input name="name" aria-label="The folder's name" required autocomplete="off" />
          {failure && <Problem failure={failure} />}
          <div class="toolbar">
            <button type="button" onClick={() => dialog.current?.close()}>
              Cancel
            </button>
            <button type="submit" class="primary">
              Make it
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}

function Entries({ entries, more }: { entries: readonly FileInfo[]; more: boolean }): JSX.Element {
  const { search, hrefWith } = useAddress();
  const isLater = search.has("after");
  const [matches, filter] = useNameFilter(more || isLater ? "Filter this page by name" : undefined);
  const rows = entries
    .filter(({ path }) => matches(lastStep(path)))
    .sort((a, b) => Number(a.kind === "file") - Number(b.kind === "file"));
  if (entries.length === 0 && !isLater)
    return (
      <Empty title="This folder is empty">
        Drop files here, or choose Upload. CSV, Parquet and JSON can be queried at once.
      </Empty>
    );
  const files = rows.filter(({ kind }) => kind === "file");
  return (
    <>
      {filter}
      {rows.length > 0 ? (
        <WindowedRows label="Files" columns={columns} rows={rows} />
      ) : (
        <Empty title="No name has that text" />
      )}
      <p class="footing toolbar">
        <span class="grow">
          {counted(rows.length - files.length, "folder")} and {counted(files.length, "file")}
          {files.length > 0 && ` of ${size(files.reduce((sum, file) => sum + file.size, 0))}`}
          {(more || isLater) && " on this page"}
        </span>
        {isLater && <Link href={hrefWith({ after: undefined })}>First page</Link>}
        {more && <Link href={hrefWith({ after: entries.at(-1)?.path })}>Next page</Link>}
      </p>
    </>
  );
}

export function FolderView({ path }: { path: string }): JSX.Element {
  const after = useAddress().search.get("after") ?? undefined;
  const listing = useLoaded((signal) => call("list", { path, after }, { signal }), [path, after]);
  const [upload, uploading] = useUpload(path, listing.reload);
  const [chooser, isOver] = [useRef<HTMLInputElement>(null), useDrop(upload)];
  const choose = ({ currentTarget: input }: JSX.TargetedEvent<HTMLInputElement>): void => {
    upload([...(input.files ?? [])].map((file) => ({ name: file.name, file })));
    input.value = "";
  };
  return (
    <>
      <div class="toolbar">
        <Trail path={path} />
        {path !== "/" && (
          <Link class="button" href={queryHref(path)}>
            Query it
          </Link>
        )}
        <NewFolder under={path} />
        <button type="button" class="primary" onClick={() => chooser.current?.click()}>
          Upload
        </button>
        <input type="file" multiple hidden ref={chooser} onChange={choose} />
      </div>
      {uploading}
      <Await loaded={listing}>
        {(page) => (
          <div class={isOver ? "card browser dropping" : "card browser"}>
            <Entries {...page} />
          </div>
        )}
      </Await>
    </>
  );
}
