// Hands a new ScopeJob to the metadata, if its virtual cluster accepts it.
import { present } from "#lib/errors/assert.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { waitTimedOut } from "#lib/errors/codes/job.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Context } from "../context.ts";
import { timestampOf } from "../resources/definition.ts";
import { jobTemplateDefaults, type ScopeJob } from "../resources/scope-job.ts";
import { type VirtualCluster, virtualClusters } from "../resources/virtual-cluster.ts";
import { scriptOf } from "./script.ts";
import { failedWith, type Standing } from "./status.ts";

/** What is applied together arrives in any order, so a job waits this long for what it names. */
const patienceSeconds = 600;

function waiting({ metadata }: ScopeJob, reason: string, message: string): Standing {
  const deadline = Date.parse(present(metadata.creationTimestamp)) + 1000 * patienceSeconds;
  if (Date.now() >= deadline) return failedWith(waitTimedOut(patienceSeconds, message).toFailure());
  return { phase: "Queued", reason, message, deadline: timestampOf(deadline) };
}

/** Returns the id of the job that now stands for it, or why there is none. */
export async function submit(context: Context, job: ScopeJob): Promise<string | Standing> {
  const { name, namespace = "", uid = "" } = job.metadata;
  const { virtualCluster: vc = jobTemplateDefaults.virtualCluster, language = "scope" } = job.spec;
  const accepts = (found: VirtualCluster | undefined): boolean => found?.spec.namespaces?.includes(namespace) ?? false;
  // A refusal is final, so it must not rest on a cache.
  const cached = context.vcs.get({ name: vc });
  const found = !cached || accepts(cached) ? cached : await context.kube.get(virtualClusters, { name: vc });
  if (!found) return waiting(job, "NoVirtualCluster", `there is no VirtualCluster "${vc}"`);
  if (!accepts(found)) {
    const message = `the virtual cluster "${vc}" does not list the namespace ${namespace} in spec.namespaces`;
    return { phase: "Failed", reason: "NamespaceNotAllowed", message };
  }
  const known = context.ledger.vcs.get(vc);
  if (!known?.settings || known.closed) {
    return waiting(job, "VirtualClusterNotReady", `the virtual cluster "${vc}" is not ready: describe it to see why`);
  }
  try {
    const { files, parameters, partitions, priority, tokens, timeoutSeconds, key, mode, lookups, until } = job.spec;
    const follow = mode === "continuous" ? { name, lookups, until } : undefined;
    const terms = { language, files, parameters, partitions, priority, tokens, timeoutSeconds, key, follow };
    const script = { name, ...(await scriptOf(context, namespace, job.spec)) };
    const answer = await context
      .metadata(vc)
      .submitResource({ id: uid, ...script, ...terms, resource: { name, namespace, uid } });
    context.ledger.take(answer);
    return present(answer.jobs[0]).id;
  } catch (error) {
    if (!(error instanceof OrreryError) || error.fault !== "user") throw error;
    return error.code === notFound.code ? waiting(job, "NoScript", error.message) : failedWith(error.toFailure());
  }
}
