// Submitting jobs, and passing their rows from the workers to the caller.
import { randomUUID } from "node:crypto";
import { errorOfJob } from "#lib/api/outcome.ts";
import type { Input, RowsHead } from "#lib/api/routes.ts";
import { hasEnded, type JobInfo, type Script } from "#lib/cluster/job.ts";
import { resultLost } from "#lib/errors/codes/cluster.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { bytesOf, send } from "#lib/http/request.ts";
import { begun, type Call, type Caller, type StreamedAnswer } from "./call.ts";

const waitMs = 10_000;
const workerPatienceMs = 10_000;

export function withDefaults<Given extends Partial<Script>>(given: Given): Given & Pick<Script, "name" | "language"> {
  return { ...given, name: given.name ?? "<request>", language: given.language ?? "sql" };
}

export function submit(
  input: Input<"submitJob">,
  { metadata, requestId }: Pick<Call, "metadata" | "requestId">,
): Promise<JobInfo> {
  return metadata.submitJob({ ...withDefaults(input), id: input.id ?? randomUUID() }, { requestId });
}

async function ended(id: string, { metadata, signal }: Caller): Promise<JobInfo> {
  for (;;) {
    const job = await metadata.showJob({ id, waitMs }, { signal, slowMs: waitMs });
    if (hasEnded(job.state)) return job;
  }
}

export interface JobRows {
  readonly head: RowsHead;
  readonly lines: AsyncIterable<Uint8Array>;
}

/** Waits for the job, and throws its failure. */
export async function rowsOfJob(id: string, call: Caller): Promise<JobRows> {
  const { metadata, signal } = call;
  const job = await ended(id, call);
  const error = errorOfJob(job);
  if (error) throw error;

  const { token, results: found } = await metadata.openResults({ id }, { signal });
  const parts = found.flatMap((result) => result.parts);
  const total = (some: typeof parts, field: "rows" | "bytes"): number =>
    some.reduce((sum, part) => sum + part[field], 0);
  const listed = found.flatMap((result) => result.listed ?? []);
  const listedLines = Buffer.from(listed.map((value) => `${JSON.stringify([value])}\n`).join(""));
  const head: RowsHead = {
    job,
    results: found.map(({ fields, parts }) => ({
      fields,
      rowCount: total(parts, "rows") + listed.length,
      bytes: total(parts, "bytes") + listedLines.length,
    })),
  };

  async function* fetchParts(): AsyncIterable<Uint8Array> {
    if (listed.length > 0) yield listedLines;
    for (const { url, bytes } of parts.filter((part) => part.bytes > 0)) {
      const request = { method: "GET", url, token, signal, patienceMs: workerPatienceMs } as const;
      let received = 0;
      try {
        for await (const chunk of bytesOf(await send(request), request)) {
          received += chunk.length;
          yield chunk;
        }
      } catch {
        throw signal.aborted ? cancelled() : resultLost(id);
      }
      if (received !== bytes) throw resultLost(id);
    }
    for (const { url } of parts) {
      // A worker that misses this drops the rows by itself a little later.
      send({ method: "DELETE", url, token, patienceMs: workerPatienceMs }).then(
        (answer) => answer.resume(),
        () => undefined,
      );
    }
  }

  return { head, lines: await begun(fetchParts()) };
}

export async function results(id: string, call: Call): Promise<StreamedAnswer> {
  const { head, lines } = await rowsOfJob(id, call);
  const headLine = Buffer.from(`${JSON.stringify(head)}
`);
  async function* all(): AsyncIterable<Uint8Array> {
    yield headLine;
    yield* lines;
  }
  return { length: head.results.reduce((sum, { bytes }) => sum + bytes, headLine.length), bytes: all() };
}

export async function query(input: Input<"query">, call: Call): Promise<StreamedAnswer> {
  const { id } = await submit({ ...input, interactive: true }, call);
  try {
    return await results(id, call);
  } catch (error) {
    if (call.signal.aborted) await call.metadata.cancelJob({ id });
    throw error;
  }
}
