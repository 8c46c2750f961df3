import type { Evaluator } from "../emit/evaluate.ts";
import type { Ids, Program } from "../plan/program.ts";
import type { Layout } from "../stages/distribute.ts";

export interface PassContext extends Evaluator {
  readonly ids: Ids;
  readonly layout: Layout;
}

/** One step of the optimiser. It may change anything but the rows that the sinks get. */
export interface Pass {
  readonly name: string;
  run(program: Program, context: PassContext): Program | Promise<Program>;
}
