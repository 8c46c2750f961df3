// The compiler service's operations. It reads the catalog and the files with its caller's token.

import * as z from "zod/mini";
import { assistanceSchema, assistRequestSchema } from "../language/assistance.ts";
import { jobPlanSchema } from "../plan/job-plan.ts";
import { reuseTermsSchema } from "../plan/reuse.ts";
import { rowCountsSchema } from "../plan/row-counts.ts";
import { scriptSchema } from "./job.ts";

/** What a script can ask about its own job. */
const jobFactsSchema = z.partial(
  z.object({
    id: z.string(),
    priority: z.int(),
    tokens: z.int(),
    account: z.string(),
    submitter: z.string(),
    submitted: z.number(),
  }),
);
export type JobFacts = z.infer<typeof jobFactsSchema>;

const compilation = z.extend(scriptSchema, {
  workers: z.int().check(z.gte(1)),
  memoryBytes: z.optional(z.number()),
  job: z.optional(jobFactsSchema),
});

export const compiledStatementSchema = z.object({ command: z.string(), plan: jobPlanSchema });

export const compilerApi = {
  /** One statement, against one snapshot. A syntax error anywhere in the script fails it. */
  compile: {
    input: z.extend(compilation, {
      statement: z.int(),
      now: z.number(),
      rowCounts: z.optional(rowCountsSchema),
      reuse: z.optional(reuseTermsSchema),
    }),
    output: z.object({ statements: z.int(), plan: z.optional(jobPlanSchema) }),
  },
  /** Every statement, each seeing the tables that those before it would make. */
  explain: { input: compilation, output: z.array(compiledStatementSchema) },
  assist: { input: z.extend(assistRequestSchema, { workers: compilation.shape.workers }), output: assistanceSchema },
};
