import type { JobOutput } from "#lib/plan/output.ts";
import type { ReuseTerms } from "#lib/plan/reuse.ts";
import type { RowCounts } from "#lib/plan/row-counts.ts";
import type { Evaluator } from "../emit/evaluate.ts";
import type { Ids, Program } from "../plan/program.ts";
import type { Layout } from "../stages/distribute.ts";

export interface PassContext extends Evaluator {
  readonly ids: Ids;
  readonly layout: Layout;
  readonly rowCounts?: RowCounts | undefined;
  /** `addOutput` is for each sink that is added, in their order. */
  readonly reuse?: (ReuseTerms & { readonly now: number; addOutput(output: JobOutput): void }) | undefined;
}

/** One step of the optimiser. It may change anything but the rows that the sinks get. */
export interface Pass {
  readonly name: string;
  run(program: Program, context: PassContext): Program | Promise<Program>;
}
