// A file in the form that an extractor asks for.
import { closeSync, openSync, readSync } from "node:fs";
import { badUserValue } from "#lib/errors/codes/user-code.ts";
import { readBytes } from "#lib/formats/local-bytes.ts";
import type { ContentForm } from "#lib/user-code/plan.ts";
import { step } from "./modules.ts";

const chunkBytes = 2 ** 18;

export class FileContent {
  /** How many lines the code has taken. */
  private line = 0;

  constructor(
    private readonly path: string,
    private readonly name: string,
    private readonly start: number,
    private readonly end: number,
  ) {}

  /** For messages. */
  get place(): string {
    const after = this.start > 0 ? ` after byte ${this.start}` : "";
    return this.name + (this.line > 0 ? `, line ${this.line}` : "") + after;
  }

  as(form: ContentForm): unknown {
    if (form === "bytes") return readBytes(this.path, this.start, this.end);
    if (form === "text") return [...this.texts()].join("");
    return { [Symbol.iterator]: () => (form === "lines" ? this.lines() : this.chunks()) };
  }

  private *chunks(): Generator<Buffer> {
    const descriptor = openSync(this.path, "r");
    try {
      for (let at = this.start; at < this.end; ) {
        const chunk = Buffer.allocUnsafeSlow(chunkBytes);
        const length = readSync(descriptor, chunk, 0, Math.min(chunkBytes, this.end - at), at);
        if (length === 0) return;
        at += length;
        step();
        yield chunk.subarray(0, length);
      }
    } finally {
      closeSync(descriptor);
    }
  }

  private *texts(): Generator<string> {
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: this.start > 0 });
    try {
      for (const chunk of this.chunks()) yield decoder.decode(chunk, { stream: true });
      yield decoder.decode();
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      throw badUserValue(`${this.name} is not UTF-8 text`).hinting(
        "take it as a Uint8Array, and decode it with TextDecoder",
      );
    }
  }

  private *lines(): Generator<string> {
    let [begun, afterReturn] = ["", false];
    this.line = 0;
    for (const text of this.texts()) {
      const lines: string[] = (afterReturn && text.startsWith("\n") ? text.slice(1) : text).split(
        text.includes("\r") ? /\r\n?|\n/ : "\n",
      );
      afterReturn = text.endsWith("\r");
      lines[0] = begun + lines[0];
      begun = lines.pop() ?? "";
      for (const line of lines) {
        this.line++;
        step();
        yield line;
      }
    }
    this.line += Number(begun !== "");
    if (begun !== "") yield begun;
  }
}
