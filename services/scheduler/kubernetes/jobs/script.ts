import { buffer } from "node:stream/consumers";
import { maxScriptLength, type Script } from "#lib/cluster/job.ts";
import { badRequest, notFound } from "#lib/errors/codes/cluster.ts";
import type { Context } from "../context.ts";
import { kinds } from "../kinds.ts";
import { jobTemplateDefaults, type ScopeJobSpec } from "../resources/scope-job.ts";

/** The caller must have checked that the virtual cluster accepts the namespace. Throws NOT_FOUND for a missing source. */
export async function scriptOf(
  context: Context,
  namespace: string,
  { script, scriptFrom = {}, virtualCluster = jobTemplateDefaults.virtualCluster }: ScopeJobSpec,
): Promise<Pick<Script, "script"> & Partial<Pick<Script, "name">>> {
  const { path, configMapKeyRef } = scriptFrom;
  if (path !== undefined) return { name: path, script: await storedScript(context, virtualCluster, path) };
  if (!configMapKeyRef) return { script: script ?? "" };
  const { name, key } = configMapKeyRef;
  const { data } = (await context.kube.get(kinds.configMap, { name, namespace })) ?? {};
  const text = data && Object.hasOwn(data, key) ? data[key] : undefined;
  if (text === undefined) throw notFound(`key "${key}" in a ConfigMap "${name}" of the namespace ${namespace}`);
  // As `kubectl create configmap --from-file` keeps it.
  return { name: key, script: text.replace(/^\uFEFF/, "") };
}

async function storedScript(context: Context, vc: string, path: string): Promise<string> {
  const { info } = await context.metadata(vc).stat({ path });
  if (info?.kind !== "file") throw notFound(`file ${path} in the virtual cluster "${vc}"`);
  if (info.size > maxScriptLength) throw badRequest(`${path} is longer than a script may be, ${maxScriptLength} bytes`);
  const bytes = await buffer((await context.files(vc).read(path)).bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw badRequest(`${path} is not UTF-8 text`).hinting("save it as UTF-8");
  }
}
