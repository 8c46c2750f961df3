// Reads any block format for the kernel.
import { statSync } from "node:fs";
import pMap from "p-map";
import { present } from "../../errors/assert.ts";
import { badField, damagedFile } from "../../errors/codes/data.ts";
import type { OrreryError } from "../../errors/error.ts";
import { quoteText, raise } from "../../kernel/sql.ts";
import { type FileScan, type ScanFile, type Split, wholeFile } from "../../plan/scan.ts";
import type { Field } from "../../types/data-type.ts";
import { kernelType, typicalWidth } from "../../types/forms.ts";
import type { FileVersion } from "../../volume/volume.ts";
import { codecOfPath } from "../codecs/names.ts";
import { decompressFile } from "../codecs/whole-files.ts";
import { concurrentFetches, type FileIo } from "../file-io.ts";
import type { DecodedFormat } from "../format.ts";
import { faultOf, neededFields, runsOf, type ScanReader, selectList, unionOf } from "../scan-sql.ts";
import type { BlockFormat, Piece, Scanner, Source } from "./block-format.ts";
import { loadBlockFormat } from "./block-formats.ts";
import { carriedType } from "./column.ts";
import { slabsOf } from "./decode.ts";
import { type Slab, slabBytes } from "./slab.ts";
import { blamed, type StoredFile, storedFile } from "./stored-file.ts";
import { tableOf } from "./table-function.ts";
import { slabsFromThreads } from "./threads.ts";
import { converted, withLeaves } from "./values.ts";

/** Less is decoded sooner than a thread starts. */
const threadedBytes = 2 ** 21;

export interface OpenFile {
  readonly stored: StoredFile;
  /** Unset for a file that stands for no rows. */
  readonly scanner: Scanner | undefined;
}

export async function openFile(
  file: FileVersion,
  format: DecodedFormat,
  fields: readonly Field[] | undefined,
  io: FileIo,
): Promise<OpenFile> {
  const blocks = await loadBlockFormat(format.kind);
  let stored = storedFile(file, io);
  if (blocks.isText && codecOfPath(file.path)) {
    const path = await decompressFile(file, io);
    stored = { ...stored, path, size: statSync(path).size, fetch: async () => undefined };
  }
  if (stored.size === 0) {
    // Hive leaves such files, with names like 000000_0, for buckets without rows.
    if (blocks.isText || !/\.\w+$/.test(file.path)) return { stored, scanner: undefined };
    throw damagedFile(stored.name, blocks.title, "it is empty");
  }
  try {
    return { stored, scanner: await blocks.open(stored, format, fields) };
  } catch (error) {
    throw blamed(error, stored.name, blocks.title);
  }
}

interface Planned {
  readonly file: ScanFile;
  readonly stored: StoredFile;
  /** One for each needed field. */
  readonly sources: readonly (Source | undefined)[];
  readonly pieces: readonly Piece<unknown>[];
}

type Run = readonly [Planned, ...Planned[]];

export async function blockReader(scan: FileScan, format: DecodedFormat, io: FileIo): Promise<ScanReader> {
  return new BlockReader(scan, format, await loadBlockFormat(format.kind), io);
}

class BlockReader implements ScanReader {
  private readonly opened = new Map<string, Promise<OpenFile>>();
  private readonly needed: number[];

  constructor(
    private readonly scan: FileScan,
    private readonly format: DecodedFormat,
    private readonly blocks: BlockFormat,
    private readonly io: FileIo,
  ) {
    this.needed = neededFields(scan);
  }

  async select(splits: readonly Split[]): Promise<string> {
    const planned = await pMap(splits, (split) => this.plan(split), { concurrency: concurrentFetches });
    const runs = runsOf(planned.flat(), ({ sources }) =>
      JSON.stringify(sources.map((source) => source && [source.type, source.spelled])),
    );
    const selects: string[] = [];
    for (const run of runs) selects.push(`SELECT ${this.values(run, "'a row'")} FROM ${await this.table(run)}`);
    return unionOf(this.scan, selects);
  }

  async explain(file: ScanFile): Promise<OrreryError | undefined> {
    const [planned] = await this.plan(wholeFile(file));
    if (!planned) return undefined;
    const values = this.values([planned], `${quoteText(`${planned.stored.name}, row `)} || place`);
    const numbered = `SELECT *, row_number() OVER () AS place FROM ${await this.table([planned])}`;
    return faultOf(() =>
      this.io.kernel.query(`SELECT max(hash(*COLUMNS(*))) FROM (SELECT ${values} FROM (${numbered}))`),
    );
  }

  private async plan(split: Split): Promise<Planned[]> {
    const { scan, blocks, io } = this;
    const { file } = split;
    const isWhole = blocks.isText && codecOfPath(file.path);
    if (isWhole && split.start > 0) return [];
    if (!this.opened.has(file.path)) this.opened.set(file.path, openFile(file, this.format, scan.fields, io));
    const { stored, scanner } = await present(this.opened.get(file.path));
    if (!scanner) return [];
    try {
      const sources = this.needed.map((position) => scanner.locate(present(scan.fields[position]), position));
      const found = sources.filter((source) => source !== undefined);
      const pieces = await scanner.plan(isWhole ? { ...split, end: stored.size } : split, found, io.kernel.threads);
      return pieces.length > 0 ? [{ file, stored, sources, pieces }] : [];
    } catch (error) {
      throw blamed(error, stored.name, blocks.title);
    }
  }

  private table(run: Run): Promise<string> {
    const { kernel } = this.io;
    const columns = run[0].sources.flatMap((source) =>
      source ? [{ name: source.name, type: withLeaves(source.type, carriedType) }] : [],
    );
    const tasks = run.flatMap(({ stored: { path, name }, pieces }, fileIndex) =>
      pieces.map(({ work }) => ({ work, path, name, fileIndex })),
    );
    const decoding = { kind: this.format.kind, columns, tasks };
    const pieces = run.flatMap((planned) => planned.pieces);
    const bytes = pieces.reduce((total, piece) => total + piece.bytes, 0);
    const rowBytes = this.scan.fields.reduce((total, { type }) => total + typicalWidth(type), 1);
    const rows = pieces.reduce((total, piece) => total + (piece.rows ?? piece.bytes / rowBytes), 0);
    const start = (): Generator<Slab> => {
      if (bytes >= threadedBytes) return slabsFromThreads(decoding, kernel);
      const buffer = new ArrayBuffer(slabBytes);
      return slabsOf(this.blocks, decoding, () => buffer);
    };
    return tableOf({ types: columns.map(({ type }) => type), rows, start }, kernel);
  }

  /** `place` is SQL for how a message names the row. */
  private values(run: Run, place: string): string {
    const { sources } = run[0];
    const files = run.map(({ file }) => file);
    const underflows = "underflows" in this.format && this.format.underflows;
    return selectList(this.scan, files, (field, position) => {
      const index = this.needed.indexOf(position);
      const source = sources[index];
      const refuse = (problem: string): string =>
        raise(badField, `${place} || ${quoteText(`, column "${field.name}": `)} || ${problem}`);
      const raw = `d${sources.slice(0, index).filter(Boolean).length}`;
      const value = source
        ? converted(raw, source, field.type, { refuse, underflows })
        : `CAST(NULL AS ${kernelType(field.type)})`;
      return field.nullable
        ? value
        : `COALESCE(${value}, ${refuse("'the value is null, which its type does not allow'")})`;
    });
  }
}
