import type { JSX } from "preact";
import type { Load, VcLoad } from "#lib/cluster/scheduler-api.ts";
import { count, moment } from "../ui/format.ts";

const shortestMs = 120_000;

/** The scale follows the quota and what ran, since a job may want thousands of tokens. */
export function TokenChart({
  load: { since, now, stepMs },
  vc: { history, quota },
}: {
  load: Load;
  vc: VcLoad;
}): JSX.Element {
  const start = Math.min(since, now - shortestMs);
  const peak = (field: "busy" | "wanted"): number => Math.max(0, ...history.map((use) => use[field]));
  const allowed = Math.max(1, quota?.maxTokens ?? 0, peak("busy"));
  const top = Math.max(allowed, Math.min(2 * allowed, peak("wanted")));
  const area = (field: "busy" | "wanted"): string => {
    const steps = history.map((use) => `H${use.time - start}V${top - Math.min(top, use[field])}h${stepMs}V${top}`);
    return `M0 ${top}${steps.join("")}Z`;
  };
  const summary = `At most ${count(peak("busy"))} in use and ${count(peak("wanted"))} wanted`;
  return (
    <figure class="token-chart">
      <figcaption class="toolbar">
        <span class="grow">Tokens</span>
        <span class="key busy">In use</span>
        <span class="key wanted">Wanted</span>
        <span class="key guaranteed">Guaranteed</span>
      </figcaption>
      <div class="scale">
        <span>
          {count(top)}
          {peak("wanted") > top && "+"}
        </span>
        <span>0</span>
      </div>
      <svg viewBox={`0 0 ${now - start} ${top}`} preserveAspectRatio="none" role="img">
        <title>{summary}</title>
        <path class="wanted" d={area("wanted")} />
        <path class="busy" d={area("busy")} />
        {quota && <path class="guaranteed" d={`M0 ${top - quota.tokens * 0.99}H${now - start}`} />}
      </svg>
      <div class="times">
        <span>{moment(start).slice(11)}</span>
        <span>{moment((start + now) / 2).slice(11)}</span>
        <span>now</span>
      </div>
    </figure>
  );
}
