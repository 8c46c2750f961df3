// Why a job is slow, in plain words. Each finding has a floor below which it would not be worth anybody's time.
import { present } from "../errors/assert.ts";
import type { VertexMetrics } from "../plan/attempt.ts";
import type { Stage } from "../plan/job-plan.ts";
import { isLopsided, leastSkewedRows } from "../plan/skew.ts";
import { counted, size } from "../text/amounts.ts";
import type { AttemptTrace, Finding, StoredRecord, StoredTrace } from "./record.ts";

const leastQueuedMs = 3000;
const leastMisjudgedRows = 100_000;
const misjudgedFactor = 100;

interface StageView {
  readonly plan: Stage;
  readonly attempts: readonly AttemptTrace[];
  /** Of the last success of each vertex. */
  readonly metrics: readonly VertexMetrics[];
  readonly partitionBytes: readonly number[];
  readonly rows: number;
  readonly isFinished: boolean;
}
type StageFinding = Omit<Finding, "stage">;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const percent = (share: number): string => `${Math.round(100 * share)}%`;

function duration(ms: number): string {
  if (ms < 90_000) return `${Math.round(ms / 1000)} s`;
  return ms < 5_400_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

function heaviestKey({ metrics }: StageView): { values: (string | null)[]; rows: number } | undefined {
  const keys = new Map<string, { values: (string | null)[]; rows: number }>();
  for (const { values, rows } of metrics.flatMap(({ heavyKey }) => heavyKey ?? [])) {
    const key = JSON.stringify(values);
    keys.set(key, { values, rows: rows + (keys.get(key)?.rows ?? 0) });
  }
  return [...keys.values()].sort((a, b) => b.rows - a.rows)[0];
}

function skew(stage: StageView, readers: readonly StageView[]): StageFinding[] {
  const { plan, partitionBytes, rows, isFinished } = stage;
  if (!isFinished || rows < leastSkewedRows || !isLopsided(partitionBytes)) return [];
  const heaviest = partitionBytes.reduce((most, bytes) => Math.max(most, bytes)) / sum(partitionBytes);
  const names = plan.steps.flatMap(({ into }) => (into.kind === "shuffle" && into.keys) || []).map(({ name }) => name);
  const key = heaviestKey(stage);
  const listed = (items: readonly string[]): string => (items.length > 1 ? `(${items.join(", ")})` : `${items[0]}`);
  const isToBlame = key !== undefined && key.rows / rows > heaviest / 4;
  const value = key && listed(key.values.map((each) => (each === null ? "NULL" : `'${each}'`)));
  const split = readers.find(({ attempts }) => attempts.some(({ isSlice }) => isSlice));
  const reader = split ?? readers[0];
  return [
    {
      kind: "skew",
      message: [
        `Stage ${plan.name} is skewed${names.length > 0 ? ` on ${listed(names)}` : ""}:`,
        isToBlame &&
          `the value ${value} has about ${percent(Math.min(1, key.rows / rows))} of its ${counted(rows, "row")}, and`,
        `one of ${partitionBytes.length} partitions gets ${percent(heaviest)} of the bytes.`,
        split && `Stage ${split.plan.name} divided that partition among several vertices.`,
        !split && reader && `One vertex of stage ${reader.plan.name} has to take all that.`,
      ]
        .filter(Boolean)
        .join(" "),
      advice: isToBlame
        ? `If ${value} is a placeholder, filter those rows out first. Otherwise aggregate before this step, or add a column to the key.`
        : "Use a key with more different values, or aggregate before this step.",
    },
  ];
}

function spill({ plan, metrics }: StageView): StageFinding[] {
  const spilled = metrics.flatMap(({ bytesSpilled }) => bytesSpilled || []);
  if (spilled.length === 0) return [];
  return [
    {
      kind: "spill",
      message: `Stage ${plan.name} did not fit in memory, and ${counted(spilled.length, "vertex", "vertices")} spilled ${size(sum(spilled))} to disk.`,
      advice: "Select fewer columns, filter earlier, use more partitions, or give the job more memory.",
    },
  ];
}

function pruning({ plan }: StageView): StageFinding[] {
  return plan.inputs.flatMap((input) => {
    if (input.kind !== "files" || !input.scan.unpruned || input.chosenBy) return [];
    const { source, columns, cause } = input.scan.unpruned;
    const { files } = input.scan;
    const column = columns.join(", ");
    const why = {
      mixed: "is in one condition with a column that only the rows hold",
      volatile: "goes through a function that may give another value at each call",
    }[cause];
    return {
      kind: "pruning" as const,
      message: `Stage ${plan.name} reads all ${counted(files.length, "file")} (${size(sum(files.map((file) => file.size)))}) of ${source}. The filter on ${column} skips none, since it ${why}.`,
      advice: `Add a condition that compares ${column} with constants alone, and join it to the rest with AND.`,
    };
  });
}

function retries({ plan, attempts }: StageView): StageFinding[] {
  const last = new Map(attempts.map(({ vertex, attempt }) => [vertex, attempt]));
  const repeated = attempts.filter(
    ({ state, vertex, attempt }) => (state === "failed" || state === "lost") && last.get(vertex) !== attempt,
  );
  if (repeated.length === 0) return [];
  const lostMs = sum(repeated.map(({ started, ended }) => (started && ended ? ended - started : 0)));
  const failure = repeated.findLast((each) => each.failure)?.failure;
  const cost = lostMs >= 1000 ? `, which cost ${duration(lostMs)} of work` : "";
  const cause = failure
    ? `The last failure was: ${failure.message}`
    : "A worker or an input was lost, or a token was taken back.";
  return [
    {
      kind: "retries",
      message: `Stage ${plan.name} had to repeat ${counted(repeated.length, "attempt")}${cost}. ${cause}`,
      advice:
        "The result is not affected. The job's log names the workers; if it is always the same one, check its node.",
    },
  ];
}

function isMisjudged(stage: StageView): boolean {
  const [actual, expected] = [stage.rows, stage.plan.estimate.rows];
  const [less, more] = [Math.min(actual, expected), Math.max(actual, expected)];
  return stage.isFinished && more >= leastMisjudgedRows && more >= misjudgedFactor * Math.max(1, less);
}

/** Only where a later stage was planned by it, and only the first of a chain. */
function estimate(stage: StageView, feeders: readonly StageView[], readers: readonly StageView[]): StageFinding[] {
  if (readers.length === 0 || !isMisjudged(stage) || feeders.some(isMisjudged)) return [];
  return [
    {
      kind: "estimate",
      message: `Stage ${stage.plan.name} gave ${counted(stage.rows, "row")}, and the plan expected ${counted(stage.plan.estimate.rows, "row")}.`,
      advice:
        "Later stages were planned for the wrong size. Run ANALYZE on the tables, and check that no join lacks a key.",
    },
  ];
}

export function findingsOfStatement({
  plan,
  stages: reports,
  attempts,
  partitionBytes = [],
  ended,
}: StoredTrace): Finding[] {
  const byStage = plan.stages.map((): AttemptTrace[] => []);
  for (const attempt of attempts) byStage[attempt.stage]?.push(attempt);
  const feeding = plan.stages.map(({ inputs }) => inputs.flatMap((each) => (each.kind === "stage" ? each.stage : [])));
  const reading = plan.stages.map((): number[] => []);
  for (const [reader, feeders] of feeding.entries()) for (const feeder of feeders) reading[feeder]?.push(reader);
  const stages = plan.stages.map((stage, at): StageView => {
    const own = present(byStage[at]);
    const winners = new Map(own.flatMap(({ vertex, metrics }) => (metrics ? [[vertex, metrics] as const] : [])));
    const isRead = present(reading[at]).some((reader) => present(byStage[reader]).length > 0);
    const isWhole = winners.size >= stage.vertices && (ended !== undefined || own.every((each) => each.ended));
    const isFinished = isWhole || (isRead && own.every(({ vertex }) => winners.has(vertex)));
    return {
      plan: stage,
      attempts: own,
      rows: reports[at]?.rowsOut ?? 0,
      metrics: [...winners.values()],
      partitionBytes: partitionBytes[at] ?? [],
      isFinished,
    };
  });
  const viewsOf = (indexes: number[] | undefined): StageView[] => present(indexes).map((at) => present(stages[at]));
  return stages.flatMap((view, stage) => {
    const [feeders, readers] = [viewsOf(feeding[stage]), viewsOf(reading[stage])];
    return [skew(view, readers), spill(view), pruning(view), retries(view), estimate(view, feeders, readers)]
      .flat()
      .map((finding) => ({ ...finding, stage }));
  });
}

export function findingsOfJob({ job, events, statements }: Omit<StoredRecord, "version">, now: number): Finding[] {
  const end = job.ended ?? now;
  const admitted = job.started ?? end;
  const reasons = (isWanted: (time: number) => boolean): string => {
    const told = events.filter(
      ({ time, message, fromScript }) => !fromScript && isWanted(time) && /^waiting/.test(message),
    );
    const all = new Set(told.map(({ message }) => message.replace(/^waiting: /, "")));
    return all.size > 0 ? `: ${[...all].slice(0, 3).join("; then ")}` : "";
  };
  const findings: Finding[] = [];
  if (admitted - job.submitted >= leastQueuedMs) {
    findings.push({
      kind: "queued",
      message: `The job spent ${duration(admitted - job.submitted)} in the queue${reasons((time) => time <= admitted)}.`,
      advice: "Submit it with a higher priority or at a quieter time, or give its virtual cluster more tokens.",
    });
  }
  const claimed = events.find(({ message, fromScript }) => !fromScript && message === "started")?.time;
  const unclaimedMs = job.epoch === 0 ? end - admitted : (claimed ?? admitted) - admitted;
  const unplacedMs = statements.map(({ attempts, started, ended = end }) =>
    attempts.length > 0 ? attempts.reduce((first, each) => Math.min(first, each.started ?? first), ended) - started : 0,
  );
  const idleMs = unclaimedMs + sum(unplacedMs.filter((ms) => ms >= 1000));
  if (idleMs >= leastQueuedMs) {
    findings.push({
      kind: "queued",
      message: `Once admitted, the job waited ${duration(idleMs)} for pods or workers${reasons((time) => time > admitted)}.`,
      advice: "A warm pool keeps pods ready, and more tokens or workers let jobs run side by side.",
    });
  }
  return findings;
}
