// The program in which attempts with user code run, one at a time and all of one job. It holds no credential.
import { Worker } from "node:worker_threads";
import { userCodeStopped } from "#lib/errors/codes/user-code.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { AttemptResult } from "#lib/plan/attempt.ts";
import { programPath } from "#lib/programs.ts";
import { type AskForFile, runOrder } from "./host/attempt.ts";
import { blame, fault, pulse } from "./host/modules.ts";
import { type HostOrder, maxPrintedLines, report, type ToHost } from "./protocol.ts";

const longestLine = 2000;
const kill = process.kill.bind(process, process.pid, "SIGKILL");
const questions = new Map<number, (answer: Extract<ToHost, { kind: "answer" }>) => void>();
let [asked, printed] = [0, 0];

function die(error: OrreryError, stack = ""): never {
  report({ kind: "dying", failure: error.toFailure(), stack });
  kill();
  throw error;
}

const ask: AskForFile = (file, ranges) =>
  new Promise((resolve, reject) => {
    questions.set(asked, ({ path, failure }) => (failure ? reject(new OrreryError(failure)) : resolve(path)));
    report({ kind: "file", id: asked++, file, ...(ranges && { ranges }) });
  });

async function run(order: HostOrder): Promise<void> {
  [fault.error, fault.stack, printed] = [undefined, undefined, 0];
  const failed = (error: unknown): AttemptResult => ({ kind: "failed", failure: toOrreryError(error).toFailure() });
  const result = await runOrder(order, ask).catch(failed);
  report({
    kind: "ended",
    result: fault.error && result.kind === "failed" ? failed(fault.error) : result,
    stack: fault.stack,
  });
}

function print(chunk: string | Uint8Array, ...rest: unknown[]): boolean {
  for (const line of printed > maxPrintedLines ? [] : Buffer.from(chunk).toString().replace(/\n$/, "").split("\n")) {
    const text =
      printed < maxPrintedLines ? line.slice(0, longestLine) : `the vertex printed more than ${maxPrintedLines} lines`;
    if (printed++ <= maxPrintedLines) report({ kind: "printed", text });
  }
  const done = rest.at(-1);
  if (typeof done === "function") done();
  return true;
}

Error.stackTraceLimit = 50;
const workerData = { pulse, memoryBytes: Number(process.argv[2]), parent: Number(process.argv[3]) };
new Worker(programPath("user-watchdog"), { workerData, execArgv: [] }).unref();
process.stdout.write = print;
process.stderr.write = print;
process.exit = (status) => die(userCodeStopped(`user code called process.exit(${status ?? ""})`), new Error().stack);
process.on("uncaughtException", (thrown) => die(blame(thrown, "user code", ", outside any call of it"), thrown?.stack));
// An exit would wait for the kernel's running query.
process.on("disconnect", kill);
process.on("message", (message: ToHost) => {
  if (message.kind === "run") return void run(message);
  questions.get(message.id)?.(message);
  questions.delete(message.id);
});
