import type { OrreryError } from "../errors/error.ts";
import type { Span } from "../errors/source.ts";
import type { SettingChanges } from "./settings.ts";

/** What becomes one job: a whole SCOPE script, or one SQL statement. */
export interface ParsedStatement {
  /** Set if it does not parse; compiling it then throws this. */
  readonly syntaxError: OrreryError | undefined;
  /** Such as `SELECT`, `INSERT`, `CREATE TABLE` or `SCRIPT`. */
  readonly command: string;
  /** The names that a caller may set. That of `$1` is `1`. */
  readonly parameters: readonly string[];
  readonly span: Span;
  /** The modules that are named before it in its script, and so belong to it too. */
  readonly prelude: readonly Span[];
  /** What the statements before it in its script have set. */
  readonly settings: SettingChanges;
  /** What it sets itself, for a caller whose session outlasts the script. */
  readonly sets: SettingChanges;
  /** The session must end with `closingStatement`. */
  readonly makesTemporary: boolean;
}
