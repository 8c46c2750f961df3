import type { JSX } from "preact";
import { Link } from "wouter-preact";
import { useAddress } from "../ui/address.ts";
import { Badge, Facts } from "../ui/facts.tsx";
import { count, shortCount, size } from "../ui/format.ts";
import type { Profile, StageProfile } from "./profile.ts";

/** Below this many rows, no error of an estimate matters. */
const fewRows = 1000;

export function Operators({ lines }: { lines: readonly string[] }): JSX.Element {
  return (
    <ol class="operators">
      {lines.map((line, at) => {
        const [, indent = "", verb, rest, rows] = /^( *)(\S*)(.*?)(?: {2}\(~([\d,]+) rows\))?$/s.exec(line) ?? [];
        return (
          <li key={at} style={{ "--depth": indent.length / 2 }}>
            <code>
              <b>{verb}</b>
              {rest}
            </code>
            {rows && (
              <span class="number muted" title="Estimated rows">
                ~{shortCount(Number(rows.replaceAll(",", "")))}
              </span>
            )}
          </li>
        );
      })}
    </ol>
  );
}

function Miss({ stage: { plan, report, state } }: { stage: StageProfile }): JSX.Element | null {
  const [estimated, actual] = [Math.max(1, plan.estimate.rows), Math.max(1, report?.rowsOut ?? 0)];
  const factor = Math.max(actual / estimated, estimated / actual);
  if (state !== "succeeded" || factor < 3 || Math.max(actual, estimated) < fewRows) return null;
  return (
    <Badge tone={factor < 10 ? "muted" : "warn"}>
      {shortCount(Math.round(factor))}× {actual > estimated ? "more" : "fewer"}
    </Badge>
  );
}

export function Plan({ profile: { stages, trace } }: { profile: Profile }): JSX.Element {
  const { hrefWith } = useAddress();
  return (
    <>
      {trace.plan.warnings?.map((text) => (
        <p key={text} class="finding">
          {text}
        </p>
      ))}
      {stages.map((stage) => {
        const { index, plan, report, state } = stage;
        return (
          <section key={index} class="card plan" aria-label={plan.name}>
            <div class="padded">
              <h2>
                <Link href={hrefWith({ tab: undefined, stage: index })}>{plan.name}</Link> <Miss stage={stage} />
              </h2>
              <Facts
                of={{
                  "Estimated rows": count(Math.round(plan.estimate.rows)),
                  [state === "succeeded" ? "Actual rows" : "Rows so far"]: report && count(report.rowsOut),
                  "Estimated size": size(plan.estimate.bytes),
                  Shuffled: report?.bytesShuffled ? size(report.bytesShuffled) : undefined,
                }}
              />
            </div>
            <div class="padded">
              <Operators lines={plan.operators} />
            </div>
          </section>
        );
      })}
    </>
  );
}
