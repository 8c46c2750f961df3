/**
 * A plan with only what the job manager looks at.
 * Each stage is { vertices, reads?: [stage, route][], repeatable?, divisible?: input[], returnsRows? }.
 */
export function planOf(...stages) {
  const targetOf = ({ returnsRows }) => (returnsRows ? { kind: "result" } : { kind: "file", path: "/out" });
  return {
    version: 3,
    catalogChanges: [],
    outputs: stages.map((stage) => ({ format: { kind: "result" }, fields: [], target: targetOf(stage) })),
    stages: stages.map(({ vertices, reads = [], repeatable = true, divisible }, index) => ({
      name: `s${index}`,
      vertices,
      repeatable,
      inputs: reads.map(([stage, route], at) => ({ kind: "stage", name: `i${at}`, stage, route, columns: [] })),
      steps: [],
      freedom: divisible && { divisible },
      estimate: { rows: 0, bytes: 0 },
      operators: [],
    })),
  };
}

/** The result of an attempt that wrote one part of its stage's output, named after the attempt. */
export function success({ stage, attempt }, partitionBytes = undefined) {
  const parts = [{ output: stage, location: String(attempt), rows: 1, bytes: 1 }];
  return { kind: "succeeded", parts, metrics: { rowsOut: 1, bytesIn: 2, bytesShuffled: 3 }, partitionBytes };
}

export function failure(fault, code = "BROKEN") {
  return { kind: "failed", failure: { code, fault, message: "it broke" } };
}

export const noMemory = failure("user", "OUT_OF_MEMORY");
export const death = { kind: "abandoned", cause: "died", reason: "its worker died" };
