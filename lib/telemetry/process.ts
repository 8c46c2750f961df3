import { OrreryError } from "../errors/error.ts";
import { exitAfterQueries } from "../kernel/exit.ts";
import { log } from "./log.ts";

/** Makes the cause of a service's death the last line of its log. */
export function logDeaths(): void {
  // A full disk must not end a service that only wanted to log.
  process.stderr.on("error", () => undefined);
  process.on("uncaughtException", (err) => {
    log.fatal(err instanceof OrreryError ? { code: err.code, hint: err.hint } : { err }, err.message);
    exitAfterQueries(1);
  });
}
