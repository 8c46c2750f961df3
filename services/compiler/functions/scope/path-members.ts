import { total } from "../core/lowering.ts";
import { type Row, row } from "../core/overloads.ts";
import { acceptingNull } from "./forms.ts";

const fileName = (path: string): string => String.raw`regexp_extract(${path}, '[^/\\]*$')`;

/** Each gives null for null. */
export const pathMembers: readonly Row[] = [
  row("Path.GetFileName(text): text", fileName, total),
  row(
    "Path.GetFileNameWithoutExtension(text): text",
    (path) => `regexp_replace(${fileName(path)}, '[.][^.]*$', '')`,
    total,
  ),
  row("Path.GetExtension(text): text", (path) => `regexp_extract(${fileName(path)}, '[.][^.]+$')`, total),
].map(acceptingNull);
