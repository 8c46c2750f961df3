// What a pod's status means for its job.
import type { V1ContainerStatus } from "@kubernetes/client-node";
import type { Obstacle } from "../../core/queue.ts";
import type { Pod } from "../kinds.ts";

/** A container that keeps crashing is running now and then. */
const steadyMs = 10_000;
const pullFailures = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"];

function containerOf({ status }: Pod): V1ContainerStatus | undefined {
  return status?.containerStatuses?.[0];
}

export function isUp(pod: Pod, now: number): boolean {
  const { state, restartCount = 0 } = containerOf(pod) ?? {};
  if (!state?.running) return false;
  return restartCount === 0 || now - Date.parse(`${state.running.startedAt}`) > steadyMs;
}

/** Evicted, for example. It never runs again. */
export function isSpent({ status }: Pod): boolean {
  return status?.phase === "Failed" || status?.phase === "Succeeded";
}

/** Undefined for a pod that is only slow. */
export function troubleOf(pod: Pod): Obstacle | undefined {
  const which = `the pod ${pod.metadata.namespace}/${pod.metadata.name}`;
  const unplaced = pod.status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  if (unplaced) return { reason: "Unschedulable", message: `no node can take ${which}: ${unplaced.message}` };
  const { state, lastState } = containerOf(pod) ?? {};
  const { reason = "", message = "" } = state?.waiting ?? {};
  if (pullFailures.includes(reason)) {
    const image = pod.spec.containers[0]?.image;
    return { reason: "ImagePullFailed", message: `the image ${image} cannot be pulled: ${message || reason}` };
  }
  const death = state?.terminated ?? lastState?.terminated;
  if (death) {
    const lastWords = death.message?.trim().split("\n").at(-1) ?? "";
    return {
      reason: "PodCrashing",
      message: `${which} ended with ${death.exitCode} (${death.reason}) ${lastWords}`.trim(),
    };
  }
  return reason.endsWith("Error") ? { reason, message: `${which} cannot start: ${message}` } : undefined;
}
