// What stands at the top of a job's page: why it failed, and why it was slow.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Link } from "wouter-preact";
import type { Finding, JobRecord } from "#lib/history/record.ts";
import { server } from "../shell/api.ts";
import { hrefOf, useAddress } from "../ui/address.ts";
import { counted } from "../ui/format.ts";
import { Problem } from "../ui/page.tsx";
import { sourcesIn } from "./sources.ts";

function Command({ text }: { text: string }): JSX.Element {
  const [isCopied, setCopied] = useState(false);
  // Over plain HTTP a page has no clipboard, and the text is left selected.
  const copy = ({ currentTarget }: JSX.TargetedMouseEvent<HTMLElement>): void => {
    getSelection()?.selectAllChildren(currentTarget.previousSibling as Node);
    void navigator.clipboard?.writeText(text).then(
      () => setCopied(true),
      () => undefined,
    );
  };
  return (
    <span class="command">
      <code>{text}</code>
      <button type="button" class="quiet" onClick={copy}>
        {isCopied ? "Copied" : "Copy"}
      </button>
    </span>
  );
}

export function Cause({ record }: { record: JobRecord }): JSX.Element | null {
  const { job, statements } = record;
  const { error, id, vc } = job;
  const { atFault } = useMemo(() => sourcesIn(record), [error?.message]);
  if (!error || job.state !== "Failed") return null;
  const trace = statements.at(-1);
  const attempt = trace?.attempts.findLast(({ state }) => state === "failed");
  const inVc =
    server.setting === "cluster" && sessionStorage.getItem("operator") && vc !== "default" ? ` --vc ${vc}` : "";
  return (
    <Problem failure={error}>
      <p class="leads">
        {atFault !== undefined && (
          <Link href={hrefOf(`/jobs/${id}`, { tab: "script" })}>
            Show line {error.place?.line} of {error.place?.file}
          </Link>
        )}
        {trace && attempt && (
          <Link
            href={hrefOf(`/jobs/${id}`, {
              tab: "timeline",
              statement: trace.index + 1,
              stage: attempt.stage,
              attempts: "failed",
            })}
          >
            Vertex {attempt.vertex} of stage {trace.plan.stages[attempt.stage]?.name} failed
          </Link>
        )}
      </p>
      {attempt && (
        <p class="toolbar">
          <span class="muted">Run that vertex again on your machine:</span>
          <Command text={`orrery job debug ${id}${inVc}`} />
        </p>
      )}
    </Problem>
  );
}

const mostFindings = 3;

export function Findings({ record: { job, statements, findings } }: { record: JobRecord }): JSX.Element | null {
  const { search, hrefWith } = useAddress();
  const all: (Finding & { trace?: (typeof statements)[number] })[] = [
    ...findings,
    ...statements.flatMap((trace) => trace.findings.map((each) => ({ ...each, trace }))),
  ];
  if (all.length === 0) return null;
  const shown = search.has("findings") ? all : all.slice(0, mostFindings);
  return (
    <ul class="findings" aria-label="Findings">
      {shown.map(({ kind, message, advice, stage, trace }, at) => (
        <li key={at} class="finding">
          <span class="badge Queued">{kind}</span>
          <p>
            {message} <span class="muted">{advice}</span>
          </p>
          {trace && stage !== undefined && (
            <Link
              href={hrefOf(`/jobs/${job.id}`, {
                tab: "graph",
                statement: statements.length > 1 ? trace.index + 1 : undefined,
                stage,
              })}
            >
              Show the stage
            </Link>
          )}
        </li>
      ))}
      {shown.length < all.length && (
        <li>
          <Link href={hrefWith({ findings: "all" })} replace>
            Show {counted(all.length - shown.length, "more finding")}
          </Link>
        </li>
      )}
    </ul>
  );
}
