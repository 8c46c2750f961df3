import { Connectors } from "../connectors/connectors.ts";
import { persisting } from "../http/request.ts";
import { type Credentials, Endpoint, type InputOf, type OutputOf } from "../http/rpc.ts";
import type { MetadataClient, MetadataEndpoint } from "./metadata-api.ts";
import { type SchedulerApi, schedulerApi } from "./scheduler-api.ts";

const slowMs = 30_000;
/** Longer than it takes for another replica to lead. */
const persistMs = 45_000;

interface Asker {
  readonly metadata: MetadataClient;
  readonly credentials: Credentials;
  readonly signal: AbortSignal | undefined;
}

export function askScheduler<Name extends keyof SchedulerApi>(
  name: Name,
  input: InputOf<SchedulerApi[Name]>,
  { metadata, credentials, signal }: Asker,
): Promise<OutputOf<SchedulerApi[Name]>> {
  const attempt = async (tries: number): Promise<OutputOf<SchedulerApi[Name]>> => {
    const urls = await metadata.findSchedulers({}, { signal });
    const scheduler = new Endpoint(schedulerApi, urls.slice(tries % urls.length)).as(credentials);
    return scheduler[name](input, { signal, persistMs: 0, slowMs });
  };
  return persisting(attempt, { forMs: persistMs, signal });
}

/** Those of the virtual cluster of `served`, for the service whose token this is. */
export function clusterConnectors(
  endpoint: MetadataEndpoint,
  token: string,
  served: Credentials,
  signal?: AbortSignal,
): Connectors {
  return new Connectors(async () => {
    // Most have none, and then a mistyped name need not wait for a scheduler.
    if (!(await endpoint.as(served).identify({}, { signal })).hasConnections) return [];
    const asker = { metadata: endpoint.as({ token }), credentials: { token }, signal };
    return askScheduler("openConnections", { token: served.token, vc: served.vc }, asker);
  });
}
