// The last part of a structured stream, which one vertex writes from what the writers of the other parts tell it.
import { partColumns, partsTable } from "#lib/formats/structured/description.ts";
import type { Stage, Step } from "#lib/plan/job-plan.ts";

function partsInto(into: Step["into"], from: string, reads: string[] = []): Step {
  return {
    sql: `SELECT ${partColumns.map(({ alias }) => alias).join(", ")} FROM ${from}`,
    reads,
    columns: partColumns,
    into,
  };
}

/** The step after the one that writes a stream's rows. A lone vertex ends the stream itself. */
export function stepAfterParts(output: number, vertices: number): Step {
  return partsInto(
    vertices === 1 ? { kind: "output", output } : { kind: "shuffle", partitions: 1 },
    partsTable(output),
  );
}

export function endingStage(index: number, writers: number, output: number): Stage {
  return {
    name: `${index}-ending`,
    vertices: 1,
    repeatable: true,
    inputs: [{ kind: "stage", name: "in0", stage: writers, route: "all", columns: partColumns }],
    steps: [partsInto({ kind: "output", output }, "in0", ["in0"])],
    estimate: { rows: 0, bytes: 0 },
    operators: [`output ${output}: schema, partitioning and statistics <- stage ${writers}`],
  };
}
