import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Link } from "wouter-preact";
import type { AttemptTrace } from "#lib/history/record.ts";
import { useAddress } from "../ui/address.ts";
import { Badge } from "../ui/facts.tsx";
import { count, counted, duration, size } from "../ui/format.ts";
import { type Column, WindowedRows } from "../ui/windowed.tsx";
import { type Profile, runMs, type StageProfile } from "./profile.ts";
import { tones } from "./stage-details.tsx";

/** A band is this many units wide, and one high for each lane. */
const units = 1000;
const pixels = { lane: 10, band: 60 };

interface Scale {
  readonly start: number;
  readonly ms: number;
}

interface Bar {
  readonly attempt: AttemptTrace;
  readonly lane: number;
  readonly x: number;
  readonly width: number;
}

/** Each attempt takes the first lane that is free, so there are as many as ran at once. */
function barsOf(attempts: readonly AttemptTrace[], end: number, { start, ms }: Scale): Bar[] {
  const freeAt: number[] = [];
  const begun = attempts.flatMap((attempt) =>
    attempt.started === undefined ? [] : { attempt, from: attempt.started },
  );
  return begun
    .sort((a, b) => a.from - b.from)
    .map(({ attempt, from }) => {
      const free = freeAt.findIndex((time) => time <= from);
      const lane = free < 0 ? freeAt.length : free;
      freeAt[lane] = attempt.ended ?? Infinity;
      return {
        attempt,
        lane,
        x: ((from - start) / ms) * units,
        width: Math.max(1.5, (runMs(attempt, end) / ms) * units - 1),
      };
    });
}

/** All the bars of one colour are one path, so ten thousand attempts take a few elements. */
function Band({ stage, profile, scale }: { stage: StageProfile; profile: Profile; scale: Scale }): JSX.Element {
  const { end, critical } = profile;
  const { lanes, bars, paths } = useMemo(() => {
    const bars = barsOf(stage.attempts, end, scale);
    const lanes = bars.reduce((most, { lane }) => Math.max(most, lane + 1), 1);
    // However many lanes there are, the critical path stays visible.
    const thin = Math.max(0.16, (1.5 * lanes) / pixels.band);
    const paths = new Map<string, string>();
    const draw = (kind: string, x: number, y: number, width: number, height: number): unknown =>
      paths.set(
        kind,
        `${paths.get(kind) ?? ""}M${x.toFixed(1)} ${y}h${width.toFixed(1)}v${height}h${-width.toFixed(1)}z`,
      );
    for (const { attempt, x, lane, width } of bars) draw(attempt.state, x, lane + 0.1, width, 0.8);
    for (const { attempt, x, lane, width } of bars.filter((bar) => critical.includes(bar.attempt))) {
      const waited = (((attempt.started ?? end) - attempt.ready) / scale.ms) * units;
      draw("critical", x - waited, lane + 0.5 - thin / 2, waited, thin);
      if (attempt.state !== "failed") draw("critical", x, lane + 0.1, width, Math.max(0.8, 2 * thin));
    }
    return { lanes, bars, paths };
  }, [profile, scale.start, scale.ms]);
  const [pointed, setPointed] = useState<AttemptTrace>();
  const point = ({ currentTarget, clientX, clientY }: JSX.TargetedPointerEvent<SVGSVGElement>): void => {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    const [x, lane] = [((clientX - left) / width) * units, Math.floor(((clientY - top) / height) * lanes)];
    setPointed(bars.findLast((bar) => bar.lane === lane && bar.x <= x && x <= bar.x + bar.width)?.attempt);
  };
  return (
    <svg
      viewBox={`0 0 ${units} ${lanes}`}
      preserveAspectRatio="none"
      role="img"
      style={{ height: Math.min(pixels.band, lanes * pixels.lane) }}
      onPointerMove={point}
    >
      <title>
        {pointed
          ? `Vertex ${pointed.vertex}, ${pointed.state}, ${duration(runMs(pointed, end))}`
          : counted(bars.length, "attempt")}
      </title>
      {[...paths].map(([kind, d]) => (
        <path key={kind} class={kind} d={d} />
      ))}
    </svg>
  );
}

