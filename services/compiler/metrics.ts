import type { compilerApi } from "#lib/cluster/compiler-api.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { RpcCall, RpcHandlers } from "#lib/http/server.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { jobNamedBy } from "#lib/telemetry/job.ts";
import { log } from "#lib/telemetry/log.ts";
import { countBy } from "#lib/telemetry/metrics.ts";

const countCompilation = countBy(
  "outcome",
  ["ok", "user", "system"],
  "orrery_compilations_total",
  "Statements compiled for jobs and scripts explained, by whose fault a failure was.",
);

type Compiled = { readonly plan?: JobPlan | undefined };

async function observed<T extends Compiled | Compiled[]>(
  work: Promise<T>,
  { token }: RpcCall,
  statement?: number,
): Promise<T> {
  const started = performance.now();
  const error = await work.then(() => undefined, toOrreryError);
  // A continuous job looks for input several times a second.
  if (!error && [await work].flat().some(({ plan }: Compiled) => plan?.step?.isIdle)) return work;
  const ms = Math.round(performance.now() - started);
  countCompilation(error?.fault ?? "ok");
  // An error's message may quote the script.
  log.info({ job: jobNamedBy(token), statement, code: error?.code, ms }, error ? "could not compile" : "compiled");
  return work;
}

export function observeCompiler({
  compile,
  explain,
  assist,
}: RpcHandlers<typeof compilerApi>): RpcHandlers<typeof compilerApi> {
  return {
    assist,
    compile: (request, call) => observed(compile(request, call), call, request.statement),
    explain: (request, call) => observed(explain(request, call), call),
  };
}
