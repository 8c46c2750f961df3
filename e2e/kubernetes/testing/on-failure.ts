// After a test has failed, prints what Orrery's pods and jobs were doing.
import { beforeEach } from "vitest";
import { attempt, list } from "./commands.ts";

async function shown(...args: string[]) {
  const { stdout, stderr } = await attempt("kubectl", args);
  return `$ kubectl ${args.join(" ")}\n${stdout}${stderr}`;
}

async function dump() {
  const pods = await list("pods", "-A", "-l", "app.kubernetes.io/name=orrery");
  const parts = [
    await shown("get", "pods", "-A", "-o", "wide"),
    await shown("get", "virtualclusters,scopejobs,recurringjobs,mirrors", "-A"),
    await shown(
      "get",
      "events",
      "-A",
      "--field-selector",
      "type=Warning,reason!=Unhealthy",
      "--sort-by",
      ".lastTimestamp",
    ),
  ];
  for (const { metadata } of pods.slice(0, 40))
    parts.push(await shown("logs", "-n", metadata.namespace, metadata.name, "--all-containers", "--tail", "25"));
  console.error(parts.join("\n"));
}

beforeEach(({ onTestFailed }) => onTestFailed(dump));