function Attempts({ profile, chosen }: { profile: Profile; chosen: StageProfile | undefined }): JSX.Element {
  const { trace, stages, critical, end } = profile;
  const { search, hrefWith } = useAddress();
  const lists = {
    longest: () => (chosen ?? trace).attempts.toSorted((a, b) => runMs(b, end) - runMs(a, end)),
    critical: () => critical.filter(({ stage }) => stage === (chosen?.index ?? stage)),
    failed: () => (chosen ?? trace).attempts.filter(({ state }) => state === "failed" || state === "lost"),
  };
  const names = { longest: "Longest first", critical: "Critical path", failed: "Failed or lost" };
  const kinds = Object.keys(lists) as (keyof typeof lists)[];
  const kind = kinds.find((each) => each === search.get("attempts")) ?? "longest";
  const rows = lists[kind]();
  const number = "number roomy";
  const columns: Column<AttemptTrace>[] = [
    {
      heading: "Stage",
      cell: (each) => (
        <span class={critical.includes(each) ? "key critical" : ""}>{stages[each.stage]?.plan.name}</span>
      ),
    },
    { heading: "Vertex", width: "5.5rem", class: number, cell: ({ vertex }) => vertex },
    {
      heading: "State",
      width: "8rem",
      cell: ({ state, failure }) => (
        <span title={failure?.message}>
          <Badge tone={tones[state]}>{state}</Badge>
        </span>
      ),
    },
    kind === "failed"
      ? {
          heading: "Cause",
          width: "35%",
          class: "roomy",
          cell: ({ failure }) => <span title={failure?.message}>{failure?.message}</span>,
        }
      : { heading: "Worker", class: "roomy muted", cell: ({ worker }) => worker },
    {
      heading: "Waited",
      width: "7.5rem",
      class: number,
      cell: ({ ready, started, ended = end }) => duration(Math.max(0, (started ?? ended) - ready)),
    },
    { heading: "Ran for", width: "7.5rem", class: "number", cell: (each) => duration(runMs(each, end)) },
    { heading: "Read", width: "7rem", class: number, cell: ({ metrics }) => metrics && size(metrics.bytesIn) },
    { heading: "Rows out", width: "8.5rem", class: number, cell: ({ metrics }) => metrics && count(metrics.rowsOut) },
  ];
  return (
    <section class="card">
      <div class="heading toolbar">
        <h2 class="attempts-title">
          {counted(rows.length, "attempt")}
          {chosen && ` of ${chosen.plan.name}`}
        </h2>
        <nav class="switch" aria-label="Lists of attempts">
          {kinds.map((each) => (
            <Link
              key={each}
              href={hrefWith({ attempts: each })}
              replace
              aria-current={each === kind ? "page" : undefined}
            >
              {names[each]}
            </Link>
          ))}
        </nav>
      </div>
      {rows.length > 0 ? (
        <WindowedRows label="Attempts" columns={columns} rows={rows} />
      ) : (
        <p class="empty">There are none.</p>
      )}
    </section>
  );
}

export function Timeline({ profile, chosen }: { profile: Profile; chosen: StageProfile | undefined }): JSX.Element {
  const { trace, stages, critical, end } = profile;
  const { hrefWith } = useAddress();
  const focus = chosen?.attempts.length ? chosen.attempts : undefined;
  const start = focus?.reduce((first, { ready }) => Math.min(first, ready), end) ?? trace.started;
  const scale = {
    start,
    ms: Math.max(1, (focus?.reduce((last, { ended = end }) => Math.max(last, ended), start) ?? end) - start),
  };
  const ran = critical.reduce((sum, each) => sum + runMs(each, end), 0);
  // An attempt may have been ready before the try that it follows had ended.
  const waited = critical.reduce(
    (sum, { ready, started = end }, at) => sum + Math.max(0, started - Math.max(ready, critical[at - 1]?.ended ?? 0)),
    0,
  );
  return (
    <>
      <section class="card timeline" aria-label="Timeline">
        <p class="heading toolbar">
          <span class="attempts-title">
            The critical path has {counted(critical.length, "attempt")}, which ran for {duration(ran)} and waited{" "}
            {duration(waited)} for a worker.
          </span>
          {chosen && (
            <Link href={hrefWith({ stage: undefined })} replace>
              Show the whole job
            </Link>
          )}
        </p>
        <div class="bands">
          <div class="band axis">
            <span />
            <span>
              {[0, 1, 2, 3, 4].map((step) => (
                <span key={step} class={step % 2 ? "roomy" : ""}>
                  {duration(start - trace.started + (scale.ms * step) / 4)}
                </span>
              ))}
            </span>
          </div>
          {stages.map((stage) => (
            <div key={stage.index} class="band">
              <Link
                href={hrefWith({ stage: stage === chosen ? undefined : stage.index })}
                replace
                aria-current={stage === chosen || undefined}
                title={stage.plan.name}
              >
                {stage.plan.name}
              </Link>
              <div class="lanes">
                <Band stage={stage} profile={profile} scale={scale} />
              </div>
            </div>
          ))}
        </div>
        <p class="footing toolbar">
          <span class="key critical">critical path</span>
          {["succeeded", "running", "failed", "lost", "discarded"].map((state) => (
            <span key={state} class={`key ${state}`}>
              {state}
            </span>
          ))}
          <span class="roomy">A thin line is a wait for a worker. Choose a stage to zoom in.</span>
        </p>
      </section>
      <Attempts profile={profile} chosen={chosen} />
    </>
  );
}
