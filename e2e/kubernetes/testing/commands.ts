// kubectl and helm, against the cluster that KUBECONFIG names.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";

export { eventually } from "#test/cluster/testing/cluster.ts";

export const checkout = join(import.meta.dirname, "../../..");

/** Runs in the checkout, and gives the outcome whatever it is. */
export async function attempt(program: string, args: string[], { input = "", env = {} } = {}) {
  const child = spawn(program, args, { cwd: checkout, env: { ...process.env, NO_COLOR: "1", ...env } });
  child.stdin.on("error", () => undefined).end(input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { stdout, stderr, status };
}

/** Gives what it printed, and throws if it failed. */
export async function run(program: string, args: string[], options = {}): Promise<string> {
  const { stdout, stderr, status } = await attempt(program, args, options);
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} ended with ${status}:\n${stderr}`);
  return stdout;
}

export const kubectl = (...args: string[]) => run("kubectl", args);

export const helm = (...args: string[]) => run("helm", args);

/** Takes an object, a list of them, or YAML. */
export function apply(objects, ...flags: string[]) {
  const list = { apiVersion: "v1", kind: "List", items: [objects].flat() };
  const input = typeof objects === "string" ? objects : JSON.stringify(list);
  return run("kubectl", ["apply", "-f", "-", ...flags], { input });
}

/** One object, or undefined: `get("scopejob/cook", "-n", "default")`. */
export async function get(...args: string[]) {
  const json = await kubectl("get", ...args, "--ignore-not-found", "-o", "json");
  return json ? JSON.parse(json) : undefined;
}

/** `list("pods", "-A", "-l", "orrery.dev/job=cook")`. */
export async function list(...args: string[]) {
  return JSON.parse(await kubectl("get", ...args, "-o", "json")).items;
}

/** Makes a namespace that admits only pods that meet the "restricted" standard. */
export function restrictedNamespace(name: string) {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  return apply({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
}
