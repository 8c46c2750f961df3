import pMap from "p-map";
import { present } from "../../errors/assert.ts";
import type { Split } from "../../plan/scan.ts";
import type { ColumnStatistics, Statistics } from "../../plan/statistics.ts";
import type { Field } from "../../types/data-type.ts";
import { typicalWidth } from "../../types/forms.ts";
import { scaleOf, unitOf } from "../../types/ordinal.ts";
import type { BlockFormat, Piece, Scanner, Source, Stretch } from "../blocks/block-format.ts";
import { batchBytes, batchRows } from "../blocks/column.ts";
import type { StoredFile } from "../blocks/stored-file.ts";
import { heldColumn, sourceAmong } from "../blocks/values.ts";
import { findColumn, type HeldColumn, widens } from "../conversion.ts";
import type { OrcFormat } from "../format.ts";
import type { Bounds } from "../parquet/bounds.ts";
import { orcAppender, type StripeSummary } from "./appender.ts";
import { boundsOf } from "./bounds.ts";
import { isUtc } from "./clock.ts";
import { StripeReader, type StripeWork } from "./column-readers.ts";
import { type Footer, footerOf, type OrcType, readMessage, type Stripe } from "./footer.ts";
import { Message } from "./protobuf.ts";
import { flattened, OpenStripe } from "./stripe.ts";

/** Of vectors. A thread can finish a piece of this size before the kernel takes any of it. */
const pieceBytes = 2 ** 24;
/** Past this many stripes of a file, the compiler does not look into each. */
const maxIndexedStripes = 64;
const concurrentStripes = 8;

class OrcScanner implements Scanner<StripeWork> {
  readonly columns: readonly HeldColumn[];
  private readonly tops: readonly OrcType[];

  constructor(
    private readonly file: StoredFile,
    private readonly footer: Footer,
    private readonly fields: readonly Field[] | undefined,
  ) {
    const { root } = footer;
    const isTable = root.kind === "record" && root.type.kind === "record";
    this.tops = isTable ? root.children : [root];
    this.columns = (isTable ? root.type.fields : [{ name: "value", type: root.type }]).map(({ name, type }) =>
      heldColumn(name, type),
    );
  }

  locate(field: Field, position: number): Source | undefined {
    const { columns, fields, file } = this;
    // Before version 2, Hive named the columns by their positions.
    const isPositional =
      columns.every(({ name }, at) => name === `_col${at}`) && !fields?.some(({ name }) => /^_col\d+$/.test(name));
    const column = isPositional && fields ? columns[position] : findColumn(field, columns, file.name);
    return sourceAmong(columns, column, field, file.name);
  }

  async plan(split: Split, sources: readonly Source[], threads: number): Promise<Piece<StripeWork>[]> {
    const types = sources.map(({ position }) => present(this.tops[position]));
    const [from, to] = [this.rowAt(split.start, split), this.rowAt(split.end, split)];
    const rowBytes = types.reduce((bytes, { type }) => bytes + typicalWidth(type), 4);
    const pieceRows = Math.min(pieceBytes / rowBytes, Math.max((to - from) / threads, 50_000));
    const stripes = this.footer.stripes.filter((stripe) => Math.max(stripe.from, from) < Math.min(stripe.to, to));
    const planOne = (stripe: Stripe): Promise<Piece<StripeWork>[]> =>
      this.planStripe(
        stripe,
        Math.max(from, stripe.from) - stripe.from,
        Math.min(to, stripe.to) - stripe.from,
        types,
        pieceRows,
      );
    return (await pMap(stripes, planOne, { concurrency: concurrentStripes })).flat();
  }

  /** The start of the row group in which a cut falls. Neighbouring splits work out the same one. */
  private rowAt(offset: number, { section }: Split): number {
    const { rows, stripes, stride } = this.footer;
    const whole = section ?? { from: 0, to: rows, start: 0, end: this.file.size };
    if (offset >= whole.end) return whole.to;
    const row = whole.from + Math.floor(((whole.to - whole.from) * (offset - whole.start)) / (whole.end - whole.start));
    const first = stripes.findLast((stripe) => stripe.from <= row)?.from ?? 0;
    return Math.max(whole.from, stride > 0 ? row - ((row - first) % stride) : first);
  }

  /** `from` and `to` count the stripe's rows. */
  private async planStripe(
    stripe: Stripe,
    from: number,
    to: number,
    types: readonly OrcType[],
    pieceRows: number,
  ): Promise<Piece<StripeWork>[]> {
    const { file, footer } = this;
    const { codec, chunkBytes, isJavas, isHybrid, stride } = footer;
    const [all, stripeRows] = [types.flatMap(flattened), stripe.to - stripe.from];
    const open = await OpenStripe.open(file, footer, stripe);
    const isWhole = from === 0 && to === stripeRows && stripeRows <= pieceRows;
    const canSeek = !isWhole && stride > 0 && all.length > 0 && (await open.loadIndexes(all));
    const step = canSeek ? stride * Math.ceil(pieceRows / stride) : Infinity;
    const common = { codec, chunkBytes, isJavas, isHybrid, types, zone: open.zone, batchRows: this.batchRowsOf(all) };
    const pieces: Piece<StripeWork>[] = [];
    for (let start = from; start < to; start += step) {
      const end = Math.min(start + step, to);
      const [first, last] = canSeek ? [Math.floor(start / stride), Math.ceil(end / stride)] : [0, open.groupCount];
      const columns = Object.fromEntries(all.map((type) => [type.id, open.streamsFor(type, first, last)]));
      const work = { ...common, columns, rows: end - start, skippedRows: start - first * stride };
      pieces.push({ work, rows: work.rows, bytes: work.rows * all.length });
    }
    await file.fetch(
      pieces.flatMap(({ work }) => Object.values(work.columns).flatMap(({ streams }) => Object.values(streams))),
    );
    return pieces;
  }

