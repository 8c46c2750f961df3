// The exact bounds of the values in a Parquet file's row groups.
import QuickLru from "quick-lru";
import { present } from "../../errors/assert.ts";
import type { DataType } from "../../types/data-type.ts";
import { type Ordinal, scaleOf, unitOf } from "../../types/ordinal.ts";
import type { FileVersion } from "../../volume/volume.ts";
import { type Workspace, withFiles } from "../file-io.ts";
import { keyOf, metadataOf } from "./footers.ts";
import type { Chunk, Metadata, SchemaNode } from "./metadata.ts";

/** What is unset is unknown. */
export interface Bounds {
  readonly min?: Ordinal | undefined;
  readonly max?: Ordinal | undefined;
  readonly nulls?: number | undefined;
}

/** They take more room than a footer's summary, so fewer are kept. */
const known = new QuickLru<string, Metadata["rowGroups"]>({ maxSize: 200 });

export async function loadRowGroups(
  workspace: Workspace,
  files: readonly FileVersion[],
  signal: AbortSignal | undefined,
): Promise<Metadata["rowGroups"][]> {
  const key = (file: FileVersion): string => keyOf(workspace.volume.describe(file.path), file);
  const found = new Map(files.map((file) => [file.path, known.get(key(file))]));
  const unknown = files.filter(({ path }) => !found.get(path));
  if (unknown.length > 0) {
    await withFiles(workspace, unknown, { signal }, async (io) => {
      for await (const { file, metadata } of metadataOf(unknown, io)) {
        known.set(key(file), metadata.rowGroups);
        found.set(file.path, metadata.rowGroups);
      }
    });
  }
  return files.map(({ path }) => present(found.get(path)));
}

/** Of a leaf column that the kernel reads as `type`. Other writers leave NaN, the largest float, out of their bounds. */
export function boundsOf(chunk: Chunk, node: SchemaNode, type: DataType, internal: boolean): Bounds {
  const nulls = chunk.nulls === undefined ? undefined : Number(chunk.nulls);
  if (!chunk.ordered || (scaleOf(type) === "float" && !internal)) return { nulls };
  return { nulls, min: ordinalOf(chunk.min, node, type), max: ordinalOf(chunk.max, node, type) };
}

function ordinalOf(bound: unknown, { bigEndian, ticksPerSecond }: SchemaNode, type: DataType): Ordinal | undefined {
  const scale = scaleOf(type);
  if (!scale || !(bound instanceof Uint8Array)) return undefined;
  const bytes = Buffer.from(bound);
  if (type.kind === "uuid")
    return bytes.length === 16 ? bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-") : undefined;
  if (scale === "text") return bytes.toString("latin1");
  if (bigEndian ? type.kind !== "decimal" || bytes.length === 0 : bytes.length !== 4 && bytes.length !== 8) return;
  if (scale === "float") {
    const value = bytes.length === 4 ? bytes.readFloatLE() : bytes.readDoubleLE();
    return Number.isNaN(value) ? undefined : value;
  }
  if (type.kind.startsWith("timestamp") && ticksPerSecond !== 1e6) return undefined;
  const unsigned = BigInt(`0x${(bigEndian ? bytes : bytes.reverse()).toString("hex")}`);
  return (type.kind.startsWith("uint") ? unsigned : BigInt.asIntN(8 * bytes.length, unsigned)) * unitOf(type);
}

/** The bounds of several row groups together. */
export function mergeBounds(groups: readonly (Bounds & { readonly rows: number })[]): Bounds {
  const valued = groups.filter(({ nulls, rows }) => nulls !== rows);
  const extreme = (side: "min" | "max"): Ordinal | undefined => {
    const values = valued.flatMap((group) => group[side] ?? []);
    if (values.length === 0 || values.length < valued.length) return undefined;
    return values.reduce((a, b) => ((side === "min" ? b < a : b > a) ? b : a));
  };
  const nulls = groups.reduce((total, group) => total + (group.nulls ?? NaN), 0);
  return { min: extreme("min"), max: extreme("max"), nulls: Number.isNaN(nulls) ? undefined : nulls };
}
