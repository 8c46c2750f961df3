// What stands under the editor: a run's progress, and then its rows, files or error.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Link } from "wouter-preact";
import type { JobInfo } from "#lib/cluster/job.ts";
import type { Failure } from "#lib/errors/error.ts";
import { call } from "../shell/api.ts";
import type { Result } from "../shell/rows.ts";
import { csvOf, download } from "../ui/csv.ts";
import { count, counted, duration } from "../ui/format.ts";
import { Grid } from "../ui/grid.tsx";
import { useLoaded } from "../ui/loading.tsx";
import { Empty, Problem } from "../ui/page.tsx";
import { Chart } from "./chart.tsx";

export type Run = { readonly id?: string; readonly started: number } & (
  | { readonly state: "running" }
  | { readonly state: "failed"; readonly failure: Failure }
  | { readonly state: "succeeded"; readonly ms: number; readonly job: JobInfo; readonly result: Result | undefined }
);

const mostOutputs = 20;

function JobLink({ id }: Pick<Run, "id">): JSX.Element | null {
  return id ? <Link href={`/jobs/${id}`}>See the job</Link> : null;
}

function Running({ id = "", started }: Run): JSX.Element {
  // The job may not have arrived yet.
  const { value: job } = useLoaded(
    (signal) => call("showJob", { id }, { signal }).catch(() => null),
    [id],
    () => 400,
  );
  return (
    <div class="card empty" role="status">
      <progress aria-label="Progress" {...(job?.progress?.share && { value: job.progress.share })} />
      <p>
        {job?.waiting?.message ?? "Running"} · {duration(Date.now() - started)} · <JobLink id={id} />
      </p>
    </div>
  );
}

function Rows({ result, id, ms }: { result: Result; id: string | undefined; ms: number }): JSX.Element {
  const [showsChart, setShowsChart] = useState(false);
  const { rows, rowCount } = result;
  const isCut = rows.length < rowCount;
  const save = (): void =>
    download(isCut ? "first-rows.csv" : "result.csv", new Blob(csvOf(result), { type: "text/csv" }));
  return (
    <section class="card result" aria-label="Result">
      <div class="toolbar">
        <p class="grow" role="status">
          {isCut && `The first ${count(rows.length)} of `}
          {counted(rowCount, "row")} <span class="muted">in {duration(ms)} · </span>
          <JobLink id={id} />
          {isCut && <span class="muted"> · COPY writes them all to a file</span>}
        </p>
        <button type="button" aria-pressed={showsChart} onClick={() => setShowsChart(!showsChart)}>
          Chart
        </button>
        <button type="button" onClick={save}>
          {isCut ? "Download these as CSV" : "Download CSV"}
        </button>
      </div>
      {showsChart ? <Chart result={result} /> : <Grid result={result} />}
    </section>
  );
}

export function Outcome({ run }: { run: Run | undefined }): JSX.Element {
  if (!run) {
    return (
      <div class="card">
        <Empty title="Nothing has run yet">
          Ctrl+Enter runs the script, and Ctrl+Space completes a name. <Link href="/data">Data</Link> shows what there
          is to query.
        </Empty>
      </div>
    );
  }
  if (run.state === "running") return <Running {...run} />;
  if (run.state === "failed")
    return (
      <Problem failure={run.failure}>
        <p>
          <JobLink id={run.id} />
        </p>
      </Problem>
    );
  const { id, ms, result, job } = run;
  if (result) return <Rows key={id} result={result} id={id} ms={ms} />;
  return (
    <div class="card empty" role="status">
      <h2>Done in {duration(ms)}</h2>
      {job.outputs.slice(0, mostOutputs).map((path) => (
        <p key={path}>
          Wrote <Link href={`/data?${new URLSearchParams({ path })}`}>{path}</Link>
        </p>
      ))}
      {job.outputs.length > mostOutputs && <p>and {counted(job.outputs.length - mostOutputs, "more file")}</p>}
      <JobLink id={id} />
    </div>
  );
}
