import { type SchedulerApi, schedulerApi } from "#lib/cluster/scheduler-api.ts";
import { persisting } from "#lib/http/request.ts";
import { Endpoint, type InputOf, type OutputOf } from "#lib/http/rpc.ts";
import type { Call } from "./call.ts";

const slowMs = 30_000;
/** Longer than it takes for another replica to lead. */
const persistMs = 45_000;

export function askScheduler<Name extends keyof SchedulerApi>(
  name: Name,
  input: InputOf<SchedulerApi[Name]>,
  { metadata, credentials, signal }: Call,
): Promise<OutputOf<SchedulerApi[Name]>> {
  const attempt = async (tries: number): Promise<OutputOf<SchedulerApi[Name]>> => {
    const urls = await metadata.findSchedulers({}, { signal });
    const scheduler = new Endpoint(schedulerApi, urls.slice(tries % urls.length)).as(credentials);
    return scheduler[name](input, { signal, persistMs: 0, slowMs });
  };
  return persisting(attempt, { forMs: persistMs, signal });
}
