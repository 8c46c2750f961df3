import { counted } from "#lib/text/amounts.ts";
import { isNumeric } from "#lib/types/data-type.ts";
import type { ResultSet } from "../embedded/result.ts";
import { measureFor, printable } from "./printable.ts";

/** A longer value is shown whole, but does not widen the other rows. */
const widestColumn = 120;

/** Rows are never all in memory, so the first batch sets the widths and a later one can only widen them. */
export async function* tableResult({ fields, rows, rowCount }: ResultSet): AsyncIterable<string> {
  const widths = fields.map(() => 0);
  const alignsRight = fields.map(({ type }) => isNumeric(type));

  const layOut = async (texts: readonly string[][]): Promise<string[]> => {
    const measure = await measureFor(texts.flat());
    const sizes = texts.map((row) => row.map(measure));
    for (const row of sizes) {
      for (const [at, size] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, Math.min(size, widestColumn));
    }
    return texts.map((row, line) => {
      const cells = row.map((text, at) => {
        const padding = " ".repeat(Math.max(0, (widths[at] ?? 0) - (sizes[line]?.[at] ?? 0)));
        if (alignsRight[at]) return padding + text;
        return at === row.length - 1 ? text : text + padding;
      });
      return ` ${cells.join(" | ")}\n`;
    });
  };

  const withHeader = async (texts: readonly string[][]): Promise<string> => {
    const [header, ...lines] = await layOut([fields.map(({ name }) => printable(name)), ...texts]);
    return `${header}${widths.map((width) => "-".repeat(width + 2)).join("+")}\n${lines.join("")}`;
  };

  let started = false;
  for await (const batch of rows()) {
    const texts = batch.map((row) => row.map((cell) => (cell === null ? "NULL" : printable(cell))));
    yield started ? (await layOut(texts)).join("") : await withHeader(texts);
    started = true;
  }
  yield `${started ? "" : await withHeader([])}(${counted(rowCount, "row")})\n`;
}
