import { Graph, layout } from "@dagrejs/dagre";
import type { StatementTrace } from "#lib/history/record.ts";
import { sourcesOf, type Terminal, targetsOf } from "./terminals.ts";

interface Point {
  readonly x: number;
  readonly y: number;
}

/** Around its centre. It is a stage, or else what one reads or writes. */
export interface Box extends Point {
  readonly width: number;
  readonly height: number;
  readonly stage: number;
  readonly terminal?: Terminal;
}

/** Its own point is where the label goes. */
export interface Arrow extends Point {
  readonly points: readonly Point[];
  readonly from: Box;
  readonly to: Box;
  readonly route?: string;
}

export interface Layout {
  readonly width: number;
  readonly height: number;
  readonly boxes: readonly Box[];
  readonly arrows: readonly Arrow[];
}

/** It depends only on the plan, so nothing moves while the job runs. */
export function layOut(trace: StatementTrace): Layout {
  const graph = new Graph().setGraph({ nodesep: 24, ranksep: 40, marginx: 16, marginy: 16 });
  const join = (from: string, to: string, route?: string): void => {
    graph.setEdge(from, to, { width: 150, height: 16, labelpos: "c", route });
  };
  for (const [stage, { inputs }] of trace.plan.stages.entries()) {
    const add = (id: string, terminal: Terminal): string => {
      graph.setNode(id, { width: 200, height: 26, stage, terminal });
      return id;
    };
    graph.setNode(`${stage}`, { width: 220, height: 58, stage });
    for (const input of inputs) if (input.kind === "stage") join(`${input.stage}`, `${stage}`, input.route);
    for (const [at, source] of sourcesOf(trace, stage).entries()) join(add(`${stage} in ${at}`, source), `${stage}`);
    for (const [at, target] of targetsOf(trace, stage).entries()) join(`${stage}`, add(`${stage} out ${at}`, target));
  }
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const arrows = graph.edges().map((edge: { v: string; w: string }) => ({
    ...graph.edge(edge),
    from: graph.node(edge.v),
    to: graph.node(edge.w),
  }));
  return { width, height, boxes: graph.nodes().map((id: string) => graph.node(id)), arrows };
}

/** A smooth line through the points, which leaves and arrives upright. */
export function curveOf({ points, from, to }: Arrow): string {
  const inside = (box: Box, x: number): number => Math.min(box.x + box.width / 3, Math.max(box.x - box.width / 3, x));
  const bends = points.slice(1, -1);
  const first = { x: inside(from, bends[0]?.x ?? to.x), y: from.y + from.height / 2 };
  const all = [...bends, { x: inside(to, bends.at(-1)?.x ?? from.x), y: to.y - to.height / 2 - 5 }];
  const steps = all.map(({ x, y }, at) => {
    const before = all[at - 1] ?? first;
    return `C${before.x} ${(before.y + y) / 2} ${x} ${(before.y + y) / 2} ${x} ${y}`;
  });
  return `M${first.x} ${first.y}${steps.join("")}`;
}
