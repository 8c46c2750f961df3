import pMap from "p-map";
import { present } from "../../errors/assert.ts";
import { badField, badRow, schemaMismatch, shown } from "../../errors/codes/data.ts";
import type { OrreryError } from "../../errors/error.ts";
import { quoteText, raise } from "../../kernel/sql.ts";
import type { FileScan, ScanFile, Split } from "../../plan/scan.ts";
import { concurrentFetches, type FileIo } from "../file-io.ts";
import type { TextReadFormat } from "../format.ts";
import {
  faultOf,
  neededFields,
  type Omissions,
  runsOf,
  type ScanReader,
  selectList,
  textList,
  unionOf,
} from "../scan-sql.ts";
import { dataEndOf, refuseTotals } from "./footer.ts";
import { inspectRows } from "./inspect.ts";
import { settleLayout } from "./layout.ts";
import { faultIn, type Piece, pieceOf, type RowRange } from "./pieces.ts";
import { rowStartAt, walkRows } from "./rows.ts";
import { fieldSplitter, fromRaw, isBlankRow, type RowCursor, syntaxOf } from "./syntax.ts";
import { decodedSource, isReadWhole, openTextFile, type TextFile } from "./text-file.ts";
import { type FieldReading, isInvalid, readCsv, readField } from "./values.ts";

interface FilePiece extends Piece {
  readonly file: ScanFile;
}

type Run = readonly [FilePiece, ...FilePiece[]];

interface OpenFile {
  readonly text: TextFile;
  /** The scan's, with what that leaves open settled for this file. */
  readonly format: TextReadFormat;
  /** The fields of each row: the scan's, and an empty one if the rows end with a delimiter. */
  readonly width: number;
  readonly dataEnd: number;
}

/** The search for a bad row lets the kernel clear stretches of this size, and parses only the one that fails. */
const stretchBytes = 16 * 2 ** 20;
const maxNotedFiles = 10;

export class TextReader implements ScanReader {
  private readonly opened = new Map<string, OpenFile>();
  private selected: FilePiece[] = [];

  constructor(
    private readonly scan: FileScan,
    private readonly format: TextReadFormat,
    private readonly io: FileIo,
  ) {}

  async select(splits: readonly Split[]): Promise<string> {
    await pMap(splits, (split) => this.prefetch(split), { concurrency: concurrentFetches });
    const pieces: FilePiece[] = [];
    for (const { file, start, end } of splits) {
      const whole = await isReadWhole(file, this.format, this.io);
      if (whole && start > 0) continue;
      const { text, format, dataEnd } = await this.open(file);
      const from = await rowStartAt(text, text.dataStart, start);
      if (from === undefined) throw faultIn(text);
      const until = Math.min(whole ? text.size : end, dataEnd);
      if (until === text.size) await refuseTotals(text, format);
      if (from < until) pieces.push(await this.piece(file, { from, until }));
    }
    this.selected = pieces;
    return this.selectPieces(pieces);
  }

  async omissions(): Promise<Omissions | undefined> {
    const { scan, format, io, selected } = this;
    if (!format.silent) return undefined;
    const omitted = { rowsSkipped: 0, valuesNulled: 0, notes: [] as string[] };
    for (const { file, skipped } of selected) {
      if (!skipped) continue;
      omitted.rowsSkipped += skipped.rows;
      if (omitted.notes.length >= maxNotedFiles) continue;
      const what = `${skipped.rows} row(s) without exactly ${scan.fields.length} field(s)`;
      omitted.notes.push(`${io.nameOf(file)}: silent skipped ${what}, such as ${shown(skipped.first)}`);
    }
    for (const run of runsIn(selected)) {
      const { source, read } = await this.kernelScan(run);
      const forgiven = neededFields(scan).filter((position) => read(position).forgiven);
      if (forgiven.length === 0) continue;
      const counts = forgiven.map((position) => `count(CASE WHEN ${isInvalid(read(position))} THEN 1 END)`);
      const [row = []] = (await io.kernel.query(`SELECT ${counts.join(", ")} FROM ${source}`)).rows;
      const place = io.nameOf(run[0].file) + (run.length > 1 ? ` and ${run.length - 1} more` : "");
      for (const [index, position] of forgiven.entries()) {
        const [count, name] = [Number(row[index]), scan.fields[position]?.name];
        omitted.valuesNulled += count;
        if (count > 0) omitted.notes.push(`${place}: silent made ${count} invalid value(s) of "${name}" null`);
      }
    }
    return omitted;
  }

  async explain(file: ScanFile): Promise<OrreryError | undefined> {
    const { text, width, format, dataEnd } = await this.open(file);
    for (let from = text.dataStart; from < dataEnd; ) {
      const range = { from, until: Math.min(from + stretchBytes, dataEnd) };
      const suspect =
        range.until === dataEnd ||
        (await faultOf(async () => {
          const sql = await this.selectPieces([await this.piece(file, range)]);
          await this.io.kernel.query(`SELECT max(hash(*COLUMNS(*))) FROM (${sql})`);
        }));
      const fault = suspect && (await inspectRows(text, range, width, this.scan, format, this.io));
      if (fault) return fault;
      from = (await walkRows(text, range)).offset;
    }
    return undefined;
  }

  /** Only saves time: what reads a split fetches as it goes, but one file and one block after another. */
  private async prefetch({ file, start, end }: Split): Promise<void> {
    const whole = await isReadWhole(file, this.format, this.io);
    if (start < end && !(whole && start > 0)) await this.io.fetch(file, [{ start, end: whole ? file.size : end }]);
  }

