// Finds which of a scan's rows have a decoded copy.
import type { FileVersion } from "../../../volume/volume.ts";
import type { FileIo } from "../../file-io.ts";
import { type Footer, renamedParquet } from "../footers.ts";
import { decodedTable } from "./copies.ts";
import { leastDecodedRows, maskOf, positionsIn, type Slab } from "./slabs.ts";

export interface DecodedRows {
  /** What follows FROM. */
  readonly source: string;
  /** Each row's position in the Parquet file. */
  readonly rowNumber: string;
}

interface Stretch extends Slab {
  readonly file: FileVersion;
  readonly footer: Footer;
  readonly decoded?: DecodedRows;
}

/** A read of less is no reason to fetch and decode the slab. */
const leastShare = 0.25;
const [mostHeldBytes, bytesPerValue, bytesPerColumn] = [2 ** 23, 24, 2 ** 16];

function rowsOf(database: string, slab: Slab, { from, to }: Slab): DecodedRows {
  const isWhole = from === slab.from && to === slab.to;
  const range = isWhole ? "" : ` WHERE rowid >= ${from - slab.from} AND rowid < ${to - slab.from}`;
  return { source: `${database}.${decodedTable}${range}`, rowNumber: `rowid + ${slab.from}` };
}

/** `parts` has the same rows in the same order. `fetched` has those whose Parquet is needed, now or to decode it. */
export async function preferringCopies<Piece extends Stretch>(
  pieces: readonly Piece[],
  columnsOf: (piece: Piece) => readonly number[],
  { decoded: copies, kernel }: FileIo,
): Promise<{ parts: Piece[]; fetched: Piece[] }> {
  const [parts, ahead]: [Piece[], Piece[]] = [[], []];
  const addPlain = (part: Piece): void => {
    const last = parts.at(-1);
    if (last?.file === part.file && last.to === part.from && !last.decoded)
      parts.splice(-1, 1, { ...last, to: part.to });
    else parts.push(part);
  };
  for (const piece of pieces) {
    const { file, footer } = piece;
    const slabs = copies?.slabsOf(file, footer) ?? [];
    if (!copies || slabs.length === 0) {
      parts.push(piece);
      continue;
    }
    const columns = maskOf(columnsOf(piece));
    for (const slab of slabs.filter(({ from, to }) => from < piece.to && to > piece.from)) {
      const part = { ...piece, from: Math.max(piece.from, slab.from), to: Math.min(piece.to, slab.to) };
      const copy = copies.find(file, slab, columns);
      // It may have been evicted just now, or be damaged.
      const database = copy && (await kernel.attach(copy.path).catch(() => copies.distrust(file)));
      if (database) {
        parts.push({ ...part, decoded: rowsOf(database, slab, part) });
        continue;
      }
      addPlain(part);
      const counts = !copy && columns !== 0n && part.to - part.from >= leastShare * (slab.to - slab.from);
      if (counts && copies.noteRead(file, footer, slab, columns)) ahead.push({ ...piece, ...slab });
    }
  }
  return { parts, fetched: [...parts.filter(({ decoded }) => !decoded), ...ahead] };
}

/** The kernel counts the distinct values of its own tables, and so orders joins better than it does over Parquet. */
export async function heldInMemory(
  { file, footer, from, to }: Stretch,
  positions: readonly number[],
  io: FileIo,
): Promise<DecodedRows | undefined> {
  const isSmall = from === 0 && to === footer.rows && to < leastDecodedRows && file.size <= mostHeldBytes;
  if (!isSmall || positions.length === 0 || positionsIn(maskOf(positions), footer).length < positions.length) return;
  const select = `SELECT ${positions.map((at) => `p${at}`).join(", ")} FROM ${renamedParquet([io.pathOf(file)], footer)}`;
  const table = await io.kernel.keep(select, positions.length * (to * bytesPerValue + bytesPerColumn) + file.size);
  return table === undefined ? undefined : { source: table, rowNumber: "rowid" };
}
