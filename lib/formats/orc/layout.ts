// The numbers and the streams that ORC's specification fixes.
import type { CodecName } from "../codecs/names.ts";

export const magic = "ORC";

/** By their numbers. */
export const orcCodecs: readonly CodecName[] = ["none", "deflate", "snappy", "lzo", "lz4", "zstd"];
export const kinds = [
  ...["boolean", "int8", "int16", "int32", "int64", "float32", "float64", "text", "bytes", "timestamp"],
  ...["array", "map", "record", "union", "decimal", "date", "varchar", "char", "timestamptz"],
] as const;
export type Kind = (typeof kinds)[number];

export const streamKinds = { present: 0, data: 1, length: 2, dictionary: 3, secondary: 5, index: 6 } as const;
export type StreamName = keyof typeof streamKinds;

/** A position in a stream is followed by so many numbers: values to skip in a run, then bits to skip in a byte. */
export const skipsOf = { raw: 0, runs: 1, bits: 2 } as const;

/** A column's streams of values, in the order of their positions in the row index. */
export function streamsOf(kind: Kind, hasDictionary: boolean): (readonly [StreamName, keyof typeof skipsOf])[] {
  switch (kind) {
    case "record":
      return [];
    case "boolean":
      return [["data", "bits"]];
    case "float32":
    case "float64":
      return [["data", "raw"]];
    case "array":
    case "map":
      return [["length", "runs"]];
    case "text":
    case "varchar":
    case "char":
    case "bytes":
      return hasDictionary
        ? [["data", "runs"]]
        : [
            ["data", "raw"],
            ["length", "runs"],
          ];
    case "decimal":
    case "timestamp":
    case "timestamptz":
      return [
        ["data", kind === "decimal" ? "raw" : "runs"],
        ["secondary", "runs"],
      ];
    default:
      return [["data", "runs"]];
  }
}

/** The bits of a value in a run, by their code. */
export const bitWidths = [...Array.from({ length: 24 }, (_, code) => code + 1), 26, 28, 30, 32, 40, 48, 56, 64];
export const longestRun = 512;

/** Timestamps count from 2015, in the writer's zone. */
export const epochSeconds = 1_420_070_400;
