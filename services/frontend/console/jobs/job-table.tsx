import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Link } from "wouter-preact";
import type { HistoryPage, HistoryQuery, JobEntry } from "#lib/history/record.ts";
import { call } from "../shell/api.ts";
import { Meter } from "../ui/facts.tsx";
import { counted, duration, moment } from "../ui/format.ts";
import { Await, useLoaded } from "../ui/loading.tsx";
import { StateBadge } from "../ui/page.tsx";
import { useRowWindow } from "../ui/window.ts";
import { type Column, Windowed, windowedRowHeight } from "../ui/windowed.tsx";
import "./jobs.css";

/** It loads the block that is in sight, and one on either side. */
const block = 100;

function gist({ error, waiting, progress, state, excerpt }: JobEntry): ComponentChildren {
  if (error && state === "Failed")
    return (
      <span class="failed" title={error.message}>
        {error.message}
      </span>
    );
  if (waiting)
    return (
      <span class="waiting" title={waiting.message}>
        {waiting.message}
      </span>
    );
  if (progress && state === "Running") return <Meter share={progress.share} label="Progress" />;
  return <code class="muted">{excerpt}</code>;
}

const columns: Column<JobEntry>[] = [
  {
    heading: "Job",
    cell: ({ id, name }) => (
      <Link href={`/jobs/${id}`} title={name}>
        {name || id}
      </Link>
    ),
  },
  { heading: "State", width: "8rem", cell: ({ state }) => <StateBadge state={state} /> },
  { heading: "Script or cause", width: "42%", class: "roomy", cell: gist },
  { heading: "Submitted", width: "12.5rem", class: "number roomy muted", cell: ({ submitted }) => moment(submitted) },
  {
    heading: "Ran for",
    width: "7.5rem",
    class: "number",
    cell: ({ started, ended = Date.now() }) => started && duration(Math.max(0, ended - started)),
  },
];

type Part = HistoryPage & { readonly offset: number; readonly key: string };

function Rows({ part, onScroll }: { part: Part; onScroll(offset: number): void }): JSX.Element {
  const sight = useRowWindow(part.total, windowedRowHeight);
  const offset = Math.max(0, Math.floor(sight.start / block) - 1) * block;
  useEffect(() => onScroll(offset), [offset]);
  return (
    <>
      <Windowed
        label="Jobs"
        columns={columns}
        total={part.total}
        sight={sight}
        rowAt={(at) => part.jobs[at - part.offset]}
      />
      <p class="footing">{counted(part.total, "job")}</p>
    </>
  );
}

/** The jobs that match, newest first and kept fresh. `children` stand in for none. */
export function JobTable({ query, children }: { query: HistoryQuery; children: ComponentChildren }): JSX.Element {
  const key = JSON.stringify(query);
  const [place, setPlace] = useState({ key, offset: 0 });
  const offset = place.key === key ? place.offset : 0;
  const loaded = useLoaded(
    async (signal) => ({
      ...(await call("searchJobs", { ...query, offset, limit: 3 * block }, { signal })),
      offset,
      key,
    }),
    [key, offset],
    () => 2000,
  );
  // What was last loaded stays while the next part, or the next search, is on its way.
  const shown = useRef<Part>();
  shown.current = loaded.value ?? shown.current;
  return (
    <Await loaded={{ ...loaded, value: shown.current }}>
      {(part) =>
        part.total === 0 ? (
          children
        ) : (
          <Rows key={part.key} part={part} onScroll={(offset) => setPlace({ key: part.key, offset })} />
        )
      }
    </Await>
  );
}
