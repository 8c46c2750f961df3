// Puts the user's code under a debugger, for `orrery job debug --inspect`.
import { compileFunction } from "node:vm";
import { badUsage } from "#lib/errors/codes/job.ts";
import { report } from "../protocol.ts";

/** While it is on, the watchdog has no end to its patience. */
export const inspection = { isOn: false };

export async function awaitDebugger(port: number): Promise<void> {
  const inspector = await import("node:inspector");
  inspector.open(port, "127.0.0.1");
  const url = inspector.url();
  if (!url) throw badUsage(`the inspector cannot listen at port ${port}`).hinting("choose another with --port");
  inspection.isOn = true;
  report({ kind: "inspecting", url });
  inspector.waitForDebugger();
}

/** A debugger needs a moment to turn its breakpoints into places of the bundle, which it has only just been shown. */
export function pauseBeforeModule(): void {
  const text = "// Your module is about to be loaded. Set breakpoints in its files, and resume.\ndebugger;\n";
  compileFunction(text, [], { filename: "orrery-start" })();
}
