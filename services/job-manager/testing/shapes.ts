/** A plan with only what the job manager looks at. Each stage is { vertices, reads?: [stage, route][], repeatable? }. */
export function planOf(...stages) {
  return {
    version: 1,
    catalogChanges: [],
    outputs: stages.map(() => ({ format: { kind: "result" }, fields: [], target: { kind: "result" } })),
    stages: stages.map(({ vertices, reads = [], repeatable = true }, index) => ({
      name: `s${index}`,
      vertices,
      repeatable,
      inputs: reads.map(([stage, route], at) => ({ kind: "stage", name: `i${at}`, stage, route, columns: [] })),
      steps: [],
      estimate: { rows: 0, bytes: 0 },
      operators: [],
    })),
  };
}

/** The result of an attempt that wrote one part of its stage's output, named after the attempt. */
export function success({ stage, attempt }) {
  const parts = [{ output: stage, location: String(attempt), rows: 1, bytes: 1 }];
  return { kind: "succeeded", parts, metrics: { rowsOut: 1, bytesIn: 2, bytesShuffled: 3 } };
}

export function failure(fault) {
  return { kind: "failed", failure: { code: "BROKEN", fault, message: "it broke" } };
}