  private async open(file: ScanFile): Promise<OpenFile> {
    const { scan, io } = this;
    const known = this.opened.get(file.path);
    if (known) return known;
    const [source, name] = [await decodedSource(file, this.format, io), io.nameOf(file)];
    const format = await settleLayout(source, name, this.format, this.format.headerNames ? undefined : scan.fields);
    const text = await openTextFile(
      { ...source, syntax: syntaxOf(format), grows: file.start !== undefined },
      name,
      format,
    );
    this.checkHeader(text);
    const trailing = format.trailingDelimiter && (await endsRowsWithDelimiter(text, scan.fields.length));
    const opened = {
      text,
      format,
      width: scan.fields.length + (trailing ? 1 : 0),
      dataEnd: await dataEndOf(text, format),
    };
    this.opened.set(file.path, opened);
    return opened;
  }

  /** Fields go by position, so a file with its columns in another order would be misread. */
  private checkHeader({ header, name }: TextFile): void {
    if (!header) return;
    const expected = (this.format.headerNames ?? this.scan.fields.map((field) => field.name)).map(folded);
    const ended = this.format.trailingDelimiter && header.length === expected.length + 1 && header.at(-1) === "";
    const found = header.slice(0, ended ? -1 : undefined).map(folded);
    const differs = this.format.headerNames
      ? found.length !== expected.length || found.some((each, index) => each !== expected[index])
      : found.some((each, index) => each !== expected[index] && expected.includes(each));
    if (!differs) return;
    throw schemaMismatch(
      name,
      `the header is (${header.join(", ")}) where (${expected.join(", ")}) is expected`,
    ).hinting("fields are read by position, so every file needs the same columns in the same order");
  }

  private async piece(file: ScanFile, range: RowRange): Promise<FilePiece> {
    const { text, width, format } = await this.open(file);
    const skip = format.skipRows + (format.header ? 1 : 0);
    return { ...(await pieceOf(text, range, width, skip, this.io)), file };
  }

  private async selectPieces(pieces: readonly FilePiece[]): Promise<string> {
    const selects: string[] = [];
    for (const run of runsIn(pieces)) selects.push(await this.selectRun(run));
    return unionOf(this.scan, selects);
  }

  /** The kernel's scan of a run, and how a field is read from it. */
  private async kernelScan(run: Run): Promise<{ source: string; read(position: number): FieldReading }> {
    const { scan, format } = this;
    const { layout } = run[0];
    const nullText = layout.nullText && fromRaw(layout.nullText);
    const options = { ...layout, parallel: run.every((piece) => piece.parallel) };
    const source = (pieces: readonly Piece[], kernelNull: string | undefined): string =>
      readCsv(textList(pieces.map(({ path }) => path)), { ...options, nullText: kernelNull });

    // Only the kernel can tell a null from its quoted text, or keep a lone column's empty lines. But once it makes
    // nulls it overlooks extra fields, so then they are counted apart.
    const quotesMatter =
      nullText !== "" || neededFields(scan).some((field) => scan.fields[field]?.type.kind === "text");
    const needsNulls = quotesMatter && run.some((piece) => piece.hasQuotedNull);
    const kernelNull = layout.width === 1 ? "" : needsNulls ? nullText : undefined;
    const uncounted = run.filter((piece) => !piece.counted);
    if (kernelNull !== undefined && uncounted.length > 0) {
      await this.io.kernel.query(`SELECT count(*) FROM ${source(uncounted, undefined)}`);
    }

    const textOf = (position: number): string => {
      const raw = `f${position}`;
      if (kernelNull === nullText) return raw;
      return nullText === undefined ? `COALESCE(${raw}, '')` : `NULLIF(${raw}, ${quoteText(nullText)})`;
    };
    const read = (position: number): FieldReading => {
      const field = present(scan.fields[position]);
      // An empty field is no number or date, so those need not be turned to null first.
      const plain = nullText === "" && field.type.kind !== "text" && field.type.kind !== "bytes";
      return readField(plain ? `f${position}` : textOf(position), field, position, format);
    };
    return { source: source(run, kernelNull), read };
  }

  private async selectRun(run: Run): Promise<string> {
    const { scan } = this;
    const { source, read } = await this.kernelScan(run);
    const files = run.map(({ file }) => file);
    const items = selectList(scan, files, (field, position) => {
      const { value, mayBeNull, forgiven } = read(position);
      if (!mayBeNull || forgiven) return value;
      const failure = raise(badField, quoteText(`a value of the column "${field.name}" does not fit its type`));
      return `COALESCE(${value}, CASE WHEN ${mayBeNull} THEN NULL ELSE ${failure} END)`;
    });
    const unended = raise(badRow, quoteText("a row lacks its last delimiter"));
    const check = ` WHERE CASE WHEN COALESCE(f${scan.fields.length}, '') = '' THEN true ELSE ${unended} END`;
    return `SELECT ${items} FROM ${source}${run[0].layout.width > scan.fields.length ? check : ""}`;
  }
}

const runsIn = (pieces: readonly FilePiece[]): Run[] => runsOf(pieces, ({ layout }) => JSON.stringify(layout));

const folded = (name: string): string => name.toLowerCase();

/** The first row decides for its file. */
async function endsRowsWithDelimiter(file: TextFile, fieldCount: number): Promise<boolean> {
  let fields: (string | null)[] = [];
  const onRow = ({ content }: RowCursor): boolean => {
    if (!isBlankRow(content, file.syntax)) fields = fieldSplitter(file.syntax)(content);
    return fields.length === 0;
  };
  await walkRows(file, { from: file.dataStart, until: file.size, onRow });
  return fields.length === fieldCount + 1 && !fields.at(-1);
}
