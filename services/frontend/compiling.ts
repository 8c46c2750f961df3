// Compiling without a job.

import type { Input, Output } from "#lib/api/routes.ts";
import { compilerApi } from "#lib/cluster/compiler-api.ts";
import { isRemote } from "#lib/connectors/paths.ts";
import { unavailable } from "#lib/errors/codes/cluster.ts";
import { persisting } from "#lib/http/request.ts";
import { type CallOptions, Endpoint } from "#lib/http/rpc.ts";
import { pathOfTarget } from "#lib/plan/output.ts";
import type { Call, Caller } from "./call.ts";
import { withDefaults } from "./jobs.ts";

type Compiler = ReturnType<Endpoint<typeof compilerApi>["as"]>;

const compileMs = 120_000;
const persistMs = 30_000;

function withCompiler<T>(
  { metadata, signal }: Caller,
  ask: (compiler: Compiler, workers: number, options: CallOptions) => Promise<T>,
): Promise<T> {
  const attempt = async (tries: number): Promise<T> => {
    const { token, urls, workers } = await metadata.findCompilers({}, { signal });
    const url = urls[tries % urls.length];
    if (url === undefined) throw unavailable("the compiler", "none is running");
    return ask(new Endpoint(compilerApi, [url]).as({ token }), Math.max(1, workers), {
      signal,
      persistMs: 0,
      slowMs: compileMs,
    });
  };
  return persisting(attempt, { forMs: persistMs, signal });
}

export function explain(script: Input<"explain">, caller: Caller): Promise<Output<"explain">> {
  return withCompiler(caller, (compiler, workers, options) =>
    compiler.explain({ ...withDefaults(script), workers }, options),
  );
}

export function assist(request: Input<"assist">, caller: Caller): Promise<Output<"assist">> {
  return withCompiler(caller, (compiler, workers, options) =>
    compiler.assist({ ...withDefaults(request), workers }, options),
  );
}

export async function checkScript(script: Input<"checkScript">, call: Call): Promise<Output<"checkScript">> {
  const statements = await explain(script, call);
  for (const { target } of statements.flatMap(({ plan }) => plan.outputs)) {
    if ((target.kind !== "file" && target.kind !== "file-set") || isRemote(pathOfTarget(target))) continue;
    const path = target.kind === "file" ? target.path : target.pattern.replaceAll("{*}", "00000");
    await call.metadata.probe({ path, overwrite: true }, { signal: call.signal });
  }
  return { statements: statements.length };
}