  /** Fewer where the rows have long lists or strings. */
  private batchRowsOf(columns: readonly OrcType[]): number {
    let bytes = 1;
    for (const { id } of columns) {
      const stated = this.statedFor(id);
      bytes +=
        16 * (stated?.number(1) ?? 0) + Number(stated?.message(4)?.signed(3) ?? stated?.message(8)?.signed(1) ?? 0);
    }
    return Math.max(1, Math.min(batchRows, Math.floor((batchBytes * this.footer.rows) / Math.abs(bytes || 1))));
  }

  private statedFor(id: number): Message | undefined {
    const bytes = this.footer.statistics[id];
    return bytes && new Message(bytes);
  }

  /** The column whose bounds hold for a field. */
  private boundedColumn(field: Field): OrcType | undefined {
    const source = this.locate(field, this.fields?.findIndex(({ name }) => name === field.name) ?? -1);
    const fits = source && widens(source.type, field.type) && scaleOf(source.type) === scaleOf(field.type);
    return fits ? this.tops[source.position] : undefined;
  }

  measure(fields: readonly Field[]): Statistics {
    const { rows } = this.footer;
    const columns = fields.map((field): ColumnStatistics => {
      const column = this.boundedColumn(field);
      const { min, max, nulls } = column
        ? boundsOf(this.statedFor(column.id), column, rows, this.footer)
        : ({} as Bounds);
      if (typeof min === "string" || min === undefined) return nulls === undefined ? {} : { nulls };
      const unit =
        typeof min === "number" ? 1 : Number(unitOf({ kind: scaleOf(field.type) === "moment" ? "date" : "int64" }));
      return { min: Number(min) / unit, max: Number(max) / unit, ...(nulls !== undefined && { nulls }) };
    });
    return { rows, columns };
  }

  async stretches(test: (stretch: Stretch) => boolean): Promise<Stretch[]> {
    const { file, footer } = this;
    // Only the columns that the test asks about have their indexes read.
    const asked = new Map<Field, OrcType | undefined>();
    const { start, end } = footer.stripeStatistics;
    const stated = (await readMessage(file, footer, start, end)).buffers(1);
    const stretchOf = (
      place: Omit<Stretch, "boundsOf">,
      statedFor: (id: number) => Message | undefined,
      utc: boolean,
    ): Stretch => ({
      ...place,
      boundsOf: (field) => {
        if (!asked.has(field)) asked.set(field, this.boundedColumn(field));
        const column = asked.get(field);
        return column ? boundsOf(statedFor(column.id), column, place.to - place.from, footer, utc) : {};
      },
    });
    const wholes = footer.stripes.map(({ from, to, start, end }, index) => {
      const own = stated.length === footer.stripes.length ? new Message(present(stated[index])).buffers(1) : [];
      return stretchOf(
        { from, to, start, end, groups: Math.ceil((to - from) / (footer.stride || to - from)) },
        (id) => own[id] && new Message(own[id]),
        false,
      );
    });
    const passing = new Set(wholes.filter(test));
    const columns = [...asked.values()].filter((column) => column !== undefined);
    const divide = async (whole: Stretch, index: number): Promise<Stretch[]> => {
      const { stride } = footer;
      const rows = whole.to - whole.from;
      if (rows === 0) return [];
      if (!passing.has(whole) || passing.size > maxIndexedStripes || !stride || rows <= stride) return [whole];
      const open = await OpenStripe.open(file, footer, present(footer.stripes[index]));
      if (columns.length === 0 || !(await open.loadIndexes(columns))) return [whole];
      // A group's bytes lie all over its stripe. These only share out the work.
      const byteAt = (row: number): number => whole.start + Math.floor(((whole.end - whole.start) * row) / rows);
      return Array.from({ length: open.groupCount }, (_, group) => {
        const [from, to] = [group * stride, Math.min((group + 1) * stride, rows)];
        const place = {
          from: whole.from + from,
          to: whole.from + to,
          start: byteAt(from),
          end: Math.max(byteAt(to), byteAt(from) + 1),
        };
        return stretchOf(place, (id) => open.entry(id, group)?.message(2), open.zone !== undefined && isUtc(open.zone));
      });
    };
    return (await pMap(wholes, divide, { concurrency: concurrentStripes })).flat();
  }
}

export const orc: BlockFormat<OrcFormat, StripeWork, StripeSummary> = {
  title: "ORC",
  open: async (file, _, fields) => new OrcScanner(file, await footerOf(file), fields),
  *decode({ work, path }, batch, kept) {
    const stripe = new StripeReader(path, work, kept);
    const readers = work.types.map((type) => stripe.readerOf(type));
    for (let row = readers.length > 0 ? -work.skippedRows : 0; row < work.rows; ) {
      batch.rows = Math.min(work.batchRows, row < 0 ? -row : work.rows - row);
      for (const [position, read] of readers.entries()) read(present(batch.columns[position]), batch.rows);
      row += batch.rows;
      if (row > 0) yield;
      else batch.clear();
    }
  },
  appender: orcAppender,
};
