import type { OrreryError } from "../errors/error.ts";
import type { Span } from "../errors/source.ts";
import type { Settings } from "./settings.ts";
import type { SessionEffect } from "./transaction.ts";
import type { WireRequest } from "./wire.ts";

/** What becomes one job: a whole SCOPE script, or one SQL statement. */
export interface ParsedStatement extends SessionEffect {
  /** Set if it does not parse; compiling it then throws this. */
  readonly syntaxError: OrreryError | undefined;
  /** Such as `SELECT`, `INSERT`, `CREATE TABLE` or `SCRIPT`. */
  readonly command: string;
  /** Set for a change that gives rows. */
  readonly returns?: boolean | undefined;
  /** The names that a caller may set. That of `$1` is `1`. */
  readonly parameters: readonly string[];
  readonly wire?: WireRequest | undefined;
  readonly span: Span;
  /** The modules that are named before it in its script, and so belong to it too. */
  readonly prelude: readonly Span[];
  /** `initial` as the statements before it in its script leave it. `run` names this one run of the script. */
  settingsFrom(initial: Settings, run?: string): Settings;
  /** The session must drop its temporary tables as it ends. */
  readonly makesTemporary: boolean;
}
