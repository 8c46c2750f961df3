import pMap from "p-map";
import { present } from "../../errors/assert.ts";
import { badField, shown } from "../../errors/codes/data.ts";
import type { OrreryError } from "../../errors/error.ts";
import { quoteText, raise } from "../../kernel/sql.ts";
import { type FileScan, type ScanFile, type Split, wholeFile } from "../../plan/scan.ts";
import type { Field } from "../../types/data-type.ts";
import { kernelType, typeName } from "../../types/forms.ts";
import { fromStored } from "../../types/stored.ts";
import { checkedConversion, type Matched, matchColumn, widens } from "../conversion.ts";
import { concurrentFetches, type FileIo } from "../file-io.ts";
import { faultOf, neededFields, probe, runsOf, type ScanReader, selectList, unionOf } from "../scan-sql.ts";
import { rangesOf } from "./chunks.ts";
import { type DecodedRows, heldInMemory, preferringCopies } from "./decoded/reading.ts";
import { excerptOf } from "./excerpt.ts";
import { type Footer, footersOf, type ParquetColumn, renamedParquet, unreadable } from "./footers.ts";

/** Rows `from` up to `to` of a file. */
interface Piece {
  readonly file: ScanFile;
  readonly footer: Footer;
  readonly from: number;
  readonly to: number;
  /** A local file that holds all the rows that are read of this one, and no others. */
  readonly excerpt?: string;
  readonly decoded?: DecodedRows;
}

/** A field's value, and the condition under which the row has none that is valid. */
interface Reading {
  readonly value: string;
  readonly invalid?: string;
}

/** The row at which a cut falls. Neighbouring splits work out the same one, so every row is read once. */
export function rowAt(offset: number, { file, stride, section }: Split, { rows, rowGroups }: Footer): number {
  const whole = section ?? { from: 0, to: rows, start: 0, end: file.size };
  if (offset >= whole.end) return whole.to;
  const share = (BigInt(whole.to - whole.from) * BigInt(offset - whole.start)) / BigInt(whole.end - whole.start);
  const row = whole.from + Number(share);
  const largestGroup = rowGroups.reduce((largest, group) => Math.max(largest, group), 0);
  // A cut inside a row group has both sides decode it, which pays only where groups are too few to share out evenly.
  if (stride === undefined || (2 * largestGroup * file.size) / rows > stride) return row;
  let start = 0;
  for (const group of rowGroups) {
    if (row <= start + group / 2) break;
    start += group;
  }
  return start;
}

export class ParquetReader implements ScanReader {
  private readonly leavesBySchema = new Map<Footer["columns"], Set<number>>();

  constructor(
    private readonly scan: FileScan,
    private readonly internal: boolean,
    private readonly io: FileIo,
  ) {}

  async select(splits: readonly Split[]): Promise<string> {
    const footers = await footersOf(
      splits.map(({ file }) => file),
      this.io,
    );
    const schemaIds = new Map<readonly ParquetColumn[], number>();
    const all = splits.flatMap((split, index): Piece[] => {
      const footer = present(footers[index]);
      if (!schemaIds.has(footer.columns)) {
        schemaIds.set(footer.columns, schemaIds.size);
        for (const field of neededFields(this.scan))
          this.columnFor(present(this.scan.fields[field]), split.file, footer);
      }
      const [from, to] = [rowAt(split.start, split, footer), rowAt(split.end, split, footer)];
      return from < to ? [{ file: split.file, footer, from, to }] : [];
    });
    const { parts, fetched } = await preferringCopies(all, (piece) => this.positionsIn(piece), this.io);
    await this.fetch(fetched);
    const [only, second] = parts;
    const decoded = only && !second && this.io.isJoined && (await heldInMemory(only, this.positionsIn(only), this.io));
    if (decoded) return this.selectRun([{ ...only, decoded }]);
    // An excerpt numbers its rows anew.
    const isNumbered = this.scan.columns.some(({ field }) => field === this.scan.position);
    const pieces =
      isNumbered || parts.every(isWhole)
        ? parts
        : runsOf(parts, ({ file }) => file.path).flatMap((own) => this.excerpted(own));
    if (pieces.some((piece) => !piece.decoded && !isWhole(piece))) await this.io.kernel.allowRowRanges();
    // The kernel would force all files of one scan into the first one's types.
    const runs = runsOf(pieces, (piece) =>
      isWhole(piece) ? String(schemaIds.get(piece.footer.columns)) : `${piece.file.path}\0${piece.from}`,
    );
    return unionOf(
      this.scan,
      runs.map((run) => this.selectRun(run)),
    );
  }

  async explain(file: ScanFile): Promise<OrreryError | undefined> {
    this.io.decoded?.distrust(file);
    const [loaded] = await footersOf([file], this.io);
    const footer = present(loaded);
    const piece = { file, footer, from: 0, to: footer.rows };
    await this.fetch([piece]);
    let first: { row: number; field: Field; value: unknown } | undefined;
    for (const position of neededFields(this.scan)) {
      const field = present(this.scan.fields[position]);
      const { invalid } = this.reading(field, [piece]);
      if (!invalid) continue;
      const damage = await faultOf(async () => {
        const { rows } = await this.io.kernel.query(
          `SELECT file_row_number, CAST(p${this.columnFor(field, file, footer).position} AS VARCHAR)
          FROM ${this.source([piece])} WHERE ${invalid} ORDER BY 1 LIMIT 1`,
        );
        const [row, value] = rows[0] ?? [];
        if (row !== undefined && (!first || Number(row) < first.row)) first = { row: Number(row), field, value };
      });
      if (damage) return unreadable(file, damage, this.io);
    }
    if (first) return invalidValue(`${this.io.nameOf(file)}, row ${first.row + 1}`, first.field, first.value);
    const damage = await probe(this, [wholeFile(file)], this.io);
    return damage && unreadable(file, damage, this.io);
  }

