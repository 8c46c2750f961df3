// Compiling without a job.
import type { Input, Output } from "#lib/api/routes.ts";
import { compilerApi } from "#lib/cluster/compiler-api.ts";
import { unavailable } from "#lib/errors/codes/cluster.ts";
import { persisting } from "#lib/http/request.ts";
import { Endpoint } from "#lib/http/rpc.ts";
import type { Call, Caller } from "./call.ts";
import { withDefaults } from "./jobs.ts";

const compileMs = 120_000;
const persistMs = 30_000;

export function explain(script: Input<"explain">, { metadata, signal }: Caller): Promise<Output<"explain">> {
  const attempt = async (tries: number): Promise<Output<"explain">> => {
    const { token, urls, workers } = await metadata.findCompilers({}, { signal });
    const url = urls[tries % urls.length];
    if (url === undefined) throw unavailable("the compiler", "none is running");
    const compiler = new Endpoint(compilerApi, [url]).as({ token });
    const compilation = { ...withDefaults(script), workers: Math.max(1, workers) };
    return compiler.explain(compilation, { signal, persistMs: 0, slowMs: compileMs });
  };
  return persisting(attempt, { forMs: persistMs, signal });
}

export async function checkScript(script: Input<"checkScript">, call: Call): Promise<Output<"checkScript">> {
  const statements = await explain(script, call);
  for (const { target } of statements.flatMap(({ plan }) => plan.outputs)) {
    if (target.kind !== "file" && target.kind !== "file-set") continue;
    const path = target.kind === "file" ? target.path : target.pattern.replaceAll("{*}", "00000");
    await call.metadata.probe({ path, overwrite: true }, { signal: call.signal });
  }
  return { statements: statements.length };
}
