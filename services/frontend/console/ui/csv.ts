import type { DataType } from "#lib/types/data-type.ts";
import type { Cell, Result } from "../shell/rows.ts";

export function isNumber(type: DataType | undefined): boolean {
  return /^(?:u?int\d+$|float|decimal|bignumeric)/.test(type?.kind ?? "");
}

/** A spreadsheet would run a text that begins so, or one that does after a semicolon where that is its delimiter. */
const formula = /(^|;)(?=\s*[=+\-@＝＋－＠]|[\t\r])/g;

function field(cell: Cell, isPlain: boolean): string {
  if (cell === null || (isPlain && /^-?\d[\d.e+-]*$/.test(cell))) return cell ?? "";
  const text = cell.replace(formula, "$1'");
  return text === "" || /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** For a spreadsheet: it begins with a byte-order mark, and no cell can be a formula. */
export function csvOf({ fields, rows }: Result): string[] {
  const plain = fields.map(({ type }) => isNumber(type));
  const line = (cells: readonly Cell[], isData: boolean): string =>
    `${fields.map((_, at) => field(cells[at] ?? null, isData && Boolean(plain[at]))).join()}\r\n`;
  return [
    "\uFEFF",
    line(
      fields.map(({ name }) => name),
      false,
    ),
    ...rows.map((row) => line(row, true)),
  ];
}

export function download(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
