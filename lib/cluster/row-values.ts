// The values in a request for rows.

import { badRequest } from "../errors/codes/cluster.ts";
import { limitExceeded } from "../errors/codes/compile.ts";
import { copiedRow } from "../session/wire.ts";
import { rowLimits } from "./rows-api.ts";

export type Values = readonly (string | null)[];

const notText = /[\0\p{Surrogate}]/u;

/** In `copiedRowsFormat`. Refuses what no text can hold, and too much. */
export function spellRows(rows: readonly Values[]): string {
  let text = "";
  for (const row of rows) text += copiedRow(row);
  if (Buffer.byteLength(text) > rowLimits.bytes)
    throw limitExceeded("the size of a request's values in bytes", rowLimits.bytes);
  if (!notText.test(text)) return text;
  const at = rows.findIndex((row) => notText.test(row.join()));
  throw badRequest(`a value of row ${at + 1} has a zero character, or half of a surrogate pair`);
}

/** Undefined where there is no row. */
export function widthOf(rows: readonly Values[]): number | undefined {
  const width = rows[0]?.length;
  const at = rows.findIndex((row) => row.length !== width);
  if (at >= 0) throw badRequest(`row ${at + 1} has ${rows[at]?.length} value(s), and the first has ${width}`);
  return width;
}
