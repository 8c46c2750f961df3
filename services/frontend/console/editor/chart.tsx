import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Result } from "../shell/rows.ts";
import { isNumber } from "../ui/csv.ts";
import { count } from "../ui/format.ts";
import { Empty } from "../ui/page.tsx";
import { type ChartKind, chartOf, ticksOf } from "./chart-data.ts";

const colours = ["accent", "warn", "good", "violet", "teal", "bad"].map((name) => `var(--${name})`);
const frame = { height: 300, left: 56, right: 16, top: 12, bottom: 28 };

function Plot({
  result,
  kind,
  across,
  series,
  width,
}: {
  result: Result;
  kind: ChartKind;
  across: number;
  series: number[];
  width: number;
}): JSX.Element {
  const { points, omitted } = chartOf(result, kind, across, series);
  const values = points.flatMap((point) => point.values).filter(Number.isFinite);
  const ticks = ticksOf(Math.min(0, ...values), Math.max(0, ...values));
  const [low = 0, high = 1] = [ticks[0], ticks.at(-1)];
  const [span, band] = [width - frame.left - frame.right, (width - frame.left - frame.right) / points.length];
  const xOf = (place: number): number =>
    frame.left + (kind === "bars" ? band / 2 + place * (span - band) : 24 + place * (span - 48));
  const yOf = (value: number): number =>
    frame.top + ((high - value) / (high - low)) * (frame.height - frame.top - frame.bottom);
  const room = Math.max(
    70,
    Math.min(140, 7 * Math.max(...points.map(({ label }) => label.length)) + 14),
    kind === "bars" ? 0 : 90,
  );
  let free = -Infinity;
  const labelled = points.filter(({ place }) => {
    if (xOf(place) < free) return false;
    free = xOf(place) + room;
    return true;
  });
  const barWidth = Math.min(60, (0.8 * band) / series.length);
  return (
    <>
      <svg
        width={width}
        height={frame.height}
        role="img"
        aria-label={`${series.map((at) => result.fields[at]?.name).join(", ")} by ${result.fields[across]?.name}`}
      >
        {ticks.map((tick) => (
          <g key={tick}>
            <line x1={frame.left} x2={width - frame.right} y1={yOf(tick)} y2={yOf(tick)} stroke="var(--line)" />
            <text x={frame.left - 8} y={yOf(tick) + 4} text-anchor="end">
              {tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 })}
            </text>
          </g>
        ))}
        {labelled.map(({ label, place }, at) => (
          <text key={at} x={xOf(place)} y={frame.height - 8} text-anchor="middle">
            {label.length > 18 ? `${label.slice(0, 17)}…` : label}
          </text>
        ))}
        {series.map((column, at) => {
          const drawn = points.flatMap(({ label, place, values: { [at]: value = Number.NaN } }) =>
            Number.isFinite(value) ? { label, value, x: xOf(place), y: yOf(value) } : [],
          );
          const marks = drawn.map(({ label, value, x, y }, index) => {
            const title = <title>{`${label}: ${value}`}</title>;
            if (kind !== "bars")
              return (
                <circle key={index} cx={x} cy={y} r={kind === "line" && drawn.length > 60 ? 1 : 3}>
                  {title}
                </circle>
              );
            return (
              <rect
                key={index}
                x={x + (at - series.length / 2) * barWidth}
                width={barWidth}
                y={Math.min(y, yOf(0))}
                height={Math.abs(y - yOf(0))}
              >
                {title}
              </rect>
            );
          });
          return (
            <g key={column} fill={colours[at]}>
              {kind === "line" && (
                <polyline
                  points={drawn.map(({ x, y }) => `${x},${y}`).join(" ")}
                  fill="none"
                  stroke={colours[at]}
                  stroke-width="2"
                />
              )}
              {marks}
            </g>
          );
        })}
      </svg>
      {omitted > 0 && (
        <p class="muted">
          The first {count(points.length)} rows are drawn, and {count(omitted)} are not. GROUP BY gives fewer.
        </p>
      )}
    </>
  );
}

export function Chart({ result }: { result: Result }): JSX.Element {
  const { fields } = result;
  const numbers = fields.flatMap(({ type }, at) => (isNumber(type) ? at : []));
  const [across, setAcross] = useState(
    Math.max(
      0,
      fields.findIndex(({ type }) => !isNumber(type)),
    ),
  );
  const [kind, setKind] = useState<ChartKind>(fields[across]?.type.kind === "text" ? "bars" : "line");
  const [series, setSeries] = useState(() => [numbers.find((at) => at !== across) ?? across]);
  const [box, [width, setWidth]] = [useRef<HTMLDivElement>(null), useState(300)];
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 300));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  if (numbers.length === 0 || result.rows.length === 0)
    return <Empty title="Nothing to draw">A chart needs rows, and a column of numbers.</Empty>;
  const toggle = (at: number): void =>
    setSeries(series.includes(at) ? series.filter((each) => each !== at) : [...series, at].slice(-colours.length));
  return (
    <div class="chart" ref={box}>
      <div class="toolbar">
        <select
          aria-label="Kind of chart"
          value={kind}
          onChange={(event) => setKind(event.currentTarget.value as ChartKind)}
        >
          <option value="bars">Bars</option>
          <option value="line">Line</option>
          <option value="points">Points</option>
        </select>
        {numbers.map((at) => (
          <label key={at}>
            <input
              type="checkbox"
              checked={series.includes(at)}
              onChange={() => toggle(at)}
              style={{ accentColor: colours[series.indexOf(at)] }}
            />{" "}
            {fields[at]?.name}
          </label>
        ))}
        <label>
          by{" "}
          <select value={across} onChange={(event) => setAcross(Number(event.currentTarget.value))}>
            {fields.map(({ name }, at) => (
              <option key={at} value={at}>
                {name}
              </option>
            ))}
          </select>
        </label>
      </div>
      <Plot result={result} kind={kind} across={across} series={series} width={width} />
    </div>
  );
}
