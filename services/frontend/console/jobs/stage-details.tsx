import type { JSX } from "preact";
import { Link } from "wouter-preact";
import type { AttemptTrace } from "#lib/history/record.ts";
import { useAddress } from "../ui/address.ts";
import { Badge, Facts, Listing, Meter } from "../ui/facts.tsx";
import { count, duration, shortCount, size } from "../ui/format.ts";
import { Operators } from "./plan.tsx";
import { type Profile, runMs, type StageProfile } from "./profile.ts";

export const tones = {
  waiting: "muted",
  running: "accent",
  succeeded: "good",
  failed: "bad",
  stopped: "muted",
  discarded: "muted",
  lost: "violet",
} as const;

export function Costliest({ profile: { stages, workMs } }: { profile: Profile }): JSX.Element {
  const { hrefWith } = useAddress();
  return (
    <aside class="card padded">
      <h2>Where the work went</h2>
      {stages
        .toSorted((a, b) => b.workMs - a.workMs)
        .slice(0, 8)
        .map((stage) => (
          <div key={stage.index}>
            <p class="toolbar">
              <Link class="grow" href={hrefWith({ stage: stage.index })} replace>
                {stage.plan.name}
              </Link>
              <span class="number muted">{duration(stage.workMs)}</span>
            </p>
            <Meter share={stage.workMs / workMs} label="Share of the work" />
          </div>
        ))}
      <p class="muted">Each time is that of a stage's attempts together. Choose a stage for its details.</p>
    </aside>
  );
}

function Spread({ winners, end }: { winners: readonly AttemptTrace[]; end: number }): JSX.Element {
  const measures: [string, (attempt: AttemptTrace) => number, (value: number) => string][] = [
    ["Time", (attempt) => runMs(attempt, end), duration],
    ["Read", ({ metrics }) => metrics?.bytesIn ?? 0, size],
    ["Rows out", ({ metrics }) => metrics?.rowsOut ?? 0, shortCount],
  ];
  return (
    <Listing label="The spread over its vertices" headings={["A vertex", "Least#", "Median#", "Most#"]}>
      {measures.map(([name, measure, text]) => {
        const values = Float64Array.from(winners, measure).sort();
        return (
          <tr key={name}>
            <td>{name}</td>
            {[0, (values.length - 1) >> 1, -1].map((at, column) => (
              <td key={column} class="number">
                {text(values.at(at) ?? 0)}
              </td>
            ))}
          </tr>
        );
      })}
    </Listing>
  );
}

export function StageDetails({ stage, profile }: { stage: StageProfile; profile: Profile }): JSX.Element {
  const { plan, report, attempts, state, finished, vertices, workMs } = stage;
  const winners = attempts.filter((each) => each.state === "succeeded");
  const failure = attempts.findLast((each) => each.failure)?.failure;
  const { hrefWith } = useAddress();
  return (
    <aside class="card padded" aria-label="The chosen stage">
      <div class="toolbar">
        <h2>{plan.name}</h2>
        <Badge tone={tones[state]}>{state}</Badge>
        <span class="grow" />
        <Link href={hrefWith({ tab: "timeline" })}>Attempts</Link>
      </div>
      {failure && <p class="failed">{failure.message}</p>}
      <Facts
        of={{
          Vertices: finished < vertices ? `${count(finished)} of ${count(vertices)}` : count(vertices),
          Attempts: count(attempts.length),
          Work: duration(workMs),
          Read: report && size(report.bytesIn),
          Shuffled: report && size(report.bytesShuffled),
          Spilled: report?.bytesSpilled && size(report.bytesSpilled),
          "Rows out": report && count(report.rowsOut),
          Estimated: count(Math.round(plan.estimate.rows)),
          "Rows skipped": report?.rowsSkipped ? count(report.rowsSkipped) : undefined,
          "Values nulled": report?.valuesNulled ? count(report.valuesNulled) : undefined,
        }}
      />
      {winners.length > 1 && <Spread winners={winners} end={profile.end} />}
      <Operators lines={plan.operators} />
    </aside>
  );
}
