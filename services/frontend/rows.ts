// Requests for rows by key, which a standing compiler runs.

import { randomUUID } from "node:crypto";
import { Histogram } from "prom-client";
import type { Input, Output } from "#lib/api/routes.ts";
import { spellRows, widthOf } from "#lib/cluster/row-values.ts";
import { changeTarget, type RowsApi, rowLimits, rowsApi } from "#lib/cluster/rows-api.ts";
import { unavailable } from "#lib/errors/codes/cluster.ts";
import { persisting } from "#lib/http/request.ts";
import { Endpoint, type InputOf, type OutputOf } from "#lib/http/rpc.ts";
import { countBy, secondsBuckets } from "#lib/telemetry/metrics.ts";
import type { Call } from "./call.ts";

const persistMs = 30_000;
const labels = { getRows: "get", scanRows: "scan", putRows: "put", deleteRows: "delete" } as const;

const countRows = countBy(
  "operation",
  Object.values(labels),
  "orrery_keyed_rows_total",
  "Rows that were read or changed by key.",
);
const requestSeconds = new Histogram({
  name: "orrery_keyed_request_seconds",
  help: "The time of a request for rows by key that succeeded.",
  labelNames: ["operation"],
  buckets: secondsBuckets,
});

let turn = 0;

export function putRows({ rows, ...input }: Input<"putRows">, call: Call): Promise<Output<"putRows">> {
  return keyed("putRows")({ ...input, width: widthOf(rows), text: spellRows(rows) }, call);
}

export function keyed<Name extends keyof RowsApi>(
  name: Name,
): (input: InputOf<RowsApi[Name]>, call: Call) => Promise<OutputOf<RowsApi[Name]>> {
  // Without an id of the caller's, the tries that are made here must still take effect once.
  return async (input, { credentials, metadata, signal, requestId = randomUUID() }) => {
    const [target, stopTimer] = [changeTarget(name, input.table), requestSeconds.startTimer()];
    const attempt = async (): Promise<OutputOf<RowsApi[keyof RowsApi]>> => {
      const { vc, urls, count } = await metadata.prepareRows({ target }, { signal, requestId });
      if (count !== undefined) return { count };
      const url = urls[turn++ % urls.length];
      if (url === undefined) throw unavailable("the compiler", "none is running");
      const compiler = new Endpoint(rowsApi, [url]).as({ ...credentials, vc });
      return compiler[name](input, { signal, requestId, persistMs: 0, slowMs: rowLimits.ms });
    };
    const answer = await persisting(attempt, { forMs: persistMs, signal });
    stopTimer({ operation: labels[name] });
    countRows(labels[name], "count" in answer ? answer.count : answer.rows.length);
    return answer as OutputOf<RowsApi[Name]>;
  };
}
