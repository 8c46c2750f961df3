// A thread of the process that runs user code. It ends that process when the code is stuck or takes all the memory.
import { type Debugger, Session } from "node:inspector";
import { setTimeout as delay } from "node:timers/promises";
import { workerData } from "node:worker_threads";
import { userCodeStopped } from "#lib/errors/codes/user-code.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { outOfUserMemory } from "./memory.ts";
import { pulseCells, report, reportDescriptors } from "./protocol.ts";

const { pulse, memoryBytes, parent } = workerData as { pulse: Int32Array; memoryBytes: number; parent: number };
/** A leak can take a gigabyte a second. */
const checkMs = 10;

/** Empty if the main thread runs no JavaScript. */
function mainStack(): Promise<string> {
  const [session, urls] = [new Session(), new Map<string, string>()];
  session.connectToMainThread();
  session.on("Debugger.scriptParsed", ({ params }) => urls.set(params.scriptId, params.url));
  const frameText = ({ location: { scriptId, lineNumber, columnNumber = 0 } }: Debugger.CallFrame): string =>
    `${urls.get(scriptId)}:${lineNumber + 1}:${columnNumber + 1}`;
  const paused = new Promise<string>((resolve) => {
    session.on("Debugger.paused", ({ params }) => resolve(params.callFrames.map(frameText).join("\n")));
  });
  session.post("Debugger.enable");
  session.post("Debugger.pause");
  return Promise.race([paused, delay(1000, "")]);
}

async function watch(): Promise<OrreryError | undefined> {
  for (let [steps, since] = [-1, 0]; process.ppid === parent; await delay(checkMs)) {
    const seconds = Atomics.load(pulse, pulseCells.patienceSeconds);
    const now = Atomics.load(pulse, pulseCells.steps);
    // Counted in checks, since a machine that was asleep has given the code no time.
    since = now === steps && seconds > 0 ? since + checkMs : 0;
    steps = now;
    if (process.memoryUsage.rss() > memoryBytes) return outOfUserMemory(memoryBytes);
    if (since > 1000 * seconds) {
      return userCodeStopped(`user code ran for ${seconds} s without taking or giving a row`).hinting(
        "look for an endless loop; a module that needs longer can `export const timeoutSeconds = 600`",
      );
    }
  }
  return undefined;
}

void watch()
  .then(async (error) => {
    if (error)
      report({ kind: "dying", failure: error.toFailure(), stack: await mainStack() }, reportDescriptors.watchdog);
  })
  .finally(() => process.kill(process.pid, "SIGKILL"));
