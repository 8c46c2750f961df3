import pMap from "p-map";
import { badField, badRow, schemaMismatch } from "../../errors/codes/data.ts";
import type { OrreryError } from "../../errors/error.ts";
import { quoteText, raise } from "../../kernel/sql.ts";
import type { FileScan, ScanFile, Split } from "../../plan/scan.ts";
import { concurrentFetches, type FileIo } from "../file-io.ts";
import type { TextReadFormat } from "../format.ts";
import { faultOf, neededFields, runsOf, type ScanReader, selectList, textList, unionOf } from "../scan-sql.ts";
import { inspectRows } from "./inspect.ts";
import { faultIn, type Piece, pieceOf, type RowRange } from "./pieces.ts";
import { rowStartAt, walkRows } from "./rows.ts";
import { fieldSplitter, fromRaw, type RowCursor } from "./syntax.ts";
import { decodedSource, isReadWhole, openTextFile, type TextFile } from "./text-file.ts";
import { readCsv, readField } from "./values.ts";

interface FilePiece extends Piece {
  readonly file: ScanFile;
}

interface OpenFile {
  readonly text: TextFile;
  /** The fields of each row: the scan's, and an empty one if the rows end with a delimiter. */
  readonly width: number;
}

/** The search for a bad row lets the kernel clear stretches of this size, and parses only the one that fails. */
const stretchBytes = 16 * 2 ** 20;

export class TextReader implements ScanReader {
  private readonly opened = new Map<string, OpenFile>();

  constructor(
    private readonly scan: FileScan,
    private readonly format: TextReadFormat,
    private readonly io: FileIo,
  ) {}

  async select(splits: readonly Split[]): Promise<string> {
    await pMap(splits, (split) => this.prefetch(split), { concurrency: concurrentFetches });
    const pieces: FilePiece[] = [];
    for (const { file, start, end } of splits) {
      const whole = isReadWhole(file, this.format);
      if (whole && start > 0) continue;
      const { text } = await this.open(file);
      const from = await rowStartAt(text, text.dataStart, start);
      if (from === undefined) throw faultIn(text);
      const until = whole ? text.size : end;
      if (from < until) pieces.push(await this.piece(file, { from, until }));
    }
    return this.selectPieces(pieces);
  }

  async explain(file: ScanFile): Promise<OrreryError | undefined> {
    const { text, width } = await this.open(file);
    for (let from = text.dataStart; from < text.size; ) {
      const range = { from, until: from + stretchBytes };
      const suspect =
        range.until >= text.size ||
        (await faultOf(async () => {
          const sql = await this.selectPieces([await this.piece(file, range)]);
          await this.io.kernel.query(`SELECT max(hash(*COLUMNS(*))) FROM (${sql})`);
        }));
      const fault = suspect && (await inspectRows(text, range, width, this.scan, this.format, this.io));
      if (fault) return fault;
      from = (await walkRows(text, range)).offset;
    }
    return undefined;
  }

  /** Only saves time: what reads a split fetches as it goes, but one file and one block after another. */
  private async prefetch({ file, start, end }: Split): Promise<void> {
    const whole = isReadWhole(file, this.format);
    if (start < end && !(whole && start > 0)) await this.io.fetch(file, [{ start, end: whole ? file.size : end }]);
  }

  private async open(file: ScanFile): Promise<OpenFile> {
    const { scan, format, io } = this;
    const known = this.opened.get(file.path);
    if (known) return known;
    const text = await openTextFile(await decodedSource(file, format, io), io.nameOf(file), format);
    this.checkHeader(text);
    const trailing = format.trailingDelimiter && (await endsRowsWithDelimiter(text, scan.fields.length));
    const opened = { text, width: scan.fields.length + (trailing ? 1 : 0) };
    this.opened.set(file.path, opened);
    return opened;
  }

  /** Fields go by position, so a file with its columns in another order would be misread. */
  private checkHeader({ header, name }: TextFile): void {
    if (!header) return;
    const expected = (this.format.headerNames ?? this.scan.fields.map((field) => field.name)).map(folded);
    const found = header.map(folded);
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
    const { text, width } = await this.open(file);
    const skip = this.format.skipRows + (this.format.header ? 1 : 0);
    return { ...(await pieceOf(text, range, width, skip, this.io)), file };
  }

  private async selectPieces(pieces: readonly FilePiece[]): Promise<string> {
    const selects: string[] = [];
    for (const run of runsOf(pieces, ({ layout }) => JSON.stringify(layout))) selects.push(await this.selectRun(run));
    return unionOf(this.scan, selects);
  }

  private async selectRun(run: readonly [FilePiece, ...FilePiece[]]): Promise<string> {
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
    const files = run.map(({ file }) => file);
    const items = selectList(scan, files, (field, position) => {
      // An empty field is no number or date, so those need not be turned to null first.
      const plain = nullText === "" && field.type.kind !== "text" && field.type.kind !== "bytes";
      const { value, mayBeNull } = readField(plain ? `f${position}` : textOf(position), field, format);
      if (!mayBeNull) return value;
      const failure = raise(badField, quoteText(`a value of the column "${field.name}" does not fit its type`));
      return `COALESCE(${value}, CASE WHEN ${mayBeNull} THEN NULL ELSE ${failure} END)`;
    });
    const unended = raise(badRow, quoteText("a row lacks its last delimiter"));
    const check = ` WHERE CASE WHEN COALESCE(f${scan.fields.length}, '') = '' THEN true ELSE ${unended} END`;
    return `SELECT ${items} FROM ${source(run, kernelNull)}${layout.width > scan.fields.length ? check : ""}`;
  }
}

const folded = (name: string): string => name.toLowerCase();

/** The first row decides for its file. */
async function endsRowsWithDelimiter(file: TextFile, fieldCount: number): Promise<boolean> {
  let fields: (string | null)[] = [];
  const onRow = ({ content }: RowCursor): boolean => {
    if (content !== "") fields = fieldSplitter(file.syntax)(content);
    return content === "";
  };
  await walkRows(file, { from: file.dataStart, until: file.size, onRow });
  return fields.length === fieldCount + 1 && !fields.at(-1);
}
