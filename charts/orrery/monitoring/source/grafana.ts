// Turns a short description of a dashboard into Grafana's JSON.

export interface Panel {
  readonly type: "stat" | "timeseries" | "bargauge";
  readonly title: string;
  readonly description: string;
  /** One of Grafana's names, such as `s`, `bytes`, `Bps` or `percentunit`. */
  readonly unit: string;
  /** PromQL, by its legend. */
  readonly queries: Readonly<Record<string, string>>;
  readonly stacked?: boolean;
  /** The value from which it is shown in red. */
  readonly alarm?: number;
  readonly max?: number;
}

export interface Dashboard {
  readonly title: string;
  readonly description: string;
  /** The panels of a line share its width. A string is a heading. */
  readonly lines: readonly (string | readonly Panel[])[];
}

const datasource = { type: "prometheus", uid: "$datasource" };
const gridWidth = 24;
const latest = { calcs: ["lastNotNull"], fields: "", values: false };

const optionsByType = {
  stat: { reduceOptions: latest, colorMode: "value", graphMode: "none", textMode: "value" },
  bargauge: { reduceOptions: latest, orientation: "horizontal", displayMode: "basic", text: { valueSize: 16 } },
  timeseries: {
    legend: { showLegend: true, displayMode: "list", placement: "bottom", calcs: [] },
    tooltip: { mode: "multi", sort: "desc" },
  },
};

function panelJson({ type, title, description, unit, queries, stacked, alarm, max }: Panel): object {
  const isGraph = type === "timeseries";
  const steps = [
    { color: alarm === undefined ? "blue" : "green", value: null },
    ...(alarm === undefined ? [] : [{ color: "red", value: alarm }]),
  ];
  const look = isGraph
    ? {
        color: { mode: "palette-classic" },
        custom: { fillOpacity: stacked ? 40 : 0, showPoints: "auto", stacking: { mode: stacked ? "normal" : "none" } },
      }
    : {
        color: { mode: "thresholds" },
        thresholds: { mode: "absolute", steps },
        decimals: unit === "none" ? 0 : undefined,
        // A bar that is alone would otherwise have no name.
        displayName:
          type === "bargauge"
            ? Object.keys(queries)
                .join()
                .replace(/{{(\w+)}}/g, "$${__field.labels.$1}")
            : undefined,
      };
  const targets = Object.entries(queries).map(([legendFormat, expr], index) => ({
    refId: String.fromCharCode(65 + index),
    expr,
    legendFormat,
    instant: !isGraph,
    range: isGraph,
  }));
  const fieldConfig = { defaults: { unit, min: 0, max, ...look }, overrides: [] };
  return { type, title, description, datasource, targets, fieldConfig, options: optionsByType[type] };
}

function labelVariable(name: string, label: string, query: string): object {
  return { type: "query", name, label, datasource, query, refresh: 2, sort: 1 };
}

const variables = [
  { type: "datasource", name: "datasource", label: "Data source", query: "prometheus" },
  labelVariable("installation", "Installation", "label_values(orrery_metadata_serving, job)"),
  {
    ...labelVariable("vc", "Virtual cluster", 'label_values(orrery_vc_jobs{job="$installation"}, vc)'),
    multi: true,
    includeAll: true,
    allValue: ".*",
    current: { text: "All", value: "$__all" },
  },
];

export function dashboardJson(name: string, { title, description, lines }: Dashboard): object {
  let bottom = 0;
  const panels = lines.flatMap((line): object[] => {
    const y = bottom;
    const h = typeof line === "string" ? 1 : line.every(({ type }) => type === "stat") ? 4 : 8;
    bottom += h;
    if (typeof line === "string")
      return [{ type: "row", title: line, collapsed: false, panels: [], gridPos: { x: 0, y, w: gridWidth, h } }];
    const w = gridWidth / line.length;
    return line.map((panel, index) => ({ ...panelJson(panel), gridPos: { x: index * w, y, w, h } }));
  });
  return {
    uid: `orrery-${name}`,
    title: `Orrery: ${title}`,
    description,
    tags: ["orrery"],
    schemaVersion: 39,
    graphTooltip: 1,
    refresh: "30s",
    time: { from: "now-1h", to: "now" },
    links: [{ type: "dashboards", title: "Orrery", tags: ["orrery"], includeVars: true, keepTime: true }],
    templating: { list: variables },
    panels: panels.map((panel, index) => ({ id: index + 1, ...panel })),
  };
}
