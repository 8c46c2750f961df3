// One connection's settings, and its statements as jobs.
import { randomUUID } from "node:crypto";
import type { Argument, Script } from "#lib/cluster/job.ts";
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import type { Source } from "#lib/errors/source.ts";
import { planField } from "#lib/plan/plan-lines.ts";
import { rowsChangedIn } from "#lib/plan/report.ts";
import { statementTimeout, timedOut } from "#lib/session/definitions.ts";
import { LiveSession } from "#lib/session/live-session.ts";
import type { Settings } from "#lib/session/settings.ts";
import type { ParsedStatement } from "#lib/session/statement.ts";
import { isEnding } from "#lib/session/transaction.ts";
import type { DataType, Field } from "#lib/types/data-type.ts";
import type { Files } from "#lib/volume/files.ts";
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

const counted: Readonly<Record<string, string>> = {
  INSERT: "INSERT 0",
  UPSERT: "INSERT 0",
  COPY: "COPY",
  UPDATE: "UPDATE",
  DELETE: "DELETE",
  MERGE: "MERGE",
};
const closingMs = 30_000;
const copiedMs = 86_400_000;

export function givesRows({ command, returns = false }: Statement): boolean {
  return returns || ["SELECT", "SHOW", "EXPLAIN"].includes(command);
}

function fetchesRows(statement: Statement): boolean {
  return givesRows(statement) || statement.wire?.does === "declare" || statement.wire?.does === "copy-out";
}

export class Session {
  readonly live: LiveSession;

  constructor(
    private readonly metadata: MetadataClient,
    private readonly files: Files,
    private readonly parser: Parse,
    initial: Settings,
  ) {
    this.live = new LiveSession(initial, async (text, settings) => {
      const signal = AbortSignal.timeout(closingMs);
      for (const statement of await this.parse(text))
        await this.runJob(statement, { ...this.scriptOf(statement, []), settings }, signal, signal);
    });
  }

  get settings(): Settings {
    return this.live.settings;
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
    if (!givesRows(statement) && statement.wire?.does !== "copy-in" && types.every(Boolean))
      return { fields: undefined, parameters: [] };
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

  run(statement: Statement, values: readonly Argument[], given: AbortSignal): Promise<Outcome> {
    const isUndone = statement.control?.does === "commit" && this.live.status === "failed";
    return this.live.run(statement, async () => {
      const timeout = statementTimeout(this.settings);
      const signal = timeout ? AbortSignal.any([given, timeout]) : given;
      const outcome = this.needsJob(statement)
        ? await this.runJob(statement, this.scriptOf(statement, values), signal, given).catch((error) =>
            Promise.reject(timedOut(error, timeout)),
          )
        : { tag: statement.command, notices: [] };
      return isUndone ? { ...outcome, tag: "ROLLBACK" } : outcome;
    });
  }

  /** The rows wait for the job in a hidden file, which also goes if this process dies. */
  async copyIn(statement: Statement, rows: AsyncIterable<Buffer>, signal: AbortSignal): Promise<Outcome> {
    const path = `/.copy-${randomUUID()}`;
    await this.files.write(path, rows, { lifetimeMs: copiedMs, signal });
    try {
      return await this.run(statement, [{ value: path }], signal);
    } finally {
      await this.files.expire(path, 1).catch(() => undefined);
    }
  }

  private needsJob({ command, control, sets, wire }: Statement): boolean {
    if (wire && "cursor" in wire) return wire.does === "declare";
    if (isEnding(control) || control?.does === "rollback-to") return this.live.hasWorked;
    return (
      Boolean(sets.database) || command === "SET CONSTRAINTS" || !(control || command === "SET" || command === "RESET")
    );
  }

  private scriptOf({ text }: Statement, values: readonly Argument[]): Script {
    return { name: queryName, language: "sql", script: text, settings: this.settings, arguments: [...values] };
  }

  /** `reading` stops the fetching of its rows. */
  private async runJob(
    statement: Statement,
    script: Script,
    signal: AbortSignal,
    reading: AbortSignal,
  ): Promise<Outcome> {
    const { metadata } = this;
    const { command } = statement;
    if (signal.aborted) throw cancelled();
    const { id } = await submit({ ...script, interactive: true }, { metadata, requestId: undefined });
    // The job's own record says whether its commit or the cancellation came first.
    const cancel = (): void => void metadata.cancelJob({ id }).catch(() => undefined);
    signal.addEventListener("abort", cancel);
    if (signal.aborted) cancel();
    try {
      const rows = await rowsOfJob(id, { metadata, signal: fetchesRows(statement) ? reading : AbortSignal.any([]) });
      const { hasNotes, stages } = rows.head.job;
      const events = hasNotes ? (await metadata.jobLog({ id })).events : [];
      const notices = events.flatMap(({ message, fromScript }) => (fromScript ? message : []));
      const tag = counted[command] ? `${counted[command]} ${rowsChangedIn(stages) ?? 0}` : command;
      return { tag, notices, ...(fetchesRows(statement) && { rows }) };
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }
}
