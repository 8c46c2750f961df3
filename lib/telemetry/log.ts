// A service's log: a line of JSON for each message, on standard error. One about a job has its id as `job`.
import { pino } from "pino";

/** An error's other fields may hold a request with its token, and its later lines the query that failed. */
function described(thrown: unknown): { type: string; code?: unknown; message: string; stack?: string } {
  if (!(thrown instanceof Error)) return { type: typeof thrown, message: firstLine(String(thrown)) };
  const { name, code, message, stack = "" } = thrown as Error & { code?: unknown };
  const frames = stack.slice(stack.indexOf(message) + message.length).trim();
  return { type: name, code, message: firstLine(message), stack: frames };
}

function firstLine(text: string): string {
  return text.split("\n", 1).join();
}

export const log = pino(
  {
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
    serializers: { err: described, msg: (text) => firstLine(String(text)) },
    redact: ["token", "script", "*.token", "*.script"],
  },
  process.stderr,
);
