// Statements that need a connection of PostgreSQL's protocol, and what each asks of it.
import type { TextReadFormat } from "../formats/format.ts";

/** How rows are spelled between the client and the server. */
export interface CopyLayout {
  readonly format: "text" | "csv" | "binary";
  readonly delimiter: string;
  readonly nullText: string;
  readonly quote: string;
  readonly escape: string;
  readonly header: boolean;
}

export type WireRequest =
  | { readonly does: "copy-in" | "copy-out"; readonly layout: CopyLayout }
  | { readonly does: "declare"; readonly cursor: string; readonly isHeld: boolean; readonly isBinary: boolean }
  | { readonly does: "fetch" | "move"; readonly cursor: string; readonly count: number }
  | { readonly does: "close"; readonly cursor: string | undefined };

/** The file in which copied rows wait for their job. Each row has a first field of no meaning, so that none is a blank line. */
export const copiedRowsFormat: TextReadFormat = {
  kind: "text",
  delimiter: ",",
  quoting: true,
  nullText: "",
  spelling: "sql",
  skipRows: 0,
};

/** A file without quotes is checked and read much faster. */
const needsNoQuotes = /^[\w+-][\w .:@/+-]*$/;

/** Null is nothing, so an empty text is quoted. */
export function copiedRow(cells: readonly (string | null)[]): string {
  let row = "0";
  for (const cell of cells)
    row += cell === null ? "," : needsNoQuotes.test(cell) ? `,${cell}` : `,"${cell.replaceAll('"', '""')}"`;
  return `${row}\n`;
}
