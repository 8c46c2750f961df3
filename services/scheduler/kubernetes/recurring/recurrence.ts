import type { Recurrence } from "#lib/cluster/scheduler-api.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import type { Context } from "../context.ts";
import { scriptOf } from "../jobs/script.ts";
import { type RecurringJob, recurringDefaults } from "../resources/recurring-job.ts";
import { jobTemplateDefaults } from "../resources/scope-job.ts";

/** What a user of `vc` may see of a RecurringJob. One that is another's looks like one that is not there. */
export async function recurrenceOf(
  context: Context,
  vc: string,
  { namespace, name }: { readonly namespace: string; readonly name: string },
  found: RecurringJob | undefined,
): Promise<Recurrence> {
  const isAccepted = context.vcs.get({ name: vc })?.spec.namespaces?.includes(namespace);
  const { virtualCluster = jobTemplateDefaults.virtualCluster } = found?.spec.jobTemplate.spec ?? {};
  if (!found || !isAccepted || virtualCluster !== vc) {
    throw notFound(`RecurringJob ${namespace}/${name} that runs in the virtual cluster "${vc}"`).hinting(
      "name it as NAMESPACE/NAME, in a namespace that the virtual cluster lists",
    );
  }
  const { schedule, timeZone, timeParameters = {}, concurrencyPolicy } = { ...recurringDefaults, ...found.spec };
  const template = found.spec.jobTemplate.spec;
  const { language = "scope", parameters, partitions, priority, tokens, timeoutSeconds } = template;
  const script = { name, ...(await scriptOf(context, namespace, template)) };
  const job = { ...script, language, parameters, partitions, priority, tokens, timeoutSeconds };
  return { schedule, timeZone, timeParameters, overlaps: concurrencyPolicy === "Allow", job };
}
