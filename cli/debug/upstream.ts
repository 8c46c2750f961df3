// Shuffle output goes when its job ends, so what a vertex read of it is made again from the job's plan and files.
import { present } from "#lib/errors/assert.ts";
import { internalError } from "#lib/errors/codes/evaluation.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { AttemptId } from "#lib/plan/attempt.ts";
import type { JobPlan, Stage, StageInput } from "#lib/plan/job-plan.ts";
import { shareOf } from "#lib/plan/scan.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import type { InProcessLauncher } from "#services/vertex/in-process-launcher.ts";

export interface VertexRef {
  readonly stage: number;
  readonly vertex: number;
}

export function stageOf({ stages }: JobPlan, { stage }: Pick<VertexRef, "stage">): Stage {
  return present(stages[stage], "the vertex's stage");
}

export function filesReadBy(plan: JobPlan, ref: VertexRef): FileVersion[] {
  const { inputs, vertices, resources = [] } = stageOf(plan, ref);
  const splits = inputs.flatMap((input) => (input.kind === "files" ? shareOf(input.scan, ref.vertex, vertices) : []));
  return [...splits.map(({ file }) => file), ...resources];
}

function producersOf(plan: JobPlan, input: StageInput, vertex: number): VertexRef[] {
  if (input.kind !== "stage") return [];
  const { stage, route } = input;
  if (route === "pointwise") return [{ stage, vertex }];
  return Array.from({ length: stageOf(plan, input).vertices }, (_, each) => ({ stage, vertex: each }));
}

/** The vertices that one depends on, and no others. */
export class Upstream {
  /** Each comes after those that it reads. */
  readonly vertices: VertexRef[];
  private readonly firstAttempts: number[] = [];

  constructor(
    private readonly plan: JobPlan,
    target: VertexRef,
  ) {
    let count = 0;
    for (const { vertices } of plan.stages) {
      this.firstAttempts.push(count);
      count += vertices;
    }
    const needed = plan.stages.map((_, stage) => new Set(stage === target.stage ? [target.vertex] : []));
    for (let stage = target.stage; stage >= 0; stage--) {
      const own = [...present(needed[stage])];
      for (const input of stageOf(plan, { stage }).inputs) {
        const readers = input.kind === "stage" && input.route === "pointwise" ? own : own.slice(0, 1);
        for (const producer of readers.flatMap((vertex) => producersOf(plan, input, vertex)))
          needed[producer.stage]?.add(producer.vertex);
      }
    }
    this.vertices = needed
      .slice(0, target.stage)
      .flatMap((own, stage) => [...own].map((vertex) => ({ stage, vertex })));
  }

  /** For each of a vertex's inputs. */
  producers(ref: VertexRef): AttemptId[][] {
    return stageOf(this.plan, ref).inputs.map((input) =>
      producersOf(this.plan, input, ref.vertex).map((producer) => this.attemptOf(producer)),
    );
  }

  async run(launcher: Pick<InProcessLauncher, "run">, signal: AbortSignal): Promise<void> {
    for (const ref of this.vertices) {
      const task = { ...ref, attempt: this.attemptOf(ref), producers: this.producers(ref) };
      const result = await launcher.run(task, { signal });
      if (result.kind === "succeeded") continue;
      if (result.kind !== "failed") throw internalError(`a vertex that ran here ended as ${result.kind}`);
      throw new OrreryError(result.failure).hinting(
        `this is vertex ${ref.vertex} of stage ${stageOf(this.plan, ref).name}, whose rows the failed one needs`,
      );
    }
  }

  private attemptOf({ stage, vertex }: VertexRef): AttemptId {
    return present(this.firstAttempts[stage]) + vertex;
  }
}
