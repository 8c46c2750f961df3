// The shell at a terminal: prompts, editing, and Ctrl-C.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { clearScreenDown, cursorTo, type Key, moveCursor } from "node:readline";
import { createInterface, type Interface } from "node:readline/promises";
import { printable } from "../output/printable.ts";
import { note } from "../output/streams.ts";
import { Completion } from "./completion.ts";
import { addToHistory, historySize, readHistory } from "./history.ts";
import { onOneLine, splitInput } from "./input.ts";
import type { Shell } from "./shell.ts";

function edited(text: string): string {
  const folder = mkdtempSync(join(tmpdir(), "orrery-edit-"));
  const file = join(folder, "statement.sql");
  writeFileSync(file, text);
  process.stdin.setRawMode(false);
  try {
    const { status } = spawnSync("sh", ["-c", `${process.env.VISUAL || process.env.EDITOR || "vi"} "$0"`, file], {
      stdio: "inherit",
    });
    return status === 0 ? readFileSync(file, "utf8").trimEnd() : "";
  } finally {
    process.stdin.setRawMode(true);
    rmSync(folder, { recursive: true });
  }
}

export class Terminal {
  private readonly editor: Interface;
  /** The lines of an unfinished statement. */
  private lines: string[] = [];
  /** Typed or pasted, and not yet run. */
  private ahead: string[] = [];
  private last = "";
  private running: AbortController | undefined;
  private isClosed = false;
  private wake: () => void = () => undefined;

  private constructor(
    private readonly shell: Shell,
    private readonly history: string[],
  ) {
    const completion = new Completion(shell);
    this.editor = createInterface({
      input: process.stdin,
      output: process.stderr,
      terminal: true,
      history: [...history],
      historySize,
      completer: (before: string) => completion.complete(before, [...this.lines, this.editor.line].join("\n")),
    });
    // It would keep each line. Whole statements are put there instead.
    this.editor.on("history", (own) => own.splice(0, own.length, ...this.history));
    this.editor.on("line", (line) => this.tell(() => this.ahead.push(line)));
    this.editor.on("close", () => this.tell(() => Object.assign(this, { isClosed: true })));
    this.editor.on("SIGINT", () => this.interrupt());
    process.stdin.prependListener("keypress", (_: string, key: Key) => this.reopenLine(key));
  }

  static async run(shell: Shell): Promise<void> {
    const terminal = new Terminal(shell, await readHistory());
    const stop = (): void => {
      terminal.interrupt();
      terminal.editor.close();
    };
    process.on("SIGINT", () => terminal.interrupt());
    for (const name of ["SIGTERM", "SIGHUP"]) process.once(name, stop);
    note("End a statement with ; to run it. \\? lists the commands, and \\q quits.");
    await terminal.serve().finally(() => terminal.editor.close());
  }

  private tell(change: () => unknown): void {
    change();
    this.wake();
  }

  private prompt(): void {
    const database = printable(this.shell.session.settings.database ?? "master");
    const status = { idle: "", open: "*", failed: "!" }[this.shell.session.live.status];
    this.editor.setPrompt(`${database}${this.lines.length > 0 ? "-" : "="}${status}> `);
    this.editor.prompt(true);
  }

  private interrupt(): void {
    [this.lines, this.ahead] = [[], []];
    this.running?.abort();
    if (this.running || this.isClosed) return;
    this.editor.write(null, { ctrl: true, name: "e" });
    process.stderr.write("^C\n");
    Object.assign(this.editor, { line: "", cursor: 0, prevRows: 0 });
    this.prompt();
  }

  /** Backspace at the start of a line joins it to the one above, which can then be edited again. */
  private reopenLine(key: Key): void {
    const { editor } = this;
    const above = key.name === "backspace" && editor.cursor === 0 && !this.running ? this.lines.pop() : undefined;
    if (above === undefined) return;
    const rows = Math.floor((editor.getPrompt().length + above.length) / (process.stderr.columns || Infinity)) + 1;
    moveCursor(process.stderr, 0, -rows);
    cursorTo(process.stderr, 0);
    clearScreenDown(process.stderr);
    // The editor is about to handle the key too, and deletes this space.
    Object.assign(editor, { line: `${above} ${editor.line}`, cursor: above.length + 1 });
    this.prompt();
  }

  private async serve(): Promise<void> {
    while (!this.shell.hasQuit && !(this.isClosed && this.ahead.length === 0)) {
      const line = this.ahead.shift();
      if (line !== undefined) await this.take(line);
      else {
        this.prompt();
        await new Promise<void>((resolve) => {
          this.wake = resolve;
        });
      }
    }
    if (!this.shell.hasQuit) note("");
  }

  private async take(line: string): Promise<void> {
    const isFirst = this.lines.length === 0;
    const word = isFirst && /^\s*(quit|exit|help)\s*;?\s*$/i.exec(line)?.[1]?.toLowerCase();
    const typed = [...this.lines, word ? (word === "help" ? "\\?" : "\\q") : line].join("\n");
    const text = line.trim() === "\\e" ? edited(isFirst ? this.last : this.lines.join("\n")) : typed;
    const { pieces, rest } = splitInput(text);
    this.lines = rest.text === "" ? [] : rest.text.trimStart().split("\n");
    for (const piece of pieces) {
      if (piece.kind === "sql") this.last = piece.text.trim();
      await this.remember(piece.text);
    }
    this.running = new AbortController();
    this.shell.session.signal = this.running.signal;
    await this.shell.runPieces(pieces, { name: "<input>", text });
    this.running = undefined;
  }

  private async remember(text: string): Promise<void> {
    const line = onOneLine(text);
    if (!line || line === this.history[0]) return;
    this.history.unshift(line);
    this.history.splice(historySize);
    Object.assign(this.editor, { history: [...this.history] });
    await addToHistory(line);
  }
}
