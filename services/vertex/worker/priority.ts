import { readdirSync } from "node:fs";
import { stat } from "node:fs/promises";
import { getPriority, setPriority } from "node:os";

const niceness = 10;

/**
 * Lets the machine's other services, and this one's heartbeats, go before its kernels. Linux has a priority for each
 * thread, and a kernel's own threads inherit theirs from the pool's.
 */
export async function lowerKernelPriority(): Promise<void> {
  if (process.platform !== "linux") return;
  // The pool starts with its first task.
  await stat("/");
  for (const thread of readdirSync("/proc/self/task").map(Number))
    if (thread !== process.pid) setPriority(thread, Math.max(niceness, getPriority()));
}
