// Runs SQL and backslash commands in one session, for the terminal and for scripts.
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import type { Source } from "#lib/errors/source.ts";
import { checkParameters } from "#services/compiler/parameters.ts";
import { withItsFiles } from "../commands/script.ts";
import type { Session } from "../commands/session.ts";
import type { Cell } from "../embedded/result.ts";
import { exitStatus } from "../exit-status.ts";
import { reportError } from "../output/errors.ts";
import { printJsonError } from "../output/report.ts";
import { printReport, type ResultFormat } from "../output/results.ts";
import { note } from "../output/streams.ts";
import type { Piece } from "./input.ts";

export class Shell {
  status: number = exitStatus.ok;
  isTiming = false;
  hasQuit = false;
  /** How many files are being read by `\i`. */
  depth = 0;
  /** The modules that earlier input has named, which belong to all that follows. */
  private modules: string[] = [];

  constructor(
    readonly session: Session,
    public format: ResultFormat,
    private readonly keepsGoing: boolean,
  ) {}

  /** Returns false where what follows should not run. */
  async runScript(source: Source): Promise<boolean> {
    // Most scripts have no command, and need not be read twice.
    if (!source.text.includes("\\")) return this.runSql(source, this.depth === 0);
    const { pieces, rest } = (await import("./input.ts")).splitInput(source.text);
    if (pieces.every(({ kind }) => kind === "sql")) return this.runSql(source, this.depth === 0);
    return this.runPieces([...pieces, rest], source);
  }

  async runPieces(pieces: readonly Piece[], source: Source): Promise<boolean> {
    for (const { kind, text, start } of pieces) {
      if (kind === "command") {
        const { runCommand } = await import("./commands.ts");
        if (!(await runCommand(text, this, source).catch((error) => this.fail(error))) || this.hasQuit) return false;
      } else {
        // So that messages name the line and column in the whole text.
        const before = source.text.slice(0, start).replace(/[^\r\n]/g, " ");
        if (!(await this.runSql({ ...source, text: before + text }).catch((error) => this.fail(error)))) return false;
      }
    }
    return true;
  }

  /** Prints nothing. */
  async rowsOf(text: string): Promise<Cell[][]> {
    const { engine, options } = this.session;
    const rows: Cell[][] = [];
    for (const statement of await engine.parse({ name: "<shell>", text }, "sql")) {
      const report = await engine.run(statement, options);
      for await (const batch of report.results[0]?.rows() ?? []) for (const row of batch) rows.push(row);
      report.release();
    }
    return rows;
  }

  /** `isWhole` says that it alone can take the parameters. */
  async runSql(written: Source, isWhole = false): Promise<boolean> {
    const { session } = this;
    const prelude = this.modules.map((text) => `${text};\n`).join("");
    const source = await withItsFiles({ source: { ...written, text: prelude + written.text }, dialect: "sql" });
    const all = await session.engine.parse(source, "sql");
    if (isWhole) checkParameters(session.parameters.keys(), all);
    let [goesOn, hasFailed] = [true, false];
    for (const job of all.filter(({ span }) => span.start >= prelude.length)) {
      try {
        const report = await session.run(job);
        await printReport(job.command, report, this.format, session.signal).finally(() => report.release());
        if (this.isTiming) note(`Time: ${report.ms.toFixed(1)} ms`);
      } catch (error) {
        hasFailed = true;
        goesOn = await this.fail(error);
      }
      if (!goesOn) break;
    }
    if (!hasFailed && /#TS|MODULE/i.test(written.text)) await this.keepModules(source);
    return goesOn;
  }

  private async keepModules(source: Source): Promise<void> {
    const probe = await this.session.engine.parse({ ...source, text: `${source.text}\n;SELECT 1` }, "sql");
    this.modules = (probe.at(-1)?.prelude ?? []).map(({ start, end }) => source.text.slice(start, end));
  }

  async fail(error: unknown): Promise<boolean> {
    if (this.format === "json") await printJsonError(error);
    this.status = await reportError(error);
    return this.keepsGoing && !this.session.signal.aborted && Object(error).code !== cancelled.code;
  }
}
