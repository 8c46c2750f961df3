// The words that the dashboards are written in.
import type { Panel } from "./grafana.ts";

type Extras = Pick<Panel, "stacked" | "alarm" | "max">;

function panelOf(type: Panel["type"]) {
  return (
    title: string,
    unit: string,
    description: string,
    queries: string | Panel["queries"],
    extras?: Extras,
  ): Panel => ({
    type,
    title,
    unit,
    description,
    queries: typeof queries === "string" ? { [title]: queries } : queries,
    ...extras,
  });
}

export const [stat, graph, bars] = [panelOf("stat"), panelOf("timeseries"), panelOf("bargauge")];
export const stacked = { stacked: true };

/** The series of the chosen installation. */
export function of(metric: string, ...matchers: string[]): string {
  return `${metric}{${['job="$installation"', ...matchers].join(",")}}`;
}

/** The series of the chosen virtual clusters. */
export function ofVc(metric: string, ...matchers: string[]): string {
  return of(metric, 'vc=~"$vc"', ...matchers);
}

function by(operator: string, labels: string | undefined, operand: string): string {
  return labels ? `${operator} by (${labels}) (${operand})` : `${operator}(${operand})`;
}

export function sum(series: string, labels?: string): string {
  return by("sum", labels, series);
}

/** For what several replicas report alike, as two schedulers do while the lead passes. */
export function once(series: string, labels?: string): string {
  return by("max", labels, series);
}

/** Over the virtual clusters. */
export function total(series: string): string {
  return sum(once(series, "vc"));
}

export function perSecond(series: string, labels?: string): string {
  return sum(`rate(${series}[$__rate_interval])`, labels);
}

export function perMinute(series: string, labels?: string): string {
  return `60 * ${perSecond(series, labels)}`;
}

/** In the dashboard's range of time. A series that began in it counts from 0, which `increase` would not do. */
export function inRange(series: string, labels?: string): string {
  return sum(`(${series} unless ${series} offset $__range) or increase(${series}[$__range])`, labels);
}

export function quantile(share: number, buckets: string, label?: string): string {
  return `histogram_quantile(${share}, ${perSecond(buckets, label ? `le, ${label}` : "le")})`;
}

export function spread(buckets: string): Panel["queries"] {
  return { median: quantile(0.5, buckets), p95: quantile(0.95, buckets), p99: quantile(0.99, buckets) };
}

export function tokens(kind: string): string {
  return ofVc("orrery_vc_tokens", `kind="${kind}"`);
}

export function jobs(state: string): string {
  return ofVc("orrery_vc_jobs", `state="${state}"`);
}
