import type { Result } from "../shell/rows.ts";
import { isNumber } from "../ui/csv.ts";

export type ChartKind = "bars" | "line" | "points";

export interface Point {
  readonly label: string;
  /** Across the chart, from 0 to 1. */
  readonly place: number;
  readonly values: readonly number[];
}

const mostPoints = { bars: 200, line: 2000, points: 2000 };

/** Bars keep the rows' order. A line or points over numbers or times are to scale. */
export function chartOf(
  { rows, fields }: Result,
  kind: ChartKind,
  across: number,
  series: readonly number[],
): { points: Point[]; omitted: number } {
  const type = fields[across]?.type;
  const isTime = /^(?:date$|timestamp)/.test(type?.kind ?? "");
  const positionOf = (cell: string | null | undefined, at: number): number => {
    if (kind === "bars" || !(isTime || isNumber(type))) return at;
    return isTime ? Date.parse(cell ?? "") : Number(cell ?? Number.NaN);
  };
  const placed = rows
    .slice(0, mostPoints[kind])
    .map((row, at) => ({
      label: row[across] ?? "null",
      place: positionOf(row[across], at),
      values: series.map((column) => Number(row[column] ?? Number.NaN)),
    }))
    .filter(({ place }) => Number.isFinite(place))
    .sort((a, b) => a.place - b.place);
  const [first = 0, last = 0] = [placed[0]?.place, placed.at(-1)?.place];
  const points = placed.map((point) => ({
    ...point,
    place: last > first ? (point.place - first) / (last - first) : 0.5,
  }));
  return { points, omitted: rows.length - points.length };
}

/** Round numbers that enclose the range. */
export function ticksOf(low: number, high: number): number[] {
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(2, Math.ceil(high / step) - first + 1) }, (_, at) => (first + at) * step);
}
