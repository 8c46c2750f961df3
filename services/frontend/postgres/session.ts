// One connection's settings, and its statements as jobs.
import { randomUUID } from "node:crypto";
import type { Argument, Script } from "#lib/cluster/job.ts";
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import type { Source } from "#lib/errors/source.ts";
import { planField } from "#lib/plan/plan-lines.ts";
import { statementTimeout, timedOut } from "#lib/session/definitions.ts";
import { applySettings, closingStatement, type Settings } from "#lib/session/settings.ts";
import type { ParsedStatement } from "#lib/session/statement.ts";
import type { DataType, Field } from "#lib/types/data-type.ts";
import { explain } from "../compiling.ts";
import { type JobRows, rowsOfJob, submit } from "../jobs.ts";

export type Parse = (source: Source) => Promise<ParsedStatement[]>;

export interface Statement extends ParsedStatement {
  readonly text: string;
}

export interface Outcome {
  readonly tag: string;
  readonly notices: readonly string[];
  readonly rows?: JobRows;
}

export const queryName = "<query>";

/** These need no job, unless they name a database. */
const local = new Set(["SET", "RESET", "BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK"]);
const counted: Readonly<Record<string, string>> = { INSERT: "INSERT 0", COPY: "COPY" };
const closingMs = 30_000;

export function givesRows({ command }: Statement): boolean {
  return ["SELECT", "SHOW", "EXPLAIN"].includes(command);
}

export class Session {
  settings: Settings;
  private hasTemporary = false;

  constructor(
    private readonly metadata: MetadataClient,
    private readonly parser: Parse,
    private readonly initial: Settings,
  ) {
    this.initial = { ...initial, session_id: randomUUID() };
    this.settings = this.initial;
  }

  /** Throws the first syntax error, with its span in `text`. */
  async parse(text: string): Promise<Statement[]> {
    const statements = await this.parser({ name: queryName, text });
    for (const { syntaxError, prelude, command, span } of statements) {
      if (syntaxError) throw syntaxError;
      if (prelude.length > 0 || command === "REFERENCE MODULE")
        throw notSupported("user code over the PostgreSQL protocol").at(span).hinting("use `orrery sql`");
    }
    return statements.map((statement) => ({
      ...statement,
      text: text.slice(statement.span.start, statement.span.end),
    }));
  }

  /** Compiles it with a null for each parameter. */
  async describe(
    statement: Statement,
    types: readonly (string | undefined)[],
    signal: AbortSignal,
  ): Promise<{ fields: readonly Field[] | undefined; parameters: readonly (DataType | null)[] }> {
    if (!givesRows(statement) && types.every(Boolean)) return { fields: undefined, parameters: [] };
    const script = this.scriptOf(
      statement,
      types.map((type) => ({ type, value: null })),
    );
    const [compiled] = await explain(script, { metadata: this.metadata, signal });
    const { outputs = [], parameterTypes = [] } = compiled?.plan ?? {};
    const fields =
      statement.command === "EXPLAIN" ? [planField] : outputs.find(({ target }) => target.kind === "result")?.fields;
    return { fields, parameters: parameterTypes };
  }

  async run(statement: Statement, values: readonly Argument[], given: AbortSignal): Promise<Outcome> {
    const { command, sets } = statement;
    let outcome: Outcome = { tag: command, notices: [] };
    this.hasTemporary ||= statement.makesTemporary;
    if (!local.has(command) || sets.database) {
      const timeout = statementTimeout(this.settings);
      outcome = await this.runJob(statement, values, timeout ? AbortSignal.any([given, timeout]) : given, given).catch(
        (error) => {
          throw timedOut(error, timeout);
        },
      );
    }
    this.settings = applySettings(this.settings, sets, this.initial);
    return outcome;
  }

  async end(): Promise<void> {
    if (!this.hasTemporary) return;
    for (const closing of await this.parse(closingStatement))
      await this.run(closing, [], AbortSignal.timeout(closingMs));
  }

  private scriptOf({ text }: Statement, values: readonly Argument[]): Script {
    return { name: queryName, language: "sql", script: text, settings: this.settings, arguments: [...values] };
  }

  /** `reading` stops the fetching of its rows. */
  private async runJob(
    statement: Statement,
    values: readonly Argument[],
    signal: AbortSignal,
    reading: AbortSignal,
  ): Promise<Outcome> {
    const { metadata } = this;
    const { command } = statement;
    if (signal.aborted) throw cancelled();
    const { id } = await submit(
      { ...this.scriptOf(statement, values), interactive: true },
      { metadata, requestId: undefined },
    );
    // The job's own record says whether its commit or the cancellation came first.
    const cancel = (): void => void metadata.cancelJob({ id }).catch(() => undefined);
    signal.addEventListener("abort", cancel);
    if (signal.aborted) cancel();
    try {
      const rows = await rowsOfJob(id, { metadata, signal: givesRows(statement) ? reading : AbortSignal.any([]) });
      const { hasNotes, stages } = rows.head.job;
      const events = hasNotes ? (await metadata.jobLog({ id })).events : [];
      const notices = events.flatMap(({ message, fromScript }) => (fromScript ? message : []));
      const tag = counted[command] ? `${counted[command]} ${stages.at(-1)?.rowsOut ?? 0}` : command;
      return { tag, notices, ...(givesRows(statement) && { rows }) };
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }
}
