import { randomUUID } from "node:crypto";
import type { Settings } from "./settings.ts";
import type { ParsedStatement } from "./statement.ts";
import { advance, checkControl, failed, isEnding, transactionOf } from "./transaction.ts";

/** What a shell or a connection keeps between its statements. */
export class LiveSession {
  settings: Settings;
  /** A statement has run in the open transaction, so it may have changes. */
  hasWorked = false;
  private readonly initial: Settings;
  private hasTemporary = false;

  /** `tidy` runs a statement of the session's own. What stays behind if that fails is swept later. */
  constructor(
    initial: Settings,
    private readonly tidy: (text: string, settings: Settings) => Promise<unknown>,
  ) {
    this.initial = { ...initial, session_id: randomUUID() };
    this.settings = this.initial;
  }

  get status(): "idle" | "open" | "failed" {
    const state = transactionOf(this.settings);
    return state ? (state.hasFailed ? "failed" : "open") : "idle";
  }

  async run<T>(statement: ParsedStatement, work: () => Promise<T>): Promise<T> {
    const { control } = statement;
    try {
      checkControl(this.settings, control);
      this.hasTemporary ||= statement.makesTemporary;
      this.hasWorked ||= !control && this.status === "open";
      const outcome = await work();
      this.settings = advance(this.settings, statement, this.initial, { id: randomUUID(), began: Date.now() });
      if (isEnding(control)) this.hasWorked = false;
      return outcome;
    } catch (error) {
      if (isEnding(control)) await this.rollBack();
      else this.fail();
      throw error;
    }
  }

  /** After any error, nothing more of the transaction may run or commit. */
  fail(): void {
    this.settings = failed(this.settings);
  }

  async end(): Promise<void> {
    await this.rollBack();
    if (this.hasTemporary) await this.tidy("DISCARD TEMP", this.settings).catch(() => undefined);
  }

  private async rollBack(): Promise<void> {
    const { settings, hasWorked } = this;
    this.settings = advance(settings, { sets: {}, control: { does: "rollback" } }, this.initial, { id: "" });
    this.hasWorked = false;
    if (hasWorked) await this.tidy("ROLLBACK", settings).catch(() => undefined);
  }
}
