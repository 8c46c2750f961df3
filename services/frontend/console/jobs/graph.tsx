import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Link } from "wouter-preact";
import { useAddress } from "../ui/address.ts";
import { count, counted, duration, shortCount, size } from "../ui/format.ts";
import { type Arrow, type Box, curveOf, layOut } from "./graph-layout.ts";
import type { Profile, StageProfile } from "./profile.ts";
import { Costliest, StageDetails } from "./stage-details.tsx";
import type { Terminal } from "./terminals.ts";

const rowsText = (rows: number): string => `${shortCount(rows)} ${rows === 1 ? "row" : "rows"}`;

function labelOf({ from, to }: Arrow, { stages }: Profile): string {
  if (from.terminal) return from.terminal.amount ?? "";
  const { report, plan } = stages[from.stage] as StageProfile;
  if (!report) return `about ${rowsText(Math.round(plan.estimate.rows))}`;
  // A stage counts the rows of all its steps together.
  const outlets = plan.steps.filter(({ into }) => into.kind === "output" || into.kind === "shuffle").length;
  if (to.terminal) return outlets === 1 ? rowsText(report.rowsOut) : "";
  return [outlets === 1 && rowsText(report.rowsOut), size(report.bytesShuffled)].filter(Boolean).join(" · ");
}

function placeOf({ x, y, width, height }: Box): JSX.CSSProperties {
  return { left: x - width / 2, top: y - height / 2, width, height };
}

function StageBox({
  box,
  stage,
  profile,
  isChosen,
}: {
  box: Box;
  stage: StageProfile;
  profile: Profile;
  isChosen: boolean;
}): JSX.Element {
  const { index, plan, state, finished, vertices, workMs, findings } = stage;
  const href = useAddress().hrefWith({ stage: isChosen ? undefined : index });
  return (
    <Link
      class={`stage ${state}`}
      style={placeOf(box)}
      href={href}
      replace
      aria-current={isChosen || undefined}
      title={`${plan.name}: ${state}`}
    >
      <span class="line">
        <b>{plan.name}</b>
        {findings[0] && <span class="badge Queued">{findings[0].kind}</span>}
        {state === "failed" && <span class="badge Failed">failed</span>}
      </span>
      <span class="line muted">
        <span>
          {finished < vertices && `${count(finished)} of `}
          {counted(vertices, "vertex", "vertices")}
        </span>
        {workMs > 0 && (
          <span>
            {duration(workMs)} · {Math.round((100 * workMs) / profile.workMs)}%
          </span>
        )}
      </span>
      <i style={{ width: `${(100 * finished) / Math.max(1, vertices)}%` }} />
    </Link>
  );
}

function TerminalBox({ box, terminal: { name, href } }: { box: Box; terminal: Terminal }): JSX.Element {
  const props = { class: "terminal", style: placeOf(box), title: name };
  const text = name.length > 27 ? `…${name.slice(-26)}` : name;
  return href ? (
    <Link {...props} href={href}>
      {text}
    </Link>
  ) : (
    <span {...props}>{text}</span>
  );
}

export function StageGraph({ profile, chosen }: { profile: Profile; chosen: StageProfile | undefined }): JSX.Element {
  const { trace, stages, critical } = profile;
  const { width, height, boxes, arrows } = useMemo(() => layOut(trace), [trace.index, trace.started]);
  const frame = useRef<HTMLDivElement>(null);
  const [zoom, setZoom] = useState(1);
  const fitting = (): number => Math.min(1, (frame.current?.clientWidth ?? width) / width);
  useEffect(() => setZoom(Math.max(0.65, fitting())), [width]);
  useEffect(() => {
    const [box, view] = [boxes.find(({ stage, terminal }) => !terminal && stage === chosen?.index), frame.current];
    if (!box || !view) return;
    const [left, top] = [box.x * zoom - view.scrollLeft, box.y * zoom - view.scrollTop];
    if (left < 0 || left > view.clientWidth || top < 0 || top > view.clientHeight)
      view.scrollBy(left - view.clientWidth / 2, top - view.clientHeight / 2);
  }, [chosen?.index, zoom]);
  const steps = new Set(critical.map(({ stage }, at) => `${critical[at - 1]?.stage} ${stage}`));
  const bytesOf = ({ from, to }: Arrow): number =>
    from.terminal || to.terminal ? 0 : (stages[from.stage]?.report?.bytesShuffled ?? 0);
  const most = Math.max(1, ...arrows.map(bytesOf));
  return (
    <div class="graph-view">
      <div class="card graph">
        <div class="frame" ref={frame}>
          <div class="canvas" style={{ width, height, zoom }}>
            <svg width={width} height={height} role="img" aria-label="What flows between the stages">
              <marker
                id="tip"
                viewBox="0 0 8 8"
                refX="3"
                refY="4"
                markerWidth="9"
                markerHeight="9"
                markerUnits="userSpaceOnUse"
                orient="90"
              >
                <path d="M0 0L8 4L0 8z" />
              </marker>
              {arrows.map((arrow, at) => (
                <path
                  key={at}
                  class={`arrow ${arrow.route ?? ""} ${arrow.route && steps.has(`${arrow.from.stage} ${arrow.to.stage}`) ? "critical" : ""}`}
                  d={curveOf(arrow)}
                  stroke-width={1.25 + 3 * Math.sqrt(bytesOf(arrow) / most)}
                  marker-end="url(#tip)"
                />
              ))}
            </svg>
            {arrows.map((arrow, at) => (
              <span key={at} class="flow" style={{ left: arrow.x, top: arrow.y }}>
                {labelOf(arrow, profile)}
              </span>
            ))}
            {boxes.map((box, at) =>
              box.terminal ? (
                <TerminalBox key={at} box={box} terminal={box.terminal} />
              ) : (
                <StageBox
                  key={at}
                  box={box}
                  stage={stages[box.stage] as StageProfile}
                  profile={profile}
                  isChosen={box.stage === chosen?.index}
                />
              ),
            )}
          </div>
        </div>
        <div class="footing toolbar">
          <span class="key critical">Critical path</span>
          <span class="grow roomy">Dashes mark rows that every vertex gets.</span>
          <button type="button" class="quiet" aria-label="Zoom out" onClick={() => setZoom(Math.max(0.1, zoom / 1.25))}>
            −
          </button>
          <button type="button" class="quiet" aria-label="Zoom in" onClick={() => setZoom(Math.min(1.5, zoom * 1.25))}>
            +
          </button>
          <button
            type="button"
            class="quiet"
            onClick={() => setZoom(Math.min(fitting(), (frame.current?.clientHeight ?? height) / height))}
          >
            Fit
          </button>
        </div>
      </div>
      {chosen ? <StageDetails stage={chosen} profile={profile} /> : <Costliest profile={profile} />}
    </div>
  );
}
