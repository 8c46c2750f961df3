// A file in the form that an extractor asks for.
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { badUserValue } from "#lib/errors/codes/user-code.ts";
import type { ContentForm } from "#lib/user-code/plan.ts";
import { step } from "./modules.ts";

const chunkBytes = 2 ** 18;

export class FileContent {
  /** How many lines the code has taken. */
  line = 0;

  constructor(
    private readonly path: string,
    readonly name: string,
  ) {}

  as(form: ContentForm): unknown {
    if (form === "bytes") return readFileSync(this.path);
    if (form === "text") return [...this.texts()].join("");
    return { [Symbol.iterator]: () => (form === "lines" ? this.lines() : this.chunks()) };
  }

  private *chunks(): Generator<Buffer> {
    const descriptor = openSync(this.path, "r");
    try {
      for (;;) {
        const chunk = Buffer.allocUnsafeSlow(chunkBytes);
        const length = readSync(descriptor, chunk);
        if (length === 0) return;
        step();
        yield chunk.subarray(0, length);
      }
    } finally {
      closeSync(descriptor);
    }
  }

  private *texts(): Generator<string> {
    const decoder = new TextDecoder("utf-8", { fatal: true });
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
