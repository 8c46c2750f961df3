// The header that SequenceFile and RCFile share, and the markers between their records.
import * as z from "zod/mini";
import { present } from "../../errors/assert.ts";
import { notSupported } from "../../errors/codes/compile.ts";
import { type Field, fieldSchema } from "../../types/data-type.ts";
import { type Cursor, Damage, Output } from "../blocks/bytes.ts";
import { type Markers, parseAt, type StoredFile } from "../blocks/stored-file.ts";
import { type CodecName, codecNamed, codecSpellings } from "../codecs/names.ts";
import type { HiveFormat } from "../format.ts";

export interface Header {
  readonly isRcFile: boolean;
  /** Unset under RCFile's own magic. */
  readonly classes: readonly [key: string, value: string] | undefined;
  readonly codec: CodecName;
  readonly compressesBlocks: boolean;
  readonly metadata: ReadonlyMap<string, string>;
  /** In hex. */
  readonly sync: string;
  readonly dataStart: number;
}

/** The files do not say what their rows hold. Orrery's own do, under this key. */
const ownKey = "orrery.rows.v1";
const ownSchema = z.object({
  fields: z.array(fieldSchema),
  serde: z.enum(["text", "binary"]),
  delimiters: z.array(z.string()),
  nullText: z.string(),
});
export type OwnRows = z.infer<typeof ownSchema>;

const syncBytes = 16;
export const markerBytes = 4 + syncBytes;
/** In place of a record's length. */
const syncEscape = -1;

export function readHeader(file: StoredFile): Promise<Header> {
  return parseAt(file, 0, (input) => {
    const [magic, version] = [input.take(3).toString("latin1"), input.byte()];
    const text = (): string => input.take(input.vlong()).toString();
    if (magic !== "SEQ" && magic !== "RCF") throw new Damage("it begins with neither SEQ nor RCF");
    if (magic === "RCF" ? version !== 1 : version !== 5 && version !== 6)
      throw new Damage(`it has the unknown version ${version}`);
    const classes = magic === "SEQ" ? ([text(), text()] as const) : undefined;
    const isCompressed = input.byte() !== 0;
    const compressesBlocks = magic === "SEQ" && input.byte() !== 0;
    const codecClass = isCompressed ? text() : "none";
    const codec = codecNamed(codecClass);
    if (!codec) throw notSupported(`the codec ${JSON.stringify(codecClass)} of ${file.name}`);
    const metadata = new Map<string, string>();
    for (let left = version === 5 ? 0 : input.int32(); left > 0; left--) metadata.set(text(), text());
    const isRcFile = !classes || classes[0].endsWith("RCFile$KeyBuffer");
    return {
      isRcFile,
      classes,
      codec,
      compressesBlocks,
      metadata,
      sync: input.take(syncBytes).toString("hex"),
      dataStart: input.at,
    };
  });
}

export function ownRowsOf({ metadata }: Header): OwnRows | undefined {
  const text = metadata.get(ownKey);
  try {
    return text === undefined ? undefined : ownSchema.parse(JSON.parse(text));
  } catch {
    throw new Damage("its list of columns is damaged");
  }
}

export function describeRows(
  { delimiters, nullText }: HiveFormat,
  serde: OwnRows["serde"],
  fields: readonly Field[],
): [string, string] {
  return [ownKey, JSON.stringify({ fields, serde, delimiters, nullText })];
}

export function writeHeader({
  classes,
  codec,
  compressesBlocks,
  metadata,
  sync,
}: Omit<Header, "isRcFile" | "dataStart">): Buffer {
  const out = new Output();
  const text = (value: string): void => {
    out.vlong(Buffer.byteLength(value));
    out.append(Buffer.from(value));
  };
  out.append(Buffer.from(classes ? "SEQ\x06" : "RCF\x01"));
  classes?.forEach(text);
  out.byte(Number(codec !== "none"));
  if (classes) out.byte(Number(compressesBlocks));
  if (codec !== "none") text(present(codecSpellings[codec].classes[0]));
  out.int32(metadata.size);
  [...metadata].flat().forEach(text);
  out.append(Buffer.from(sync, "hex"));
  return out.written;
}

export function markerOf(sync: string): Buffer {
  return Buffer.from(`ffffffff${sync}`, "hex");
}

export function markersOf({ sync, dataStart }: Header): Markers {
  return { marker: markerOf(sync), shift: 0, dataStart };
}

/** Reads the length of the next record, or else a marker, and then gives undefined. */
export function recordLength(input: Cursor, sync: string): number | undefined {
  const length = input.int32();
  if (length !== syncEscape) return length;
  if (input.take(syncBytes).toString("hex") !== sync) throw new Damage("a marker differs from the file's");
  return undefined;
}
