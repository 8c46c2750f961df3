import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Link } from "wouter-preact";
import type { Failure } from "#lib/errors/error.ts";
import type { JobRecord, StatementTrace } from "#lib/history/record.ts";
import { call, failureOf } from "../shell/api.ts";
import { hrefOf, useAddress } from "../ui/address.ts";
import { Facts, Meter } from "../ui/facts.tsx";
import { count, duration, moment, size } from "../ui/format.ts";
import { Await, useLoaded } from "../ui/loading.tsx";
import { Empty, Page, Problem, StateBadge, useTab } from "../ui/page.tsx";
import { DataTab } from "./data-tab.tsx";
import { StageGraph } from "./graph.tsx";
import { Logs } from "./logs.tsx";
import { Cause, Findings } from "./outcome.tsx";
import { Plan } from "./plan.tsx";
import { profileOf } from "./profile.ts";
import { ScriptTab } from "./script.tsx";
import { targetsOf } from "./terminals.ts";
import { Timeline } from "./timeline.tsx";
import "./jobs.css";

/** A larger record is asked for less often. */
function againMs({ job, statements }: JobRecord): number | undefined {
  if (job.ended !== undefined) return undefined;
  return 700 + statements.reduce((sum, { attempts }) => sum + attempts.length, 0) / 4;
}

function Header({ record: { job, script, statements }, reload }: { record: JobRecord; reload(): void }): JSX.Element {
  const { id, name, state, submitted, started, ended = Date.now(), progress, waiting, priority, resource } = job;
  const [failure, setFailure] = useState<Failure>();
  const cancel = (): void => void call("cancelJob", { id }).then(reload, (error) => setFailure(failureOf(error)));
  const reports = statements.flatMap(({ stages }) => stages);
  const shuffled = reports.reduce((sum, { bytesShuffled }) => sum + bytesShuffled, 0);
  const vertices = statements
    .flatMap((each): { vertices: number }[] => each.dealt ?? each.stages)
    .reduce((sum, each) => sum + each.vertices, 0);
  const parameters = Object.entries(script.parameters ?? {})
    .map((pair) => pair.join("="))
    .join("\n");
  const isLive = job.ended === undefined;
  return (
    <>
      <div class="toolbar">
        <h1 class="job-title">
          {name || id} <StateBadge state={state} />
        </h1>
        <Link class="button" href={hrefOf("/editor", { language: script.language, script: script.script, parameters })}>
          Open in the editor
        </Link>
        {isLive && (
          <button type="button" class="failed" onClick={cancel}>
            Cancel the job
          </button>
        )}
      </div>
      {failure && <Problem failure={failure} />}
      <Facts
        of={{
          Submitted: moment(submitted),
          Queued: duration(Math.max(0, (started ?? ended) - submitted)),
          [isLive ? "Running for" : "Ran for"]: started && duration(Math.max(0, ended - started)),
          Vertices:
            isLive && progress
              ? `${count(progress.finishedVertices)} of ${count(progress.vertices)}`
              : reports.length > 0 && count(vertices),
          Shuffled: reports.length > 0 && size(shuffled),
          Priority: priority || undefined,
          ScopeJob: resource && `${resource.namespace}/${resource.name}`,
          Id: <code>{id}</code>,
        }}
      />
      {state === "Running" && <Meter share={progress?.share ?? 0} label="Progress" />}
      {waiting && isLive && (
        <p class="finding" role="status">
          <span class="badge Queued">waiting</span>
          <span>
            {waiting.message} <span class="muted">It fails if it still waits at {moment(waiting.until)}.</span>
          </span>
        </p>
      )}
    </>
  );
}

function statementLabel(trace: StatementTrace): string {
  const targets = new Set(trace.plan.stages.flatMap((_, stage) => targetsOf(trace, stage).map(({ name }) => name)));
  const parts = [[...targets].join(", ") || "the catalog", trace.ended && duration(trace.ended - trace.started)];
  return `Statement ${trace.index + 1}: ${parts.filter(Boolean).join(" · ")}`;
}

function NoStages({ record: { job }, trace }: { record: JobRecord; trace: StatementTrace | undefined }): JSX.Element {
  if (trace)
    return <Empty title="This statement has no stages">It needs no vertex, as when it changes only the catalog.</Empty>;
  if (job.ended === undefined)
    return <Empty title="It has no plan yet">The stages appear once it has left the queue and is compiled.</Empty>;
  return (
    <Empty title="No plan was recorded">
      {job.state === "Succeeded" ? "Its script and log are in the other tabs." : "It ended before any stage could run."}
    </Empty>
  );
}

function Views({ record }: { record: JobRecord }): JSX.Element {
  const { job, statements } = record;
  const { search, change } = useAddress();
  const [tab, tabs] = useTab(["Graph", "Timeline", "Plan", "Script", "Data", "Logs"]);
  const trace =
    statements.findLast(({ index }) => `${index + 1}` === search.get("statement")) ??
    statements.findLast(({ plan }) => plan.stages.length > 0) ??
    statements.at(-1);
  const profile = useMemo(() => (trace?.plan.stages.length ? profileOf(trace, job.ended) : undefined), [trace]);
  const chosen = profile?.stages.find(({ index }) => `${index}` === search.get("stage"));
  const isOfStatement = tab === "Graph" || tab === "Timeline" || tab === "Plan";
  return (
    <>
      {tabs}
      {isOfStatement && trace && statements.length > 1 && (
        <select
          class="statements"
          aria-label="Statement"
          value={trace.index + 1}
          onChange={(event) => change({ statement: event.currentTarget.value, stage: undefined })}
        >
          {statements.map((each) => (
            <option key={each.index} value={each.index + 1}>
              {statementLabel(each)}
            </option>
          ))}
        </select>
      )}
      {isOfStatement && !profile && <NoStages record={record} trace={trace} />}
      {profile && tab === "Graph" && <StageGraph profile={profile} chosen={chosen} />}
      {profile && tab === "Timeline" && <Timeline profile={profile} chosen={chosen} />}
      {profile && tab === "Plan" && <Plan profile={profile} />}
      {tab === "Script" && <ScriptTab record={record} />}
      {tab === "Data" && <DataTab record={record} />}
      {tab === "Logs" && <Logs events={record.events} />}
    </>
  );
}

export function JobPage({ id }: { id: string }): JSX.Element {
  const loaded = useLoaded((signal) => call("jobRecord", { id }, { signal }), [id], againMs);
  return (
    <Page title={loaded.value ? `${loaded.value.job.name} (${loaded.value.job.state})` : "Job"}>
      {loaded.failure?.code === "NOT_FOUND" ? (
        <Empty title="There is no such job">
          It may be older than the history, or belong to another virtual cluster. <Link href="/jobs">See all jobs</Link>
        </Empty>
      ) : (
        <Await loaded={loaded}>
          {(record) => (
            <>
              <Header record={record} reload={loaded.reload} />
              <Cause record={record} />
              <Findings record={record} />
              <Views record={record} />
            </>
          )}
        </Await>
      )}
    </Page>
  );
}
