import type { Cell, ResultSet } from "../embedded/result.ts";
import { printable } from "./printable.ts";

/** As in PostgreSQL, null is an empty field and the empty string is `""`. */
function field(cell: Cell): string {
  if (cell === null) return "";
  return cell === "" || /[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

/** A file or pipe gets the values exactly. Only for a terminal are control characters escaped. */
export async function* csvResult({ fields, rows }: ResultSet, forTerminal: boolean): AsyncIterable<string> {
  const line = (row: readonly Cell[]): string => {
    const text = row.map(field).join(",");
    return `${forTerminal ? printable(text) : text}\n`;
  };
  yield line(fields.map(({ name }) => name));
  for await (const batch of rows()) yield batch.map(line).join("");
}