  private positionsIn({ file, footer }: Piece): number[] {
    return neededFields(this.scan)
      .map((field) => this.columnFor(present(this.scan.fields[field]), file, footer).position)
      .filter((position) => position >= 0);
  }

  private leavesIn({ file, footer }: Piece): Set<number> {
    const leavesOf = (field: number): readonly number[] =>
      this.columnFor(present(this.scan.fields[field]), file, footer).leaves;
    const leaves = this.leavesBySchema.get(footer.columns) ?? new Set(neededFields(this.scan).flatMap(leavesOf));
    this.leavesBySchema.set(footer.columns, leaves);
    return leaves;
  }

  /** The pieces of one file. */
  private excerpted(pieces: readonly [Piece, ...Piece[]]): readonly Piece[] {
    const [first] = pieces;
    if (pieces.some(({ decoded }) => decoded)) return pieces;
    const excerpt = !isWhole(first) && excerptOf(first.file, first.footer, pieces, this.leavesIn(first), this.io);
    return excerpt ? [{ ...first, excerpt }] : pieces;
  }

  private async fetch(pieces: readonly Piece[]): Promise<void> {
    const fetchOne = (piece: Piece): Promise<void> =>
      this.io.fetch(piece.file, rangesOf(piece.footer, piece.file.size, piece, this.leavesIn(piece)));
    await pMap(pieces, fetchOne, { concurrency: concurrentFetches });
  }

  private selectRun(run: readonly [Piece, ...Piece[]]): string {
    const files = run.map(({ file }) => file);
    const items = selectList(this.scan, files, (field) => {
      const { value, invalid } = this.reading(field, run);
      const message = quoteText(`a value of the column "${field.name}" does not fit its type`);
      return invalid ? `CASE WHEN ${invalid} THEN ${raise(badField, message)} ELSE ${value} END` : value;
    });
    const [first] = run;
    if (first.decoded) return `SELECT ${items} FROM ${first.decoded.source}`;
    const range = isWhole(first) ? "" : ` WHERE file_row_number >= ${first.from} AND file_row_number < ${first.to}`;
    return `SELECT ${items} FROM ${this.source(run)}${range}`;
  }

  private source(run: readonly [Piece, ...Piece[]]): string {
    return renamedParquet(
      run.map(({ file, excerpt }) => excerpt ?? this.io.pathOf(file)),
      run[0].footer,
    );
  }

  private columnFor(field: Field, file: ScanFile, { columns }: Footer): Matched<ParquetColumn> {
    if (!this.internal) return matchColumn(field, columns, this.io.nameOf(file));
    const position = columns.findIndex(({ name }) => name === field.name);
    // A table's earlier files lack the columns that were added later.
    const absent = field.nullable ? { ...present(columns[0]), leaf: undefined, leaves: [] } : undefined;
    const column = present(columns[position] ?? absent, `the column ${field.name} of ${file.path}`);
    return { ...column, type: field.type, position };
  }

  private reading(field: Field, run: readonly [Piece, ...Piece[]]): Reading {
    if (field === this.scan.fields[this.scan.position ?? -1])
      return { value: run[0].decoded?.rowNumber ?? "file_row_number" };
    const { position, type, kernelName, required } = this.columnFor(field, run[0].file, run[0].footer);
    const raw = `p${position}`;
    if (this.internal) return { value: position < 0 ? `CAST(NULL AS ${kernelType(type)})` : fromStored(raw, type) };
    const held = kernelName === kernelType(type) ? raw : `CAST(${raw} AS ${kernelType(type)})`;
    if (!widens(type, field.type)) {
      const value = present(checkedConversion(held, type, field.type));
      return { value, invalid: `${value} IS NULL${field.nullable ? ` AND ${raw} IS NOT NULL` : ""}` };
    }
    const value = kernelType(type) === kernelType(field.type) ? held : `CAST(${held} AS ${kernelType(field.type)})`;
    // A check would hide the column from the kernel's push-down, so it is left out where the footers rule out nulls.
    const safe = field.nullable || required || run.every(({ footer }) => footer.stated[position]?.nulls === 0);
    return safe ? { value } : { value, invalid: `${raw} IS NULL` };
  }
}

/** Whether all of a Parquet file is read. */
function isWhole({ from, to, footer, excerpt, decoded }: Piece): boolean {
  return excerpt !== undefined || (!decoded && from === 0 && to === footer.rows);
}

function invalidValue(place: string, field: Field, value: unknown): OrreryError {
  if (value === null) {
    return badField(place, field.name, "the value is null, which its type does not allow").hinting(
      "declare a nullable type, such as int? for int",
    );
  }
  return badField(place, field.name, `${shown(String(value))} does not fit ${typeName(field.type)}`).hinting(
    "declare the type that the file holds, and convert it in the query",
  );
}
